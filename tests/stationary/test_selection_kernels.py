"""The kernels of selections and extensions against the float64 reference."""

import random

import pytest
import torch

from ptwt_fast._arguments import modes
from ptwt_fast._arguments.modes import PERIODIZATION, ZERO
from ptwt_fast._transforms.stationary.extension import WRAPPING, ExtensionMap, Margins
from ptwt_fast._transforms.stationary.maps import SelectionMap
from ptwt_fast._transforms.stationary.selection import ALL, LOWEST, TRIMMED, Selection, band_count

from .. import emulation
from ..support.kernel_checks import assert_close, channels_last, dense, exact, strided, with_a_nan
from .test_kernels import stationary

LAYOUTS = dense, dense, strided, with_a_nan


def check_both_ways(backends, device, rng, map_, dtype=torch.float32, make=None, taps=()):
    for each in map_, map_.data_gradient([], [])[0]:
        layout = make or rng.choice(LAYOUTS)
        data = [layout(rng, shape, dtype, device) for shape in each.data_shapes()]
        expected = each.reference([exact(t) for t in data], [exact(t) for t in taps])
        for backend in backends:
            found = each.native(backend, data, taps)(data, taps)
            assert [t.stride() for t in found] == [t.stride() for t in each.empty_results(data)]
            assert_close(found, expected, dtype, repr(each))


def selection_map(rng, shape, cascade, kept, unit=1):
    """Any selection of that kind. Its crops are multiples of ``unit``."""
    selection = Selection(kept, band_axis=rng.choice([-1, rng.randint(0, len(shape))]))
    if kept != ALL and ZERO not in cascade.modes and rng.random() < 0.8:
        dropped = tuple(rng.randrange(0, min(shape[axis], 40), unit) for axis in cascade.axes)
        firsts = [
            tuple(rng.randrange(-60, 60, unit) for _ in cascade.axes)
            for _ in range(band_count(cascade, kept))
        ]
        selection = selection._replace(dropped=dropped, firsts=tuple(firsts))
    return SelectionMap(True, cascade, selection, shape, "native")


# The bands of a product have a filter of odd length.
KINDS = pytest.mark.parametrize(
    ("kept", "taps"), [(ALL, 6), (TRIMMED, 6), (TRIMMED, 3), (LOWEST, 3)]
)


@KINDS
def test_short_rows_and_lanes(backends_for, device, kept, taps):
    backends, rng = backends_for(), random.Random(kept + taps)
    for length in [1, 2, 3, 4, 7, 12, 32, 33, 64, 100]:
        shape = (rng.choice([1, 3]), length, *rng.choice([(), (), (3,), (4,), (20,)]))
        cascade = stationary(rng, [1], [taps], rng.randint(1, 4))
        map_ = selection_map(rng, shape, cascade, kept, rng.choice([1, 4]))
        check_both_ways(backends, device, rng, map_, rng.choice([torch.float32, torch.complex64]))


@KINDS
def test_rows_in_segments_and_in_several_steps(backends_for, device, kept, taps):
    backends, rng = backends_for(emulation.SMALL), random.Random(kept + taps)
    for length, levels, unit in (5404, 3, 4), (6001, 11, 1), (33000 if taps == 3 else 64, 2, 1):
        cascade = stationary(rng, [0], [taps], levels, [PERIODIZATION], [0])
        check_both_ways(backends, device, rng, selection_map(rng, (length,), cascade, kept, unit))


@pytest.mark.parametrize("kept", [ALL, TRIMMED])
def test_planes_and_what_their_kernels_decline(backends_for, device, kept):
    backends, rng = backends_for(), random.Random(kept)
    for shape, levels in ((2, 19, 12), 3), ((1, 37, 270), 2), ((3, 5, 7), 1), ((1, 4, 9), 3):
        cascade = stationary(rng, rng.sample([1, 2], 2), [6, 6], levels, [PERIODIZATION], [0])
        check_both_ways(backends, device, rng, selection_map(rng, shape, cascade, kept))
    cascade = stationary(rng, [2, 3], [6, 6], 2, [PERIODIZATION], [0])
    map_ = selection_map(rng, (1, 3, 9, 10), cascade, kept)
    map_.selection = map_.selection._replace(band_axis=-1)
    check_both_ways(backends, device, rng, map_, make=channels_last)
    cascade = stationary(rng, [2, 0, 1], [6] * 3, 2, [PERIODIZATION], [0])
    check_both_ways(backends, device, rng, selection_map(rng, (4, 5, 3), cascade, kept))


@pytest.mark.more_variants
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_other_dtypes_long_filters_and_tap_tensors(backends_for, device, dtype):
    backends, rng = backends_for(), random.Random(3)
    for kept, taps in (
        (ALL, [2]),
        (TRIMMED, [15]),
        (LOWEST, [7]),
        (LOWEST, [131]),
        (TRIMMED, [3, 7]),
    ):
        cascade = stationary(rng, [1, 2][-len(taps) :], taps, 2, [PERIODIZATION], [0])
        check_both_ways(
            backends, device, rng, selection_map(rng, (2, 9, 64), cascade, kept, 4), dtype
        )
    for kept in ALL, TRIMMED:
        cascade = stationary(rng, [2], [2], 3, [PERIODIZATION], [0])._replace(taps=((),))
        taps = dense(rng, (1, 3, 2, 2), torch.promote_types(dtype, torch.float32), device)
        map_ = selection_map(rng, (2, 3, 20), cascade, kept)
        check_both_ways(backends, device, rng, map_, dtype, taps=[taps])


@pytest.mark.parametrize(
    "dtype",
    [
        torch.float32,
        pytest.param(torch.float16, marks=pytest.mark.more_variants),
        pytest.param(torch.complex128, marks=pytest.mark.more_variants),
    ],
    ids=str,
)
def test_extensions(backends_for, device, dtype):
    backends, rng = backends_for()[:1], random.Random(4)
    for mode in sorted(set(modes.CODES.values()) - set(WRAPPING)):
        shortest = 1 + (mode in (modes.REFLECT, modes.ANTIREFLECT))
        for length in shortest, 2, 3, 8, 30, 2100:
            shape = (rng.choice([1, 3]), length, *rng.choice([(), (), (3,), (4,), (8,)]))
            unit = rng.choice([1, 4])
            margins = Margins(1, mode, rng.randrange(0, 24, unit), rng.randrange(0, 24, unit))
            map_ = ExtensionMap(True, margins, shape, "native")
            check_both_ways(backends, device, rng, map_, dtype)
