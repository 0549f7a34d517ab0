"""WaveletOperator's transposes, the loss, and a learnable wavelet's filters."""

import ptwt_fast
from ptwt_fast.nn import _lattice

from . import Subject


def _transposes(signal):
    operator = ptwt_fast.WaveletOperator(
        signal.shape[1:], "bior1.3", ("periodization", "reflect"), 1, (1, 2)
    )
    coeffs = operator.inverse_adjoint(signal)
    return [coeffs, operator.adjoint(coeffs)]


_LOSS = ptwt_fast.nn.WaveletLoss("db2", weights=[1, 2], p=2, reduction="none")


def _lattice_and_loss(signal, angles):
    low, high = ptwt_fast.dwt(signal, _lattice.filter_bank(angles))
    return [_LOSS(low, high)]


SUBJECTS = [
    Subject("lattice_and_loss", ["dwt_down"], _lattice_and_loss, lambda b, n: [(b, 2, n), (2, 2)]),
    Subject(
        "operator_transposes", ["dwt_down", "dwt_up"], _transposes, lambda b, n: [(b, 2, 9, n)]
    ),
]
