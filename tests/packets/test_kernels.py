"""The native packet kernels against the float64 reference.

Under --emulate the CUDA kernels run too. Few dtypes and filter lengths keep that affordable.
"""

import itertools
import logging
import random
from unittest import mock

import pytest
import torch

from ptwt_fast._arguments.modes import (
    ANTIREFLECT,
    ANTISYMMETRIC,
    PERIODIC,
    REFLECT,
    SMOOTH,
    SYMMETRIC,
    ZERO,
)
from ptwt_fast._cascade import reference
from ptwt_fast._runtime.dtypes import DTYPES, accumulation_dtype
from ptwt_fast._runtime.strides import laid_out, memory_order
from ptwt_fast._transforms.packets import native
from ptwt_fast._transforms.packets.orders import ORDERS, BandOrder, write_order
from ptwt_fast._transforms.packets.reference import (
    Packets,
    down_by_levels,
    level_shapes,
    stacked_shape,
    up_by_levels,
)

from .. import emulation
from ..support import native_calls
from ..support.kernel_checks import (
    MODES,
    assert_close,
    channels_last,
    cpu_backends,
    dense,
    exact,
    random_cascade,
    strided,
    with_a_nan,
)
from ..support.marks import more_variants
from ..support.planning import idle_backend

GPUS = [emulation.HOPPER, emulation.SMALL, emulation.TINY_GRID]


def any_order(rng, count):
    """One of the named orders, or any that a layer can have."""
    if rng.random() < 0.5:
        return rng.choice(ORDERS)
    bands = rng.sample(range(2**count), 2**count)
    negated = [rng.random() < 0.3 for _ in bands]
    return write_order(BandOrder(bands, negated, rng.random() < 0.5), count)


def separable_order(rng, count):
    """An order that every fused kernel takes, and that compiles no further variant."""
    bands = rng.choice([(0, 1, 2, 3), (0, 2, 1, 3)]) if count == 2 else range(2**count)
    varied = write_order(BandOrder(bands, [False] * len(bands), rng.random() < 0.7), count)
    return rng.choice([*ORDERS, varied])


def check(
    backends,
    device,
    rng,
    shape,
    cascade,
    dtype=torch.float32,
    make=dense,
    taps=(),
    *,
    order=None,
    band_axis=None,
):
    """Both maps, by default in a random order and with the bands along a random axis."""
    for axis, mode in zip(cascade.axes, cascade.modes, strict=True):
        lengths = [each[axis] for each in level_shapes(shape, cascade)[:-1]]
        if mode in (REFLECT, ANTIREFLECT) and 1 in lengths:
            return
    if band_axis is None:
        # Cells of two taps have variants for bands that lie innermost.
        last = len(shape) - (2 in cascade.filter_lengths)
        band_axis = rng.choice([min(cascade.axes), rng.randint(0, last)])
    packets = Packets(cascade, band_axis, order or separable_order(rng, len(cascade.axes)))
    what = f"{shape}, {packets._replace(cascade=cascade._replace(taps=()))}"
    signal = make(rng, shape, dtype, device)
    bands = make(rng, stacked_shape(shape, packets), dtype, device)
    exact_taps = [exact(each) for each in taps]
    down = down_by_levels(reference.down, exact(signal), packets, exact_taps)
    up = up_by_levels(reference.up, exact(bands), shape, packets, exact_taps)
    for backend, (data, expected) in itertools.product(backends, [(signal, down), (bands, up)]):
        is_down = expected is down
        found = native_calls.packets(backend, data, shape, packets, taps, is_down=is_down)
        assert_close([found], [expected], dtype, f"{is_down=}, {what}")


