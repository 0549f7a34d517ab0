"""The CUDA kernel of shrink against the float64 reference, on a GPU or emulated."""

import random

import torch

import ptwt_fast
from ptwt_fast._arguments.modes import PERIODIZATION, synthesis_mode
from ptwt_fast._cascade import reference
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.denoising.rules import RULES

from ..emulation import HOPPER, SMALL, TINY_GRID
from ..support import native_calls
from ..support.kernel_checks import (
    assert_close,
    dense,
    exact,
    is_defined,
    random_cascade,
    strided,
    with_a_nan,
)

MODES = range(9)


def check_shrink(backend, rng, signal, cascade, kind="soft"):
    if not is_defined(signal.shape, cascade):
        return
    (axis,), (mode,) = cascade.axes, cascade.modes
    synthesis = random_cascade(rng, [axis], [synthesis_mode(mode)], *cascade[2:3], cascade.levels)
    thresholds = []
    for _ in range(cascade.levels):
        shape = [1 if i == axis else rng.choice([1, n, n]) for i, n in enumerate(signal.shape)]
        tensor = strided(rng, shape, accumulation_dtype(signal.dtype), signal.device)
        thresholds.append(rng.choice([rng.random(), tensor, tensor]))

    approximation, *details = reference.down(exact(signal), cascade, ())
    values = [exact(each) if torch.is_tensor(each) else each for each in thresholds]
    bands = [approximation, *map(RULES[kind], details, values)]
    expected = reference.up(bands, signal.shape, synthesis, ())
    numbers = tuple(None if torch.is_tensor(each) else each for each in thresholds)
    tensors = [each for each in thresholds if torch.is_tensor(each)]
    found = native_calls.fused_shrink(
        backend, signal, cascade, synthesis.taps[0], kind, numbers, tensors
    )
    what = f"{signal.shape}, {signal.stride()}, {cascade._replace(taps=())}"
    assert_close([found], [expected], signal.dtype, what)


def check_last_axis(backend, rng, signal, mode, filter_length, levels):
    cascade = random_cascade(rng, [signal.ndim - 1], [mode], [filter_length], levels)
    check_shrink(backend, rng, signal, cascade)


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
            check_last_axis(backend, rng, signal, mode, 4, rng.randint(1, 3))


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
        check_last_axis(backend_for(gpu), rng, signal, rng.choice(MODES), filter_length, 4)


def test_a_long_row_with_many_levels_takes_a_larger_block(device, backend_for):
    rng = random.Random(4)
    signal = dense(rng, (2, 9001), torch.bfloat16, device)
    cascade = random_cascade(rng, [1], [PERIODIZATION], [4], 8)
    check_shrink(backend_for(), rng, signal, cascade, "garrote")


def test_lanes_and_any_strides(device, backend_for):
    backend, rng = backend_for(TINY_GRID), random.Random(5)
    for mode, length in (1, 37), (PERIODIZATION, 1501), (6, 90):
        signal = dense(rng, (2, length, 3), torch.float64, device)
        check_shrink(backend, rng, signal.float(), random_cascade(rng, [1], [mode], [4], 2))
    # More batch axes than a kernel can address.
    signal = dense(rng, (3, 3, 3, 3, 44), torch.float64, device)[1:, 1:, 1:, 1:, ::2]
    check_last_axis(backend, rng, signal.transpose(0, 2), 4, 4, 2)


def test_rows_too_long_for_a_block_of_two_lanes_keep_all_lanes(device, backend_for):
    rng = random.Random(8)
    signal = dense(rng, (1, 6768, 3), torch.float64, device)
    check_shrink(backend_for(), rng, signal, random_cascade(rng, [1], [PERIODIZATION], [4], 6))


def test_what_does_not_fit_is_left_to_the_composition(device, backend_for):
    backend, rng = backend_for(), random.Random(6)
    signal = dense(rng, (1, 50), torch.float32, device)
    for length, levels in (4, 11), (130, 1):
        cascade = random_cascade(rng, [1], [0], [length], levels)
        assert (
            native_calls.fused_shrink(
                backend, signal, cascade, cascade.taps[0], "soft", (1.0,) * levels, ()
            )
            is None
        )
    # These taps and the other parameters come to more than a launch takes.
    cascade, wide = random_cascade(rng, [1], [0], [128], 1), signal.double()
    assert (
        native_calls.fused_shrink(backend, wide, cascade, cascade.taps[0], "soft", (1.0,), ())
        is None
    )


def test_a_public_call_is_one_launch_and_keeps_only_its_inputs(device, backend_for, monkeypatch):
    backend_for()
    preparations, saved = [], []
    prepare = NATIVE[device].prepare
    monkeypatch.setattr(
        NATIVE[device], "prepare", lambda *given: preparations.append(given[0]) or prepare(*given)
    )
    signal = torch.randn(4, 300, dtype=torch.float64, device=device, requires_grad=True)
    threshold = torch.rand(4, dtype=torch.float64, device=device, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        ptwt_fast.shrink(signal, "db2", threshold, level=3)
    assert [each.__name__ for each in preparations] == ["_prepare_shrink"]
    assert {each.data_ptr() for each in saved} == {signal.data_ptr(), threshold.data_ptr()}
