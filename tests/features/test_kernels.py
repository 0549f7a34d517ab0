"""The kernels of row features against the float64 reference, on a GPU or emulated."""

import random

import torch

from ptwt_fast._arguments.modes import PERIODIZATION
from ptwt_fast._cascade import reference
from ptwt_fast._runtime.dtypes import accumulation_dtype

from ..emulation import HOPPER, SMALL, TINY_GRID
from ..support.kernel_checks import (
    dense,
    exact,
    is_defined,
    random_cascade,
    with_a_nan,
)
from .definitions import ALL, assert_statistics, statistics_of
from .problems import fused_table, recipe_of

MODES = range(9)
USUAL = ("entropy", "mean", "rms", "std", "energy")


def check_features(backend, signal, cascade, stats=ALL):
    if not is_defined(signal.shape, cascade):
        return
    bands = reference.down(exact(signal), cascade, ())
    # NaN would send SciPy through the rows one by one.
    expected = torch.from_numpy(statistics_of([band.nan_to_num() for band in bands], stats))
    for index, band in enumerate(bands):
        # Where SciPy has no answer for a constant band, ours is 0. NaN marks the whole band.
        expected[..., index, :] = expected[..., index, :].nan_to_num()
        expected[..., index, :][band.isnan().any(-1)] = torch.nan
    if "relative_energy" in stats:
        expected[..., stats.index("relative_energy")][expected.isnan().any((-2, -1))] = torch.nan
    found = fused_table(backend, recipe_of(cascade, names=stats), signal)
    assert found.dtype == accumulation_dtype(signal.dtype)
    tolerance = 1e-11 if signal.dtype == torch.float64 else 2e-5
    what = f"{signal.shape}, {signal.stride()}, {cascade._replace(taps=())}"
    assert_statistics(found, expected.numpy(), tolerance, stats, what)


def check_last_axis(backend, rng, signal, mode, filter_length, levels, stats=ALL):
    cascade = random_cascade(rng, [signal.ndim - 1], [mode], [filter_length], levels)
    check_features(backend, signal, cascade, stats)


def test_whole_rows_of_any_length(device, backend_for):
    backend, rng = backend_for(), random.Random(0)
    for mode in MODES:
        for rows, length in (
            (3, 1),
            (2, 2),
            (5, 3),
            (70, rng.randint(4, 30)),
            (5, rng.randint(200, 999)),
        ):
            make = rng.choice([dense, with_a_nan])
            signal = make(rng, (rows, length), torch.float64, device)
            # Extrapolated rows of a few samples have bands that are constant but for rounding.
            stats = ALL if length > 3 else ("energy", "std", "max_abs")
            check_last_axis(backend, rng, signal, mode, 4, rng.randint(1, 3), stats)


def test_segments(device, backend_for):
    backend, rng = backend_for(), random.Random(1)
    for mode in MODES:
        length = rng.randint(2600, 9000)
        signal = rng.choice([dense, with_a_nan])(rng, (2, length), torch.float64, device)
        check_last_axis(backend, rng, signal, mode, 4, rng.randint(1, 6))


def test_full_blocks_on_each_device(device, backend_for):
    rng = random.Random(2)
    for gpu, dtype, shape, filter_length in [
        (HOPPER, torch.float64, (9, 512), 4),
        (TINY_GRID, torch.float64, (27, 512), 4),
        (SMALL, torch.float32, (17, 1024), 8),
        (SMALL, torch.float32, (1, 6001), 8),
    ]:
        signal = dense(rng, shape, dtype, device)
        check_last_axis(backend_for(gpu), rng, signal, rng.choice(MODES), filter_length, 4, USUAL)


def test_more_levels_than_a_launch_takes(device, backend_for):
    rng = random.Random(3)
    for gpu, dtype, shape, filter_length, levels in [
        (TINY_GRID, torch.float64, (3, 6000), 4, 9),
        (HOPPER, torch.float64, (2, 300), 4, 12),
        (HOPPER, torch.float16, (2, 20000), 2, 9),
    ]:
        cascade = random_cascade(rng, [1], [0], [filter_length], levels)
        check_features(backend_for(gpu), dense(rng, shape, dtype, device), cascade)


def test_lanes_and_any_strides(device, backend_for):
    backend, rng = backend_for(TINY_GRID), random.Random(5)
    for mode, length in (1, 37), (PERIODIZATION, 1501), (6, 90):
        signal = dense(rng, (2, length, 3), torch.float64, device)
        check_features(backend, signal.mT, random_cascade(rng, [2], [mode], [4], 2))
    # More batch axes than a kernel can address.
    signal = dense(rng, (3, 3, 3, 3, 44), torch.float64, device)[1:, 1:, 1:, 1:, ::2]
    check_last_axis(backend, rng, signal.transpose(0, 2), 4, 4, 2)
