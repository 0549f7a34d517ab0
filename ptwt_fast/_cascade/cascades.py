"""The analysis that a function of coefficients runs, described before any chunk of it is."""

from typing import Any

from .._arguments.integers import Axes, checked_level
from .._arguments.modes import Modes
from .._arguments.wavelets import Wavelets
from . import description
from .cascade import Cascade
from .decimated import warn_too_deep


def cascade_of(
    wavelet: Wavelets,
    mode: Modes,
    axes: Axes | None,
    shape: description.Shape,
    level: Any,
    *,
    warn_if_deep: bool = True,
) -> Cascade:
    cascade, too_deep = description.describe(
        description.analysis, wavelet, mode, axes, shape, checked_level(level)
    )
    if too_deep and warn_if_deep:
        warn_too_deep(level, shape)
    return cascade
