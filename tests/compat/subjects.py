"""The boundary wavelets of ptwt_fast.compat.ptwt."""

from torch.utils._pytree import tree_leaves

from ptwt_fast.compat import ptwt

from ..support.subject import Subject

_EXEMPT = {"test_new_sizes": "each length has its own parity at each level, and its own signs"}


def _analysis(signal):
    return ptwt.MatrixWavedec("db2", 2, odd_coeff_padding_mode="reflect")(signal)


def _synthesis(approximation, *details):
    return tree_leaves(ptwt.MatrixWaverec2("db2", separable=False)((approximation, details)))


SUBJECTS = [
    Subject(
        "boundary_wavedec",
        ["dwt_down"],
        _analysis,
        lambda b, n: [(b, 2, n + 2)],
        _EXEMPT,
        more_variants=True,
    ),
    Subject(
        "boundary_waverec2",
        ["dwt_up"],
        _synthesis,
        lambda b, n: [(b, 2, n)] * 4,
        _EXEMPT,
        more_variants=True,
    ),
]
