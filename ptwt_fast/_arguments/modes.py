"""Boundary modes: PyWavelets' names and codes."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Final, TypeAlias

from .._cascade import cascade
from .warn import warn

Mode: TypeAlias = str | int
Modes: TypeAlias = Mode | Sequence[Mode]

CODES: Final = {
    "zero": cascade.ZERO,
    "constant": cascade.CONSTANT,
    "symmetric": cascade.SYMMETRIC,
    "periodic": cascade.PERIODIC,
    "smooth": cascade.SMOOTH,
    "periodization": cascade.PERIODIZATION,
    "reflect": cascade.REFLECT,
    "antisymmetric": cascade.ANTISYMMETRIC,
    "antireflect": cascade.ANTIREFLECT,
}
_ALIASES: Final = {
    "zpd": "zero",
    "cpd": "constant",
    "sym": "symmetric",
    "ppd": "periodic",
    "sp1": "smooth",
    "per": "periodization",
}


def mode_code(mode: Any) -> int:
    if isinstance(mode, str):
        if mode in CODES:
            return CODES[mode]
        if mode in _ALIASES:
            # PyWavelets' words, by which callers filter the warning.
            warn(
                f"{mode} has been renamed to {_ALIASES[mode]} and will be unavailable in a future "
                "version of pywt.",
                DeprecationWarning,
            )
            return CODES[_ALIASES[mode]]
        raise ValueError(f"mode must be one of {', '.join(CODES)}; got {mode!r}")
    if not isinstance(mode, (int, Integral)):
        raise TypeError(f"mode must be a name or a constant of Modes, got {mode!r}")
    if not cascade.ZERO <= int(mode) <= cascade.ANTIREFLECT:
        raise ValueError(f"mode must be a name or a constant of Modes (0 to 8), got {mode}")
    return int(mode)


def synthesis_mode(mode: int) -> int:
    """The mode of the up map that inverts an analysis in ``mode``."""
    return cascade.PERIODIZATION_ZERO if mode == cascade.PERIODIZATION else cascade.ZERO
