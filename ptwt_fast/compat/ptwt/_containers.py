"""ptwt's containers of bands, to and from the flat list."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from ..._cascade import containers
from .constants import WaveletCoeff2d, WaveletCoeffNd, WaveletDetailTuple2d


def from_list(coeffs: Any) -> list[Any]:
    # ptwt takes whatever it can index, such as the bands of swt in one tensor.
    if isinstance(coeffs, nn.ParameterList) or (isinstance(coeffs, Tensor) and coeffs.ndim > 1):
        coeffs = list(coeffs)
    containers.check_levels(coeffs)
    return list(coeffs)


def to_triples(bands: Sequence[Tensor], *, cv_first: bool = False) -> WaveletCoeff2d:
    """Each level as (cH, cV, cD), or as (cV, cH, cD), which is the order of the flat list."""
    levels = [bands[i : i + 3] for i in range(1, len(bands), 3)]
    triples = [level if cv_first else containers.to_triple(level) for level in levels]
    return (bands[0], *[WaveletDetailTuple2d(*triple) for triple in triples])


def from_triples(coeffs: Any, *, cv_first: bool = False) -> list[Any]:
    containers.check_levels(coeffs)
    bands = [coeffs[0]]
    for level in coeffs[1:]:
        # This checks the level, and exchanges its first two bands.
        exchanged = containers.from_triple(level)
        bands += [exchanged[1], exchanged[0], exchanged[2]] if cv_first else exchanged
    return bands


def to_dicts(bands: Sequence[Tensor], axis_count: int, *, sort: bool) -> WaveletCoeffNd:
    """Unless the keys are sorted, their first letter changes fastest: da, ad, dd."""
    keys = containers.band_keys(axis_count)[1:]
    order = keys if sort else [key[::-1] for key in keys]
    starts = range(1, len(bands), len(keys))
    return (bands[0], *[{key: bands[i + keys.index(key)] for key in order} for i in starts])


def from_dicts(coeffs: Any, axis_count: int) -> list[Any]:
    containers.check_levels(coeffs)
    return containers.from_dicts(coeffs, axis_count)
