"""threshold, shrink and denoise. Tracers see torch's operators, and the decimated transform's."""

import ptwt_fast

from ..support.subject import Subject


def _elementwise(signal, limits):
    """pad, and every rule of threshold."""
    padded = ptwt_fast.pad(signal, [(0, 0), (0, 0), (3, 2)], "smooth")
    low = limits.abs()[:, None] / 2
    return [
        ptwt_fast.threshold(padded, low) + ptwt_fast.threshold(padded, 0.5),
        ptwt_fast.threshold(padded, low, "garrote") + ptwt_fast.threshold(padded, 1, "hard", low),
        ptwt_fast.threshold_firm(padded, low, low + 1),
    ]


def _shrink(signal, threshold):
    return [ptwt_fast.shrink(signal, "db2", [threshold.abs(), 0.5], "periodization", 2)]


def _denoise(signal):
    return [ptwt_fast.denoise(signal, "db2", "periodic", 1)]


SUBJECTS = [
    Subject("pad_and_threshold", [], _elementwise, lambda b, n: [(b, 2, n), (2,)]),
    Subject("shrink", ["dwt_down", "dwt_up"], _shrink, lambda b, n: [(b, 2, n), (2,)]),
    Subject("denoise", ["dwt_down", "dwt_up"], _denoise, lambda b, n: [(b, 2, n)]),
]
