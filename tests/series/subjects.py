"""Cycle spinning, with thresholds for single coefficients and with those of SURE."""

import ptwt_fast

from ..support.subject import Subject


def _spinning(signal, thresholds):
    options = {"mode": "periodic", "level": 1, "transform": "modwt"}
    shrunk = ptwt_fast.shrink(signal, "db2", thresholds.abs() / 2, **options)
    return [ptwt_fast.denoise(shrunk, "db2", method="SURE", sigma=0.3, **options)]


SUBJECTS = [
    Subject(
        "spinning",
        ["swt_down", "swt_up"],
        _spinning,
        lambda b, n: [(b, 2, n), (b, 1, n)],
        more_variants=True,
    )
]
