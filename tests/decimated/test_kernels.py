"""Every kernel family, plan and boundary rule against the float64 reference.

On the CPU these run with each instruction set that it has. Under --emulate the CUDA kernels run
too, on the stub driver's devices, whose limits lead the planner to choices that no one GPU sees.
"""

import itertools
import logging
import random

import pytest
import pywt
import torch

from ptwt_fast._arguments.modes import (
    ANTIREFLECT,
    PERIODIC,
    PERIODIZATION,
    REFLECT,
    SMOOTH,
    SYMMETRIC,
    ZERO,
)
from ptwt_fast._cascade import reference
from ptwt_fast._cascade.cascade import Cascade, band_shapes
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.cuda import CudaBackend
from ptwt_fast._runtime.dtypes import accumulation_dtype

from ..emulation import HOPPER, SMALL, TINY_GRID
from ..support import native_calls
from ..support.kernel_checks import (
    MODES,
    assert_close,
    channels_last,
    check,
    dense,
    exact,
    offset,
    random_cascade,
    strided,
    with_a_nan,
)
from ..support.marks import more_variants, thorough


@pytest.mark.parametrize("filter_length", [2, more_variants(4), 6, 8])
def test_every_short_row(backends_for, device, filter_length):
    backends, rng = backends_for(), random.Random(1)
    for mode, length in itertools.product(MODES, range(1, 2 * filter_length + 4)):
        cascade = random_cascade(rng, [1], [mode], [filter_length], rng.randint(1, 3))
        check(backends, device, rng, (rng.choice([1, 3, 70]), length), cascade)


@pytest.mark.parametrize(
    ("filter_length", "gpu"),
    [
        (2, HOPPER),
        (6, HOPPER),
        (8, HOPPER),
        (8, SMALL),
        more_variants(20, HOPPER),
        *(more_variants(length, SMALL) for length in (2, 6, 20)),
    ],
)
def test_rows_in_segments(backends_for, device, gpu, filter_length):
    backends, rng = backends_for(gpu), random.Random(2)
    for mode, _ in itertools.product(MODES, range(3)):
        cascade = random_cascade(rng, [1], [mode], [filter_length], rng.choice([1, 2, 4, 6, 14]))
        length = rng.choice([8192, rng.randint(4000, 9000), rng.randint(9000, 30000)])
        # Extrapolating level after level magnifies rounding errors beyond what float32 can show.
        dtype = torch.float64 if mode == SMOOTH and cascade.levels > 6 else torch.float32
        check(backends, device, rng, (rng.randint(1, 2), length), cascade, dtype)


@pytest.mark.parametrize(
    "filter_lengths",
    [(2, 2), (8, 8), (4, 6), more_variants((2, 2, 2)), more_variants((8, 8, 8)), (6, 2, 4)],
)
def test_small_strips(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(3)
    axes = range(1, 1 + len(filter_lengths))
    for mode, _ in itertools.product(MODES, range(6)):
        modes = [rng.choice([mode, mode, rng.choice(MODES)]) for _ in axes]
        shape = (rng.choice([1, 2, 9]), *(rng.randint(1, 20) for _ in axes))
        cascade = random_cascade(rng, axes, modes, filter_lengths, rng.randint(1, 2))
        check(backends, device, rng, shape, cascade)


@pytest.mark.parametrize(
    ("filter_lengths", "gpu"),
    [
        ((2, 2), HOPPER),
        ((8, 8), HOPPER),
        ((6, 2, 4), HOPPER),
        ((8, 8), SMALL),
        more_variants((2, 2), SMALL),
        more_variants((6, 2, 4), SMALL),
        *(
            thorough(*case)
            for case in itertools.product([(4, 6), (2, 2, 2), (8, 8, 8)], [HOPPER, SMALL])
        ),
    ],
    ids=str,
)
def test_many_strips(backends_for, device, gpu, filter_lengths):
    backends, rng = backends_for(gpu), random.Random(4)
    axes = range(1, 1 + len(filter_lengths))
    ranges = [(17, 50), (500, 1300)] if len(axes) == 2 else [(5, 12), (9, 20), (260, 400)]
    for mode in MODES:
        shape = (1, *(rng.randint(*each) for each in ranges))
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, rng.randint(1, 2))
        check(backends, device, rng, shape, cascade)


