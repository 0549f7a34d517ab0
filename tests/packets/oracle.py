"""The stacked packets, as PyWavelets' tree gives them."""

import itertools

import numpy as np
import pywt

from ..support.oracle import widened


def paths(axis_count, level, order):
    """In the order of the band axis, and in the spelling of WaveletPacketND."""
    if order == "natural":
        return ["".join(path) for path in itertools.product("ad", repeat=axis_count * level)]
    line = pywt.WaveletPacket(np.zeros(2), "haar", maxlevel=level).get_level(level, "freq")
    grid = itertools.product([node.path for node in line], repeat=axis_count)
    return ["".join(map("".join, zip(*per_axis, strict=True))) for per_axis in grid]


def stacked_packets(data, wavelet, mode, level, axes, order="natural", band_axis=None):
    tree = pywt.WaveletPacketND(widened(data), "haar", mode, level, axes)
    tree.wavelet = wavelet
    band_axis = min(axis % data.ndim for axis in axes) if band_axis is None else band_axis
    return np.stack([tree[path].data for path in paths(len(axes), level, order)], band_axis)
