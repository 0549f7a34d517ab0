"""The loss, a learnable wavelet's filters, and the layers whose bands are channels."""

import ptwt_fast
from ptwt_fast.nn import _lattice

from ..support.subject import Subject

_LOSS = ptwt_fast.nn.WaveletLoss("db2", weights=[1, 2], p=2, reduction="none")
# These signs are no product over the axes, so the taps cannot hold them all.
_CHANNELS = {"bands": ("aa", "-da", "ad", "dd"), "layout": "band", "gain": 0.5}
_DOWN = ptwt_fast.nn.WaveletDown(**_CHANNELS)
_UP = ptwt_fast.nn.WaveletUp(**_CHANNELS)
_PYRAMID = ptwt_fast.nn.WaveletPyramid(ndim=1, level=2, mode="zero", bands=("-d", "a"))
_COLLAPSE = ptwt_fast.nn.WaveletCollapse(ndim=1, level=2, mode="zero", bands=("-d", "a"))


def _lattice_and_loss(signal, angles):
    low, high = ptwt_fast.dwt(signal, _lattice.filter_bank(angles))
    return [_LOSS(low, high)]


def _through_a_pyramid(signal):
    levels = _PYRAMID(signal)
    return [*levels, _COLLAPSE(levels, signal.shape[2:])]


SUBJECTS = [
    Subject(
        "lattice_and_loss",
        ["dwt_down", "band_loss"],
        _lattice_and_loss,
        lambda b, n: [(b, 2, n), (2, 2)],
        more_variants=True,
    ),
    Subject(
        "WaveletDown",
        ["wp_down"],
        lambda images: [_DOWN(images)],
        lambda b, n: [(b, 2, 3, n)],
        more_variants=True,
    ),
    Subject(
        "WaveletUp",
        ["wp_up"],
        lambda bands: [_UP(bands)],
        lambda b, n: [(b, 8, 2, n)],
        more_variants=True,
        thorough=True,
    ),
    Subject(
        "WaveletPyramid_and_collapse",
        ["wp_down", "dwt_up"],
        _through_a_pyramid,
        lambda b, n: [(b, 2, n)],
        more_variants=True,
        thorough=True,
    ),
]
