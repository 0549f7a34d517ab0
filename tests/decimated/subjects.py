"""wavedec and its relatives."""

from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast._arguments.modes import SMOOTH
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._cascade.maps import DwtCorrelate
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.routing import chosen_backend

from ..support.subject import Subject

_MODES = ("periodization", "antireflect")


def _analysis(signal):
    return tree_leaves(ptwt_fast.wavedec2(signal, "db2", _MODES, level=2))


def _synthesis(approximation, *details):
    return [ptwt_fast.waverec2([approximation, details[:3], details[3:]], "db2", _MODES)]


def _band_shapes(batch, length):
    return [(batch, 2, 3, (length + 3) // 2)] * 4 + [(batch, 2, 5, length)] * 3


def _learnt_analysis(signal, low, high):
    return ptwt_fast.wavedec(signal, ptwt_fast.FilterBank(low, high, low, high), "smooth", 2)


def _learnt_synthesis(approximation, coarse, fine, low, high):
    bank = ptwt_fast.FilterBank(low, high, low, high)
    return [ptwt_fast.waverec([approximation, coarse, fine], bank)]


def _correlation(signal, low, high):
    step = Cascade((2,), (SMOOTH,), (4,), ((),), 1)
    return run(
        DwtCorrelate(step, signal.shape, chosen_backend(), (1, 2, 2, 4)), [signal], [low, high]
    )


def _layouts(approximation, *details):
    coeffs = [approximation, details]
    nested, slices = ptwt_fast.coeffs_to_array(coeffs, axes=(1, 2))
    flat, *layout = ptwt_fast.ravel_coeffs(ptwt_fast.array_to_coeffs(nested, slices), (1, 2))
    return [nested, *tree_leaves(ptwt_fast.unravel_coeffs(flat, *layout))]


def _side_by_side(approximation, detail):
    return [ptwt_fast.coeffs_to_array([approximation, detail], axes=2)[0]]


def _composed(signal):
    """The operators have subjects of their own, so these transforms are the cheapest."""
    result = ptwt_fast.fswavedecn(signal, "haar", "zero", 1, axes=-1)
    result.approx = result.approx * 2
    restored = ptwt_fast.fswaverecn(result, shape=signal.shape[2:])
    smooth, detail = ptwt_fast.mra(restored, "haar", 1, transform="dwt", mode="zero")
    band = ptwt_fast.downcoef("a", ptwt_fast.imra([smooth, 3 * detail]), "db2", "zero", axis=-1)
    return [ptwt_fast.upcoef("d", band, "db2", axis=-1)]


def _operator(shape):
    return ptwt_fast.WaveletOperator(shape, "bior1.3", "reflect", 1, 1)


def _inverse_adjoint(signal):
    return [_operator(signal.shape[1:]).inverse_adjoint(signal)]


def _adjoint(coeffs):
    return [_operator((2, 9)).adjoint(coeffs)]


SUBJECTS = [
    Subject("wavedec2", ["dwt_down"], _analysis, lambda b, n: [(b, 2, 9, n)], basic=True),
    Subject("waverec2", ["dwt_up"], _synthesis, _band_shapes, basic=True),
    Subject(
        "learnt_wavedec", ["dwt_down"], _learnt_analysis, lambda b, n: [(b, 2, n), (2, 4), (4,)]
    ),
    Subject(
        "learnt_waverec",
        ["dwt_up"],
        _learnt_synthesis,
        lambda b, n: [(b, 2, (n + 3) // 2)] * 2 + [(b, 2, n), (2, 4), (4,)],
    ),
    Subject(
        "correlate",
        ["dwt_correlate"],
        _correlation,
        lambda b, n: [(b, 2, n)] + [(b, 2, (n + 3) // 2)] * 2,
        basic=True,
    ),
    Subject("layouts", ["join_pieces"], _layouts, lambda b, n: [(b, 2, n)] * 4),
    Subject(
        "side_by_side", ["join_pieces"], _side_by_side, lambda b, n: [(b, 2, n)] * 2, basic=True
    ),
    Subject(
        "composed",
        ["dwt_down", "dwt_up", "placed_down", "placed_up"],
        _composed,
        lambda b, n: [(b, 2, n)],
        more_variants=True,
    ),
    Subject(
        "inverse_adjoint",
        ["placed_down"],
        _inverse_adjoint,
        lambda b, n: [(b, 2, n)],
        basic=True,
        more_variants=True,
    ),
    Subject(
        "adjoint",
        ["placed_up"],
        _adjoint,
        lambda b, n: [(b, n, 28)],
        basic=True,
        more_variants=True,
    ),
]
