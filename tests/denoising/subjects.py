"""threshold, shrink, denoise and the loss."""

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


def _sigma(signal):
    return [ptwt_fast.estimate_sigma(signal, "db2", "periodic")]


def _denoise(signal):
    return [ptwt_fast.denoise(signal, "db2", "periodic", 1)]


def _false_discoveries(signal):
    # The default kind is "hard", whose thresholds have no gradient.
    options = {"mode": "periodic", "level": 1, "method": "FDR"}
    return [
        ptwt_fast.denoise(signal, "db2", sigma=0.3, **options),
        ptwt_fast.denoise(signal, "db2", kind="soft", noise="level", **options),
    ]


_LOSS = ptwt_fast.nn.WaveletLoss(
    "db2", weights=[1, 2], loss="charbonnier", delta=0.5, reduction="none"
)


def _loss(signal):
    return [_LOSS(signal, signal.cos())]


SUBJECTS = [
    Subject("pad_and_threshold", [], _elementwise, lambda b, n: [(b, 2, n), (2,)]),
    Subject("shrink", ["shrink"], _shrink, lambda b, n: [(b, 2, n), (2,)], basic=True),
    Subject(
        "sigma", ["noise_sigma"], _sigma, lambda b, n: [(b, 2, n)], basic=True, more_variants=True
    ),
    Subject("denoise", ["shrink"], _denoise, lambda b, n: [(b, 2, n)]),
    Subject(
        "fdr",
        ["dwt_down", "dwt_up", "noise_sigma"],
        _false_discoveries,
        lambda b, n: [(b, 2, n)],
        thorough=True,
    ),
    Subject("loss", ["band_loss"], _loss, lambda b, n: [(b, 2, n)], basic=True, more_variants=True),
]