def test_strips_of_any_batch_fit_a_small_gpu(backends_for, device):
    """A batch that leaves a block fewer images than it could take may need more shared memory."""
    backends, rng = backends_for(SMALL), random.Random(26)
    cascade = random_cascade(rng, [1, 2], [SYMMETRIC] * 2, (8, 8), 1)
    for batch, width in itertools.product(range(3, 8), [75, 80]):
        check(backends, device, rng, (batch, 64, width), cascade)


@pytest.mark.thorough
@pytest.mark.parametrize("filter_lengths", [(24, 24), (32, 32), (16, 16, 16), (20, 20, 20)])
def test_the_longest_filters_of_strips(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(20)
    axes = range(1, 1 + len(filter_lengths))
    longest = [150, 300] if len(axes) == 2 else [20, 30, 50]
    for mode in MODES:
        shape = (1, *(rng.randint(2, each) for each in longest))
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, 1)
        check(backends, device, rng, shape, cascade, make=with_a_nan)


@pytest.mark.parametrize("filter_lengths", [(4, 4, 4), more_variants((8, 8, 8))])
def test_volumes_in_pieces_along_z(backends_for, device, filter_lengths):
    backends, rng = backends_for(SMALL), random.Random(23)
    # The deepest has more positions than one block can list.
    for mode, (batch, depth) in itertools.product(MODES, [((1, 1), 290), ((2, 3), 40)]):
        shape = (*batch, depth + rng.randint(0, 9), rng.randint(1, 12), rng.randint(19, 26))
        cascade = random_cascade(rng, [2, 3, 4], [mode] * 3, filter_lengths, 1)
        check(backends, device, rng, shape, cascade, make=rng.choice([with_a_nan, strided]))


