"""features, shrink and denoise. Tracers see them as compositions of the decimated transform."""

import ptwt_fast

from . import Subject


def _features(signal):
    # Some tests pass constant rows. In this mode their details are more than rounding errors.
    stats = ("relative_energy", "std", "entropy", "rms")
    return [ptwt_fast.features(signal, "db2", "zero", 2, stats=stats, window=9, hop=2)]


def _shrink(signal, threshold):
    return [ptwt_fast.shrink(signal, "db2", [threshold.abs(), 0.5], "periodization", 2)]


def _denoise(signal):
    return [ptwt_fast.denoise(signal, "db2", "periodic", 1)]


SUBJECTS = [
    Subject("features", ["dwt_down"], _features, lambda b, n: [(b, 2, n)]),
    Subject("shrink", ["dwt_down", "dwt_up"], _shrink, lambda b, n: [(b, 2, n), (2,)]),
    Subject("denoise", ["dwt_down", "dwt_up"], _denoise, lambda b, n: [(b, 2, n)]),
]