def with_taps_in_memory(rng, shape, cascade, dtype, device):
    batch = [rng.choice([1, size]) for axis, size in enumerate(shape) if axis not in cascade.axes]
    real = accumulation_dtype(dtype)
    taps = [dense(rng, (*batch, 2, f), real, device) * f**-0.5 for f in cascade.filter_lengths]
    return cascade._replace(taps=((),) * len(taps)), taps


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_generated_problems_on_the_cpu(dtype):
    backends, rng = cpu_backends(), random.Random(str(dtype))
    # Half types cannot hold what a long extrapolation comes to.
    modes = [m for m in MODES if dtype.itemsize > 2 or m not in (SMOOTH, ANTIREFLECT)]
    for count in [1, 1, 2, 2, 3] * 4:
        rank = count + rng.randint(0, 2)
        axes = rng.sample(range(rank), count)
        longest = {1: 200, 2: 30, 3: 7}[count]
        shape = tuple(rng.randint(1, longest if axis in axes else 4) for axis in range(rank))
        lengths = [2 * rng.randint(1, 4 // count) for _ in axes]
        levels = rng.randint(1, 6 // count)
        cascade, taps = random_cascade(rng, axes, rng.choices(modes, k=count), lengths, levels), ()
        if rng.random() < 0.3:
            cascade, taps = with_taps_in_memory(rng, shape, cascade, dtype, "cpu")
        make = rng.choice([dense, strided])
        options = {"order": any_order(rng, count), "band_axis": rng.randint(0, rank)}
        check([rng.choice(backends)], "cpu", rng, shape, cascade, dtype, make, taps, **options)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((3, 23, 999), [2]), ((3, 900, 30), [1]), ((2, 5, 70, 61), [3, 2]), ((2, 540_001), [1])],
)
def test_blocks_of_the_batch_on_the_cpu(shape, axes):
    rng = random.Random(0)
    cascade = random_cascade(rng, axes, [SYMMETRIC] * len(axes), [2] * len(axes), 3)
    cascade, taps = with_taps_in_memory(rng, shape, cascade, torch.float64, "cpu")
    check(cpu_backends()[:1], "cpu", rng, shape, cascade, torch.float64, dense, taps)


@pytest.mark.parametrize("gpu", GPUS)
def test_rows(backends_for, device, gpu):
    backends, rng = backends_for(gpu)[:1], random.Random(gpu)
    for mode, make in itertools.product(MODES, [dense, strided, with_a_nan]):
        length = rng.choice([rng.randint(1, 20), rng.randint(20, 300), 64])
        shape = (rng.choice([1, 3, 11 if gpu == emulation.TINY_GRID else 1]), length)
        cascade = random_cascade(rng, [1], [mode], [8], rng.randint(2, 4))
        check(backends, device, rng, shape, cascade, make=make)


def test_rows_that_share_a_block_or_lie_interleaved(backends_for, device):
    backends, rng = backends_for()[:1], random.Random(0)
    for shape, axis in [((601, 12), 1), ((3, 200, 9), 2), ((70, 21, 9), 1), ((40, 2), 0)] * 2:
        cascade = random_cascade(rng, [axis], [rng.choice(MODES)], [8], 2)
        check(backends, device, rng, shape, cascade)


def test_rows_that_fit_only_after_some_levels(backends_for, device):
    backends, rng = backends_for(emulation.SMALL)[:1], random.Random(2)
    for length in 24001, 24000:
        check(backends, device, rng, (1, length), random_cascade(rng, [1], [SYMMETRIC], [8], 5))


@pytest.mark.parametrize("levels", [2, 4])
def test_cells(backends_for, device, levels):
    rng = random.Random(levels)
    for mode, make in itertools.product(MODES, [dense, strided, with_a_nan]):
        backends = backends_for(rng.choice([emulation.HOPPER, emulation.TINY_GRID]))[:1]
        # An odd level in the other modes takes another kernel.
        step = 1 if mode in (0, 1, 2, 5, 7, 9) else 2**levels
        shape = (rng.randint(1, 3), *(step * rng.randint(1, 70 // step) for _ in range(2)))
        modes = [mode, rng.choice([mode, SYMMETRIC])]
        cascade = random_cascade(rng, rng.sample([1, 2], 2), modes, [2, 2], levels)
        check(backends, device, rng, shape, cascade, make=make)

    def make(rng, shape, dtype, device):
        return (channels_last if len(shape) == 4 else dense)(rng, shape, dtype, device)

    cascade = random_cascade(rng, [2, 3], [SYMMETRIC] * 2, [2, 2], levels)
    for channels in 3, 20:
        check(backends_for()[:1], device, rng, (2, channels, 17, 32), cascade, make=make)


# Each entry has the dtype, the axes, the levels, the order and the shapes. An order is part of a
# variant, and so is whether the rows are aligned.
WHOLE_CELLS = [
    (
        torch.bfloat16,
        3,
        2,
        "last:aaa,aad,ada,add,daa,dad,dda,ddd",
        [(2, 1, 7, 6, 44), (1, 2, 5, 9, 43)],
    ),
    (torch.float32, 2, 1, "first:dd,aa,-ad,da", [(2, 3, 11, 70), (1, 2, 9, 131)]),
    more_variants(torch.float64, 3, 2, "freq", [(1, 2, 8, 5, 12), (1, 1, 3, 10, 9)]),
    more_variants(torch.float16, 2, 3, "last:aa,-dd,ad,da", [(2, 2, 17, 24), (1, 3, 8, 21)]),
    more_variants(torch.complex64, 3, 3, "natural", [(2, 1, 9, 16, 14)]),
]


@pytest.mark.parametrize(("dtype", "count", "levels", "order", "shapes"), WHOLE_CELLS, ids=str)
def test_whole_cells(backends_for, device, dtype, count, levels, order, shapes):
    backends, rng = backends_for()[:1], random.Random(0)
    for shape, mode in itertools.product(shapes, [ZERO, SYMMETRIC, ANTISYMMETRIC]):
        cascade = random_cascade(rng, range(2, 2 + count), [mode] * count, [2] * count, levels)
        check(backends, device, rng, shape, cascade, dtype, with_a_nan, order=order, band_axis=1)


@pytest.mark.parametrize(
    ("order", "length", "sizes"),
    [
        ("last:aa,da,ad,-dd", 4, (37, 30)),
        more_variants("first:-aa,-ad,da,dd", 8, (6, 150)),
        ("first:aaa,aad,-ada,add,daa,dad,-dda,ddd", 4, (21, 9, 14)),
    ],
)
def test_the_kernels_give_the_bands_their_signs(backends_for, device, order, length, sizes):
    rng, count = random.Random(0), len(sizes)
    with mock.patch.object(native, "_with_signs", side_effect=AssertionError("took another pass")):
        for mode, levels in (SYMMETRIC, 2), (ZERO, 1), (PERIODIC, 1):
            axes = rng.sample(range(2, 2 + count), count)
            cascade = random_cascade(rng, axes, [mode] * count, [length] * count, levels)
            shape, options = (2, 2, *sizes), {"order": order, "band_axis": 1}
            check(backends_for(), device, rng, shape, cascade, make=with_a_nan, **options)


@pytest.mark.parametrize("levels", [1, more_variants(2)])
def test_whole_cells_whose_bands_lie_innermost(backends_for, device, levels):
    def make(rng, shape, dtype, device):
        innermost = (1,) if len(shape) == 4 else (1, 2)
        return laid_out(dense(rng, shape, dtype, device), memory_order(len(shape), innermost))

    rng = random.Random(0)
    for shape in (2, 5, 9, 14), (1, 40, 8, 7):
        cascade = random_cascade(rng, [2, 3], [SYMMETRIC, ZERO], [2, 2], levels)
        options = {"order": "first:aa,da,ad,dd", "band_axis": 2}
        check(backends_for()[:1], device, rng, shape, cascade, make=make, **options)


@pytest.mark.parametrize(
    "dtype", [torch.float32, more_variants(torch.bfloat16), more_variants(torch.float64)], ids=str
)
def test_images_axis_by_axis(backends_for, device, dtype):
    rng = random.Random(0)
    for mode in MODES if dtype != torch.bfloat16 else [ZERO, SYMMETRIC]:
        backends = backends_for(rng.choice([emulation.HOPPER, emulation.SMALL]))[:1]
        shape = (
            *rng.choice([(), (2,), (2, 1)]),
            rng.randint(2, 40),
            rng.choice([rng.randint(2, 50), 24]),
        )
        axes = rng.sample([len(shape) - 2, len(shape) - 1], 2)
        cascade = random_cascade(rng, axes, [mode, rng.choice([mode, SYMMETRIC])], [8, 8], 3)
        check(
            backends, device, rng, shape, cascade, dtype, rng.choice([dense, strided, with_a_nan])
        )


def test_planes_a_level_at_a_time(backends_for, device):
    backends, rng = backends_for()[:1], random.Random(0)
    for mode in MODES:
        cascade = random_cascade(rng, rng.sample([1, 2], 2), [mode] * 2, [8, 8], rng.randint(1, 2))
        shape = 2, rng.randint(2, 9), rng.randint(2, 9)
        check(backends, device, rng, shape, cascade, order=any_order(rng, 2))


@pytest.mark.parametrize(
    ("shape", "axes", "length", "launches"),
    [
        ((500, 2047), [1], 8, 1),
        ((500, 1000, 16), [1], 8, 1),
        ((8, 100_000), [1], 8, 3),
        ((8, 3, 257, 255), [2, 3], 2, 1),
        ((8, 3, 64, 64), [2, 3], 8, 2),
        ((2, 3, 2048, 64), [2, 3], 8, 3),
        ((2, 3, 16, 64, 63), [2, 3, 4], 2, 2),
    ],
)
def test_levels_share_launches(caplog, shape, axes, length, launches):
    cascade = random_cascade(
        random.Random(0), axes, [SYMMETRIC] * len(axes), [length] * len(axes), 4
    )
    packets = Packets(cascade, axes[0], "natural")
    backend, _ = idle_backend()
    with caplog.at_level(logging.DEBUG, "ptwt_fast"):
        native_calls.packets(backend, torch.empty(shape), shape, packets, (), is_down=True)
    assert len(caplog.records) == launches


@pytest.mark.parametrize(("shape", "axes"), [((9, 30, 33), [1, 2]), ((40, 300), [1])])
def test_blocks_read_ahead_within_their_stack(backends_for, device, shape, axes):
    """An emulated GPU has one multiprocessor, so even these sizes are read ahead."""
    rng = random.Random(0)
    cascade = random_cascade(rng, axes, [SYMMETRIC] * len(axes), [8] * len(axes), 3)
    check(backends_for()[:1], device, rng, shape, cascade, order="natural", band_axis=1)