@pytest.mark.parametrize("filter_lengths", [(8, 8), more_variants((4, 6))])
def test_strips_around_the_width_of_a_block(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(24)
    for mode, width in itertools.product(MODES, [*range(559, 580, 5), 1141, 1150]):
        cascade = random_cascade(rng, [1, 2], [mode] * 2, filter_lengths, 1)
        check(backends, device, rng, (1, rng.randint(2, 5), width), cascade, make=with_a_nan)


@pytest.mark.parametrize(
    ("filter_lengths", "dtype", "shape", "levels"),
    [
        ((4, 6), torch.float16, (2, 70, 90), 3),
        ((4,), torch.bfloat16, (3, 30_001), 11),
        more_variants((8,), torch.float16, (2, 30_000, 3), 9),
        more_variants((8, 8), torch.bfloat16, (2, 70, 90), 3),
        more_variants((6, 2, 4), torch.bfloat16, (2, 20, 22, 27), 3),
    ],
    ids=str,
)
def test_bands_of_half_types_are_rounded_only_once(
    backends_for, device, filter_lengths, dtype, shape, levels
):
    """Rounded approximations would leave errors of the offset's size in the deeper details."""
    axes = range(1, 1 + len(filter_lengths))
    wavelets = [pywt.Wavelet(f"db{length // 2}") for length in filter_lengths]
    taps = tuple((*each.dec_lo[::-1], *each.dec_hi[::-1]) for each in wavelets)
    cascade = Cascade(tuple(axes), (SYMMETRIC,) * len(axes), filter_lengths, taps, levels)
    signal = (100 + dense(random.Random(25), shape, torch.float32, device)).to(dtype)
    exact_bands = reference.down(exact(signal), cascade, ())

    for backend in backends_for():
        found = native_calls.down(backend, signal, cascade, ())
        for ours, theirs in zip(found, exact_bands, strict=True):
            torch.testing.assert_close(
                exact(ours), theirs, rtol=torch.finfo(dtype).eps / 2, atol=1e-3
            )


@pytest.mark.parametrize("dtype", [torch.bfloat16, more_variants(torch.float16)], ids=str)
def test_images_of_half_types_are_rounded_only_once_where_they_fold(backends_for, device, dtype):
    rng, shape = random.Random(29), (2, 70, 90)
    cascade = random_cascade(rng, [1, 2], [SYMMETRIC] * 2, (4, 6), 3)
    bands = [dense(rng, each, dtype, device) for each in band_shapes(shape, cascade)]
    wanted = reference.up([exact(each) for each in bands], shape, cascade, ())
    for backend in backends_for():
        found = native_calls.up(backend, bands, shape, cascade, ())
        torch.testing.assert_close(exact(found), wanted, rtol=torch.finfo(dtype).eps / 2, atol=1e-5)


def check_planes(backends, device, rng, modes, filter_lengths, turn, sides):
    """Four turns give wide and narrow images, each also with sizes that are multiples of 4."""
    shape = (rng.randint(*sides), rng.randint(*sides) if turn % 2 else rng.randint(250, 600))
    shape = tuple(size // 4 * 4 for size in shape) if turn > 1 else shape
    cascade = random_cascade(rng, [1, 2], modes, filter_lengths, 2)
    make = rng.choice([dense, with_a_nan, strided])
    check(backends, device, rng, (1 + turn % 2 * 2, *shape), cascade, make=make)


@pytest.mark.parametrize(
    "filter_lengths",
    [(8, 8), more_variants((10, 2)), *map(thorough, [(2, 10), (4, 6), (6, 4), (12, 12), (16, 14)])],
)
def test_two_levels_of_planes(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(15)
    for mode, turn in itertools.product(MODES, range(4)):
        modes = [mode, rng.choice([mode, mode, rng.choice(MODES)])]
        check_planes(backends, device, rng, modes, filter_lengths, turn, sides=(28, 110))


@pytest.mark.parametrize("filter_lengths", [more_variants((20, 18)), thorough((18, 20))])
def test_planes_of_the_longest_filters(backends_for, device, filter_lengths):
    """Planes take these only going up, and only in the two modes that do not fold."""
    backends, rng = backends_for(), random.Random(31)
    for modes, turn in itertools.product(
        itertools.product([ZERO, PERIODIZATION], repeat=2), range(4)
    ):
        check_planes(backends, device, rng, modes, filter_lengths, turn, sides=(80, 130))


@pytest.mark.parametrize(
    "filter_lengths", [(8, 8), *map(thorough, [(10, 2), (2, 10), (4, 6), (6, 12)])]
)
def test_planes_whose_margins_cross(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(22)
    # Around the sizes at which an axis takes a second and a third tile.
    widths = [*range(273, 287), *range(500, 530, 5), 40, 41, 777]
    for height, width in zip(itertools.cycle([*range(28, 37), *range(62, 69), 101]), widths):
        modes = rng.choice([[PERIODIC] * 2, rng.sample([PERIODIC, rng.choice(MODES)], 2)])
        cascade = random_cascade(rng, [1, 2], modes, filter_lengths, 2)
        check(backends, device, rng, (2, height, width), cascade, make=with_a_nan)


@pytest.mark.parametrize("gpu", [HOPPER, more_variants(SMALL)])
@pytest.mark.parametrize(
    ("filter_length", "dtype"),
    [
        (8, torch.float32),
        thorough(2, torch.float32),
        thorough(4, torch.bfloat16),
        thorough(14, torch.float64),
    ],
    ids=str,
)
def test_boxes(backends_for, device, gpu, filter_length, dtype):
    backends, rng = backends_for(gpu), random.Random(16)
    for mode, count, _ in itertools.product(MODES, [2, 3], range(3)):
        modes = [rng.choice([mode, mode, rng.choice(MODES)]) for _ in range(count)]
        sizes = [rng.randint(1, 18 if count == 2 else 9) for _ in modes]
        batch = rng.choice([1, 3, 19 if count == 2 else 2])
        levels = rng.randint(1, 5 if count == 2 and dtype == torch.float64 else 2)
        cascade = random_cascade(rng, range(1, 1 + count), modes, [filter_length] * count, levels)
        cascade = cascade._replace(taps=cascade.taps[:1] * count)
        make = rng.choice([dense, dense, with_a_nan, strided])
        check(backends, device, rng, (batch, *sizes), cascade, dtype, make)


@pytest.mark.parametrize("filter_lengths", [(8,), (6,), (4, 6), (8, 8), (6, 2, 4)])
def test_nan_reaches_what_it_does_in_the_reference(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(5)
    axes = range(len(filter_lengths))
    for mode, _ in itertools.product(MODES, range(5)):
        shape = tuple(rng.randint(10, 28) for _ in axes)
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, 1)
        check(backends, device, rng, shape, cascade, make=with_a_nan)


@pytest.mark.parametrize("filter_lengths", [(8,), (130,), (8, 8), (8, 8, 8)])
@pytest.mark.parametrize("mode", [SMOOTH, ANTIREFLECT])
def test_a_constant_is_extrapolated_exactly(backends_for, device, filter_lengths, mode):
    axes = range(len(filter_lengths))
    cascade = random_cascade(random.Random(14), axes, [mode] * len(axes), filter_lengths, 3)
    for length in (3, 21):
        signal = torch.full([length] * len(axes), 1.541, device=device)
        for backend in backends_for():
            assert all(
                band.min() == band.max() for band in native_calls.down(backend, signal, cascade, ())
            )


@pytest.mark.parametrize(
    ("filter_lengths", "lanes"),
    [
        ((8,), 2),
        ((8,), 3),
        ((8,), 19),
        more_variants((4, 6), 2),
        ((4, 6), 3),
        ((4, 6), 19),
        ((2, 4, 4), 2),
        more_variants((2, 4, 4), 3),
        more_variants((2, 4, 4), 19),
        *(
            thorough(*case)
            for case in itertools.product([(8,), (4, 6), (2, 4, 4)], [8, 12, 20, 51])
        ),
    ],
    ids=str,
)
def test_lanes(backends_for, device, lanes, filter_lengths):
    backends, rng = backends_for(), random.Random(6)
    axes = range(1, 1 + len(filter_lengths))
    longest = {1: [3000], 2: [30, 150], 3: [7, 12, 50]}[len(axes)]
    for mode in MODES:
        shape = (rng.randint(1, 3), *(rng.randint(2, each) for each in longest), lanes)
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, rng.randint(1, 3))
        check(
            backends, device, rng, shape, cascade, make=rng.choice([dense, dense, offset, strided])
        )


@pytest.mark.parametrize(
    ("filter_length", "dtype"),
    [
        (10, torch.float32),
        thorough(4, torch.bfloat16),
        thorough(14, torch.float64),
        thorough(42, torch.float32),
    ],
    ids=str,
)
def test_columns(backends_for, device, filter_length, dtype):
    backends, rng = backends_for(), random.Random(18)
    for mode, longest in itertools.product(MODES, [1, 4, 5, 12, 20]):
        shape = (rng.randint(1, 3), rng.randint(1, longest * filter_length), rng.randint(43, 140))
        cascade = random_cascade(rng, [1], [mode], [filter_length], 1)
        check(
            backends, device, rng, shape, cascade, dtype, rng.choice([dense, with_a_nan, strided])
        )


OTHER_DTYPES = [torch.float64, torch.float16, torch.bfloat16, torch.complex64]


@pytest.mark.parametrize(
    ("filter_lengths", "dtype"),
    [
        *(((8,), dtype) for dtype in OTHER_DTYPES),
        more_variants((2, 2), torch.float64),
        more_variants((2, 2), torch.float16),
        ((2, 2), torch.bfloat16),
        ((2, 2), torch.complex64),
        ((4, 6), torch.float64),
        ((4, 6), torch.float16),
        more_variants((4, 6), torch.bfloat16),
        more_variants((4, 6), torch.complex64),
        *(thorough(*case) for case in itertools.product([(2,), (6, 2, 4)], OTHER_DTYPES)),
    ],
    ids=str,
)
def test_dtypes(backends_for, device, dtype, filter_lengths):
    backends, rng = backends_for(), random.Random(7)
    axes = range(1, 1 + len(filter_lengths))
    longest = {1: [9000], 2: [40, 400], 3: [10, 20, 40]}[len(axes)]
    for mode in MODES:
        shape = (2, *(rng.choice([each, rng.randint(2, each)]) for each in longest))
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, rng.randint(1, 2))
        check(backends, device, rng, shape, cascade, dtype)


@pytest.mark.parametrize(
    ("count", "dtype"),
    [
        *((count, torch.float32) for count in (1, 2, 3)),
        more_variants(1, torch.bfloat16),
        (2, torch.bfloat16),
        more_variants(3, torch.bfloat16),
    ],
    ids=str,
)
def test_two_taps_at_every_alignment(backends_for, device, dtype, count):
    backends, rng = backends_for(), random.Random(13)
    axes = range(1, 1 + count)
    for mode, width in itertools.product(MODES, [1, 7, 14, 20, 40, 101]):
        shape = (rng.choice([1, 40]), *(rng.randint(1, 6) for _ in axes[1:]), width)
        cascade = random_cascade(rng, axes, [mode] * count, [2] * count, 1)
        check(backends, device, rng, shape, cascade, dtype, rng.choice([dense, with_a_nan, offset]))


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.float64, torch.complex64], ids=str
)
def test_bands_of_rows_at_every_alignment(backends_for, device, dtype):
    def with_gaps(rng, shape, dtype, device):
        wider = (shape[0], shape[1] + rng.randint(0, 1), shape[2] + rng.randint(0, 4))
        return dense(rng, wider, dtype, device)[:, : shape[1], : shape[2]]

    backends, rng = backends_for(), random.Random(19)
    for mode, (rows, longest) in itertools.product(
        MODES, [(9, 9), (45, 150), (3, 900), (2, 12000)]
    ):
        shape = (rng.randint(1, 2), rng.randint(2, rows), rng.randint(longest // 2, longest))
        cascade = random_cascade(rng, [2], [mode], [8], rng.randint(1, 3))
        make = rng.choice([dense, with_a_nan, offset, with_gaps])
        check(backends, device, rng, shape, cascade, dtype, make)


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (strided, 1),
        (strided, 2),
        (strided, 3),
        more_variants(strided, 4),
        (channels_last, 2),
        *(more_variants(channels_last, count) for count in (1, 3, 4)),
    ],
)
def test_any_axes_and_strides(backends_for, device, count, make):
    backends, rng = backends_for(), random.Random(8)
    for mode, _ in itertools.product(MODES, range(2)):
        rank = rng.randint(count, 7) if make is strided else rng.randint(4, 5)
        axes = rng.sample(range(rank), count)
        shape = tuple(rng.randint(1, 7 if axis in axes else 3) for axis in range(rank))
        cascade = random_cascade(rng, axes, [mode] * count, [4] * count, rng.randint(1, 2))
        check(backends, device, rng, shape, cascade, make=make)


