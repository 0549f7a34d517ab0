"""WaveletOperator's transposes."""

import ptwt_fast

from . import Subject


def _transposes(signal):
    operator = ptwt_fast.WaveletOperator(
        signal.shape[1:], "bior1.3", ("periodization", "reflect"), 1, (1, 2)
    )
    coeffs = operator.inverse_adjoint(signal)
    return [coeffs, operator.adjoint(coeffs)]


SUBJECTS = [
    Subject(
        "operator_transposes", ["dwt_down", "dwt_up"], _transposes, lambda b, n: [(b, 2, 9, n)]
    ),
]
