"""What is composed of the transforms and of torch's own operators."""

from torch.utils._pytree import tree_leaves

import ptwt_fast

from . import Subject


def _elementwise(signal, limits):
    """pad, and every rule of threshold."""
    padded = ptwt_fast.pad(signal, [(0, 0), (0, 0), (3, 2)], "smooth")
    low = limits.abs()[:, None] / 2
    return [
        ptwt_fast.threshold(padded, low) + ptwt_fast.threshold(padded, 0.5),
        ptwt_fast.threshold(padded, low, "garrote") + ptwt_fast.threshold(padded, 1, "hard", low),
        ptwt_fast.threshold_firm(padded, low, low + 1),
    ]


def _layouts(approximation, *details):
    coeffs = [approximation, details]
    nested, slices = ptwt_fast.coeffs_to_array(coeffs, axes=(1, 2))
    flat, *layout = ptwt_fast.ravel_coeffs(ptwt_fast.array_to_coeffs(nested, slices), (1, 2))
    return [nested, *tree_leaves(ptwt_fast.unravel_coeffs(flat, *layout))]


def _composed(signal):
    """The operators have subjects of their own, so these transforms are the cheapest."""
    result = ptwt_fast.fswavedecn(signal, "haar", "zero", 1, axes=-1)
    result.approx = result.approx * 2
    restored = ptwt_fast.fswaverecn(result, shape=signal.shape[2:])
    smooth, detail = ptwt_fast.mra(restored, "haar", 1, transform="dwt", mode="zero")
    band = ptwt_fast.downcoef("a", ptwt_fast.imra([smooth, 3 * detail]), "db2", "zero", axis=-1)
    return [ptwt_fast.upcoef("d", band, "db2", axis=-1)]


SUBJECTS = [
    Subject("pad_and_threshold", [], _elementwise, lambda b, n: [(b, 2, n), (2,)]),
    Subject("layouts", [], _layouts, lambda b, n: [(b, 2, n)] * 4),
    Subject("composed", ["dwt_down", "dwt_up"], _composed, lambda b, n: [(b, 2, n)]),
]
