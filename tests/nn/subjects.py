"""The loss, and a learnable wavelet's filters."""

import ptwt_fast
from ptwt_fast.nn import _lattice

from ..support.subject import Subject

_LOSS = ptwt_fast.nn.WaveletLoss("db2", weights=[1, 2], p=2, reduction="none")


def _lattice_and_loss(signal, angles):
    low, high = ptwt_fast.dwt(signal, _lattice.filter_bank(angles))
    return [_LOSS(low, high)]


SUBJECTS = [
    Subject(
        "lattice_and_loss",
        ["dwt_down", "band_loss"],
        _lattice_and_loss,
        lambda b, n: [(b, 2, n), (2, 2)],
        more_variants=True,
    ),
]
