"""The kernels for the gradients of taps, against their composition and the float64 reference."""

import math
import random

import pytest
import torch

from ptwt_fast._arguments.modes import PERIODIZATION, SYMMETRIC, ZERO
from ptwt_fast._cascade import gradients, reference
from ptwt_fast._cascade.cascade import Cascade, band_shapes
from ptwt_fast._cascade.gradients import DOWN, NEITHER, UP, TapGradients
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.cpu import CpuBackend
from ptwt_fast._runtime.dtypes import accumulation_dtype

from .. import emulation
from ..support import kernel_checks
from ..support.kernel_checks import assert_close, channels_last, dense, exact, offset, strided

more_variants = pytest.mark.more_variants


@pytest.fixture
def count(request):
    """How many problems a test generates."""
    return 60 if request.config.getoption("thorough") or torch.cuda.is_available() else 10


def cascade_of(axes, modes, length, levels, start_level=None):
    count = len(axes)
    return Cascade(tuple(axes), tuple(modes), (length,) * count, ((),) * count, levels, start_level)


def random_taps(rng, shape, cascade, dtype, device, varying):
    """A tap tensor for each axis, with other taps for each index of the ``varying`` axes."""
    batch = [n if a in varying else 1 for a, n in enumerate(shape) if a not in cascade.axes]
    return [
        dense(rng, (*batch, 2, length), accumulation_dtype(dtype), device) * length**-0.5
        for length in cascade.filter_lengths
    ]


def by_autograd(signal, bands, cascade, taps):
    """The gradients of the taps, and the results of each map that may be wanted."""
    signal, *taps = [exact(each).detach().requires_grad_() for each in (signal, *taps)]
    made = reference.down(signal, cascade, taps)
    merged, *of_taps = torch.autograd.grad(made, [signal, *taps], [*map(exact, bands)])
    return of_taps, {NEITHER: [], UP: [merged], DOWN: [each.detach() for each in made]}


def check(backends, device, rng, shape, cascade, dtype=torch.float32, make=dense, varying=()):
    """Returns how many of the back ends have kernels for the problem."""
    if not kernel_checks.is_defined(shape, cascade):
        return 0
    data = [make(rng, each, dtype, device) for each in (shape, *band_shapes(shape, cascade))]
    taps = random_taps(rng, shape, cascade, dtype, device, varying)
    of_taps, of_maps = by_autograd(data[0], data[1:], cascade, taps)
    wanted = rng.choice([NEITHER, UP, UP, DOWN, DOWN])
    job = TapGradients(cascade, tuple(each.shape for each in taps), wanted, "auto")
    what = f"{shape}, {cascade}, {wanted=}, {varying=}"

    # The composition would have a GPU or its emulation compile many more kernels.
    composed = [job.compose] if isinstance(NATIVE[device], CpuBackend) else []
    computes = [job.native(backend, data, taps) for backend in backends]
    for compute in [*filter(None, computes), *composed]:
        found = compute(data, taps)
        assert [each.stride() for each in found] == [e.stride() for e in job.empty_results(data)]
        assert_close(found[: len(taps)], of_taps, accumulation_dtype(dtype), f"taps, {what}")
        if wanted != NEITHER:
            assert_close(found[len(taps) :], of_maps[wanted], dtype, what)
    return len(computes) - computes.count(None)