@pytest.mark.parametrize(
    "filter_lengths", [(102,), (130,), more_variants((42, 4)), more_variants((14, 4, 4)), (200, 2)]
)
def test_long_filters(backends_for, device, filter_lengths):
    backends, rng = backends_for(), random.Random(9)
    axes = range(len(filter_lengths))
    longest = {1: [9000], 2: [150, 12], 3: [40, 6, 6]}[len(axes)]
    for mode in MODES:
        shape = tuple(rng.randint(2, rng.choice([5, each])) for each in longest)
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, rng.randint(1, 2))
        check(backends, device, rng, shape, cascade, torch.float64)


@pytest.mark.parametrize("filter_lengths", [(8,), (4, 6), (6, 2, 4)])
def test_a_batch_beyond_the_grid_is_split(backends_for, device, filter_lengths):
    backends, rng = backends_for(TINY_GRID), random.Random(10)
    axes = range(2, 2 + len(filter_lengths))
    for sizes in {1: [(900,), (40000,)], 2: [(20, 90), (200, 9)], 3: [(3, 9, 50)]}[len(axes)]:
        cascade = random_cascade(rng, axes, [SMOOTH] * len(axes), filter_lengths, 2)
        check(
            backends, device, rng, (1, 2, *sizes) if max(sizes) > 999 else (5, 7, *sizes), cascade
        )


