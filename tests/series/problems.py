"""Generated calls whose results must not depend on how their data is divided."""

import numpy as np
import pytest
import torch

import ptwt_fast as pw

WAVELETS = "haar", "db2", "sym4", "coif2"


def seeds(values, quick):
    """The first ``quick`` of them always run."""
    later = [pytest.param(seed, marks=pytest.mark.thorough) for seed in values[quick:]]
    return pytest.mark.parametrize("seed", [*values[:quick], *later])


def generated(seed):
    """Integer data, its axis of time, and a function of it."""
    rng = np.random.default_rng(seed)

    def any_of(*options):
        return options[rng.integers(len(options))]

    batch = [int(size) for size in rng.integers(1, 5, rng.integers(3))]
    axis = int(rng.integers(len(batch) + 1))
    shape = (*batch[:axis], int(rng.integers(500, 1500)), *batch[axis:])
    data = rng.integers(-500, 500, shape).astype(np.int16)
    wavelet, mode, level = any_of(*WAVELETS), any_of(*pw.Modes.modes), any_of(1, 2, 3)
    each = rng.uniform(50, 300, batch)
    window, hop = any_of(96, 131), any_of(1, 7, 96, 200)
    kind, transform = any_of("soft", "garrote"), any_of("dwt", "packet", "modwt")
    continuous = {"wavelet": any_of("morl", "cmor1.5-1.0"), "method": any_of("conv", "exact")}
    continuous |= {"precision": any_of(None, 8), "output": any_of("coef", "power")}
    stationary = any_of({"causal": True}, {}, {"mode": mode}, {"mode": mode, "align": True})
    stationary["band_axis"] = any_of(None, 0, -1, 1)
    shrinkage = {"kind": kind, "transform": any_of("dwt", "modwt")}
    noise = {"method": any_of("VisuShrink", "Minimax"), "sigma": each}
    calls = [
        lambda x: pw.shrink(x, wavelet, [each] * level, mode, level, axis, **shrinkage),
        lambda x: pw.denoise(x, wavelet, mode, level, axis, **noise, **shrinkage),
        lambda x: pw.features(
            x, wavelet, mode, level, axis, window=window, hop=hop, transform=transform
        ),
        lambda x: pw.cwt(x, [1.5, 4.2], axis=axis, hop=hop + 1, **continuous),
        lambda x: pw.lowpass(x, wavelet, level, axis, mode=mode, transform=shrinkage["transform"]),
        lambda x: pw.modwt(x, "db3", level, axis, **stationary),
    ]
    return data, axis, calls[seed % len(calls)]


def bank_for_each(names):
    """A FilterBank that gives each signal its own wavelet."""
    filters = zip(*[pw.Wavelet(name).filter_bank for name in names], strict=True)
    return pw.FilterBank(*[torch.tensor(each, dtype=torch.float64) for each in filters])
