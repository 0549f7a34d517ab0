"""Bands in one array and back, and their shapes."""

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast

from ..support.oracle import MODES, assert_close, pywavelets, widened

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


@st.composite
def transforms(draw):
    """The name and the arguments of a multilevel transform, with a shape in place of the data."""
    name = draw(st.sampled_from(["wavedecn", "wavedec2", "wavedec"]))
    ranks = {"wavedec": (1, 1), "wavedec2": (2, 3), "wavedecn": (1, 4)}[name]
    shape = tuple(draw(st.lists(st.integers(2, 9), min_size=ranks[0], max_size=ranks[1])))
    count = draw(st.integers(1, min(len(shape), 3))) if name == "wavedecn" else ranks[0]
    axes = tuple(draw(st.permutations(range(-len(shape), 0)))[:count])
    wavelet, mode = draw(st.sampled_from(["db2", "bior2.2"])), draw(st.sampled_from(MODES[:6]))
    return name, shape, wavelet, mode, draw(st.sampled_from([2, 1, 3, 0])), axes


@pytest.mark.parametrize("as_tensors", [False, True])
@given(transform=transforms())
def test_both_layouts_equal_pywavelets_and_invert(device, as_tensors, transform):
    name, shape, *arguments, axes = transform
    data = widened(torch.randn(shape))
    given = pywavelets(name, data, *arguments, axes[0] if name == "wavedec" else axes)
    coeffs = tree_map(lambda x: torch.tensor(x, device=device), given) if as_tensors else given
    for pack, unpack, options in [
        ("ravel_coeffs", ptwt_fast.unravel_coeffs, {}),
        ("coeffs_to_array", ptwt_fast.array_to_coeffs, {"padding": np.nan}),
    ]:
        array, *layout = getattr(ptwt_fast, pack)(coeffs, axes=axes, **options)
        wanted, *wanted_layout = getattr(pywt, pack)(given, axes=axes, **options)
        assert type(array) is type(coeffs[0])
        np.testing.assert_array_equal(widened(array), wanted, strict=True)
        assert layout == wanted_layout
        assert_close(unpack(array, *layout, name), given)

    shapes = ptwt_fast.wavedecn_shapes(shape, *arguments, axes)
    assert shapes == pywavelets("wavedecn_shapes", shape, *arguments, axes)
    size = sum(band.size for band in tree_leaves(given))
    assert ptwt_fast.wavedecn_size(shapes) == size
    assert name != "wavedecn" or ptwt_fast.wavedecn_size(coeffs) == size


def test_the_default_level_of_shapes_is_that_of_the_transform():
    wavelets = ("haar", "db4")
    shapes = tree_map(np.shape, ptwt_fast.wavedecn(np.ones((8, 64)), wavelets))
    assert ptwt_fast.wavedecn_shapes((8, 64), wavelets) == shapes


def test_a_batch_of_rows_needs_only_its_axis(device):
    coeffs = ptwt_fast.wavedec(torch.randn(3, 20, device=device), "db2")
    array, slices = ptwt_fast.coeffs_to_array(coeffs, axes=-1)
    assert_close(array, torch.cat(coeffs, -1))
    assert_close(ptwt_fast.array_to_coeffs(array, slices, "wavedec"), coeffs)


def test_a_missing_key_is_a_gap(device):
    coeffs = ptwt_fast.wavedecn(torch.randn(8, 8, device=device), "haar", level=2)
    del coeffs[1]["ad"]
    array, _ = ptwt_fast.coeffs_to_array(coeffs, 7)
    assert_close(array, pywavelets("coeffs_to_array", coeffs, 7)[0])


def test_arrays_give_views_and_tensors_give_copies():
    for data, is_view in (np.ones((4, 4)), True), (torch.ones(4, 4), False):
        coeffs = ptwt_fast.wavedecn(data, "haar")
        for unpack, packed in [
            (ptwt_fast.unravel_coeffs, ptwt_fast.ravel_coeffs(coeffs)),
            (ptwt_fast.array_to_coeffs, ptwt_fast.coeffs_to_array(coeffs)),
        ]:
            unpack(*packed)[1]["dd"][...] = 9
            assert bool((packed[0] == 9).any()) == is_view


@pytest.mark.parametrize("pack", [ptwt_fast.ravel_coeffs, ptwt_fast.coeffs_to_array])
def test_dtypes_are_kept_unless_values_would_be_lost(pack):
    for first, second, result in ("i2", "i2", "i2"), ("f4", "f8", "f4"), ("f4", "c8", "c8"):
        assert pack([np.ones(2, first), np.ones(2, second)])[0].dtype == result
    assert pack([torch.ones(2).short()] * 2)[0].dtype == torch.int16
    assert pack([torch.ones(2), torch.ones(2).double()])[0].dtype == torch.float64


def test_bad_arguments():
    band = torch.ones(2, 2)
    coeffs = [band, (band, band, band)]
    flat, slices, shapes = ptwt_fast.ravel_coeffs(coeffs)
    nested, places = ptwt_fast.coeffs_to_array(coeffs)
    for words, function, *arguments in [
        ("must be arrays, got NoneType", ptwt_fast.ravel_coeffs, [band, (band, None, band)]),
        ("axes must name the 1 transformed", ptwt_fast.ravel_coeffs, [band, band]),
        ("keys in coeffs", ptwt_fast.ravel_coeffs, [band, {"ax": band}]),
        ("on one device", ptwt_fast.ravel_coeffs, [band, {"dd": band.to("meta")}]),
        ("does not fit", ptwt_fast.coeffs_to_array, [band, {"ad": torch.ones(3, 3)}]),
        ("does not fit", ptwt_fast.coeffs_to_array, [band, torch.ones(1, 2)], 0, [1]),
        ("padding must be a number", ptwt_fast.coeffs_to_array, [band, {"dd": band}], None),
        ("arr must have a band", ptwt_fast.array_to_coeffs, nested[:3], places),
        ("arr must have a band", ptwt_fast.unravel_coeffs, flat[:-1], slices, shapes),
        ("needs the bands", ptwt_fast.unravel_coeffs, flat, slices, shapes, "wavedec"),
        ("each entry of shape", ptwt_fast.wavedecn_shapes, (-4, 4), "haar"),
    ]:
        with pytest.raises(ValueError, match=words):
            function(*arguments)
