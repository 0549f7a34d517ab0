"""wpdec and wprec."""

import itertools

import pytest
import torch

import ptwt_fast

from ..oracle import MODES, assert_close, magnitude
from .oracle import stacked_packets

ORDERS = ["natural", "freq"]


@pytest.mark.parametrize(
    ("shape", "axes", "wavelet", "level"),
    [((3, 37), (-1,), "db3", 3), ((2, 9, 3, 10), (3, 1), ("db2", "haar"), 2)],
)
def test_bands_equal_those_of_pywavelets_and_invert(device, shape, axes, wavelet, level):
    signal = torch.randn(shape, dtype=torch.float64, device=device)
    places = itertools.cycle([None, *range(-1, len(shape))])
    for (mode, order), band_axis in zip(itertools.product(MODES, ORDERS), places, strict=False):
        options = {"order": order, "band_axis": band_axis}
        bands = ptwt_fast.wpdec(signal, wavelet, mode, level, axes, **options)
        assert bands.is_contiguous()
        assert_close(bands, stacked_packets(signal, wavelet, mode, level, axes, **options))
        sizes = [shape[axis] for axis in axes]
        restored = ptwt_fast.wprec(bands, wavelet, mode, axes, shape=sizes, **options)
        assert_close(restored, signal, scale=magnitude(bands))