@pytest.mark.parametrize(
    "in_memory", [(True,), (True, True), more_variants((False, True)), (True, False, True)]
)
def test_tap_tensors(backends_for, device, in_memory):
    backends, rng = backends_for(), random.Random(11)
    axes = range(2, 2 + len(in_memory))
    for mode in MODES:
        shape = (3, 2, *(rng.randint(2, 19) for _ in axes))
        cascade = random_cascade(rng, axes, [mode] * len(axes), [4] * len(axes), 2)
        taps = tuple(
            () if flag else each for flag, each in zip(in_memory, cascade.taps, strict=True)
        )
        tensors = [
            dense(rng, (rng.choice([1, 3]), rng.choice([1, 2]), 2, 4), torch.float32, device)
            for _ in range(sum(in_memory))
        ]
        check(backends, device, rng, shape, cascade._replace(taps=taps), tap_tensors=tensors)


@pytest.mark.parametrize("gpu", [HOPPER, TINY_GRID])
@pytest.mark.parametrize(
    ("filter_length", "dtype"), [(4, torch.float32), (10, torch.complex128), (2, torch.bfloat16)]
)
def test_correlate(backends_for, device, gpu, filter_length, dtype):
    backends, rng = backends_for(gpu), random.Random(12)
    for mode, make in itertools.product(MODES, [dense, strided]):
        rank = rng.randint(1, 6)
        axis = rng.randrange(rank)
        shape = [rng.randint(1, 3) for _ in range(rank)]
        shape[axis] = rng.randint(2, 9000 if rank < 3 else 30)
        batch = [rng.choice([1, size]) for i, size in enumerate(shape) if i != axis]
        cascade = Cascade((axis,), (mode,), (filter_length,), ((),), 1)
        signal = make(rng, shape, dtype, device)
        bands = [make(rng, each, dtype, device) for each in band_shapes(shape, cascade)]
        taps_shape = (*batch, 2, filter_length)

        expected = reference.correlate(exact(signal), [*map(exact, bands)], cascade, taps_shape)
        for backend in backends:
            actual = native_calls.correlate(backend, signal, bands, cascade, taps_shape)
            assert actual.dtype == accumulation_dtype(dtype)
            assert_close([actual], [expected], actual.dtype, f"{shape}, {cascade}, {taps_shape}")


@pytest.mark.parametrize(
    ("shape", "filter_lengths", "levels", "launches"),
    [
        ((3, 1000), (8,), 5, 1),
        ((3, 1000, 5), (8,), 3, 1),
        ((3, 41, 52), (8, 8), 3, 3),
        ((3, 64, 72), (8, 8), 3, 2),
        ((2, 224, 224), (10, 10), 2, 1),
        ((3, 41, 52, 3), (4, 6), 1, 1),
        ((2, 13, 14, 15), (8, 8, 8), 2, 2),
    ],
)
def test_levels_and_axes_share_launches(
    backends_for, device, caplog, shape, filter_lengths, levels, launches
):
    if not isinstance(NATIVE[device], CudaBackend):
        pytest.skip("needs a GPU or --emulate")
    rng = random.Random(f"a plan that is not cached yet for {shape}")
    axes = range(1, 1 + len(filter_lengths))
    cascade = random_cascade(rng, axes, [REFLECT] * len(axes), filter_lengths, levels)
    with caplog.at_level(logging.DEBUG, "ptwt_fast"):
        check(backends_for(), device, rng, shape, cascade)
    assert 2 <= len(caplog.records) <= 2 * launches