def random_problem(rng, axis_count, length, is_stationary, samples):
    """A shape with about so many samples along its transformed axes, and a cascade of it."""
    batch = [rng.choice([1, 2, 3, 9]) for _ in range(rng.randrange(3))]
    rank = len(batch) + axis_count
    axes = rng.sample(range(rank), axis_count) if rng.random() < 0.4 else range(len(batch), rank)
    longest = round((samples / math.prod(batch) ** 0.5) ** (1 / axis_count))
    sizes = [rng.randint(rng.choice([1, longest // 2]), longest) for _ in axes]
    shape = [sizes.pop() if axis in axes else batch.pop() for axis in range(rank)]
    modes = [rng.choice([ZERO, PERIODIZATION] if is_stationary else range(10)) for _ in axes]
    levels = rng.randint(1, 7 - 2 * axis_count + (axis_count > 1))
    start_level = rng.choice([0, 0, 1, 3]) if is_stationary else None
    return tuple(shape), cascade_of(axes, modes, length, levels, start_level)


@pytest.mark.parametrize(
    ("axis_count", "length", "is_stationary", "dtype"),
    [
        (1, 4, False, torch.float64),
        (2, 4, False, torch.float64),
        (1, 2, True, torch.float64),
        pytest.param(1, 8, False, torch.float32, marks=more_variants),
        pytest.param(1, 14, False, torch.bfloat16, marks=more_variants),
        pytest.param(2, 2, False, torch.float16, marks=more_variants),
        pytest.param(2, 6, False, torch.complex64, marks=more_variants),
        pytest.param(3, 4, False, torch.float32, marks=more_variants),
        pytest.param(1, 8, True, torch.float32, marks=more_variants),
        pytest.param(2, 4, True, torch.float32, marks=more_variants),
        pytest.param(3, 2, True, torch.bfloat16, marks=more_variants),
    ],
)
def test_generated(
    backends_for, device, monkeypatch, count, axis_count, length, is_stationary, dtype
):
    """Little memory cuts even these small problems into segments and stages."""
    rng = random.Random(f"{axis_count} {length} {is_stationary}")
    backends = backends_for(emulation.SMALL)
    taken = 0
    for _ in range(count):
        monkeypatch.setattr(gradients, "CPU_TILE_BYTES", 2 ** rng.randint(9, 14) * axis_count**2)
        samples = rng.choice([40, 8000] if axis_count < 3 else [100, 20000])
        shape, cascade = random_problem(rng, axis_count, length, is_stationary, samples)
        makers = [dense, dense, offset, strided] + [channels_last] * (len(shape) in (4, 5))
        varying = [axis for axis in range(len(shape)) if rng.random() < 0.3]
        taken += check(backends, device, rng, shape, cascade, dtype, rng.choice(makers), varying)
    assert taken > 0.6 * count * len(backends)


@pytest.mark.parametrize(
    ("axis_count", "length", "start_level"), [(1, 4, None), (2, 4, None), (1, 2, 0)]
)
@pytest.mark.parametrize("tile_bytes", [2**13, 2**20], ids=["segments", "whole"])
def test_nan_reaches_no_further(
    backends_for, device, monkeypatch, tile_bytes, axis_count, length, start_level
):
    """A NaN in one item's signal or bands, with taps for each item. Small tiles have halos."""
    monkeypatch.setattr(gradients, "CPU_TILE_BYTES", tile_bytes)
    rng, backends = random.Random(axis_count), backends_for(emulation.SMALL)
    shape = (12, 3001) if axis_count == 1 else (12, 41, 70)

    def with_nans(rng, shape, dtype, device):
        tensor = dense(rng, shape, dtype, "cpu")
        for item in rng.sample(list(tensor), 2):
            item[tuple(rng.choice([0, -1, rng.randrange(size)]) for size in item.shape)] = torch.nan
        return tensor.to(device)

    for mode in [ZERO, PERIODIZATION] + [SYMMETRIC] * (start_level is None):
        cascade = cascade_of(range(1, len(shape)), [mode] * axis_count, length, 2, start_level)
        assert check(backends, device, rng, shape, cascade, torch.float64, with_nans, [0])


@more_variants
@pytest.mark.parametrize(
    ("shape", "axes", "length", "levels", "start_level", "varying"),
    [
        ((700, 1024), [1], 8, 4, None, []),
        ((2, 300_001), [1], 8, 12, None, [0]),
        ((9, 500, 24), [1], 8, 3, None, []),
        ((20_000, 9), [1], 8, 1, None, []),
        ((3, 900), [1], 40, 2, None, []),
        ((5, 8, 128, 128), [2, 3], 4, 2, None, [1]),
        ((2, 300, 517), [1, 2], 4, 4, None, []),
        ((40, 21, 256), [2], 2, 3, 0, [1]),
    ],
    ids=str,
)
def test_usual_sizes(backends_for, device, shape, axes, length, levels, start_level, varying):
    """These fill the tiles of a real GPU, and the kernels must take them all."""
    modes = [SYMMETRIC if start_level is None else PERIODIZATION] * len(axes)
    cascade, backends = cascade_of(axes, modes, length, levels, start_level), backends_for()[:1]
    assert check(backends, device, random.Random(0), shape, cascade, varying=varying)


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("length", "start_level"), [(2, 0), (2, 3), (4, 0), (6, 0), (4, None)])
def test_whole_rows_on_the_cpu(dtype, length, start_level):
    """Several rows share a task, and the last task has fewer. Windows may go round many times."""
    rng, backends = random.Random(length), kernel_checks.cpu_backends()
    for size in [15, 16, 17, 63, 200, 1031]:
        for varying in [[], [0], [1]]:
            cascade = cascade_of([2], [PERIODIZATION], length, rng.randint(1, 6), start_level)
            assert check(backends, "cpu", rng, (2, 23, size), cascade, dtype, dense, varying)


def test_the_number_of_threads_changes_no_bit():
    rng, cascade = random.Random(0), cascade_of([1], [SYMMETRIC], 8, 3)
    data = [
        dense(rng, s, torch.float32, "cpu") for s in [(300, 999), *band_shapes((300, 999), cascade)]
    ]
    taps = random_taps(rng, (300, 999), cascade, torch.float32, "cpu", [])
    compute = TapGradients(cascade, (taps[0].shape,), UP, "auto").native(CpuBackend(), data, taps)
    alone = compute(data, taps)
    torch.set_num_threads(3)
    try:
        torch.testing.assert_close(compute(data, taps), alone, rtol=0, atol=0)
    finally:
        torch.set_num_threads(1)
