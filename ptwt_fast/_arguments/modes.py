"""Boundary modes: PyWavelets' names and codes."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Final, TypeAlias

from .warn import warn

Mode: TypeAlias = str | int
Modes: TypeAlias = Mode | Sequence[Mode]

# These are PyWavelets' integer codes. csrc/common/boundary.h has the same list.
ZERO: Final = 0
SYMMETRIC: Final = 1
CONSTANT: Final = 2
SMOOTH: Final = 3
PERIODIC: Final = 4
PERIODIZATION: Final = 5
REFLECT: Final = 6
ANTISYMMETRIC: Final = 7
ANTIREFLECT: Final = 8
# This periodization completes an odd signal with a zero instead of its last sample. Its transpose
# is PyWavelets' periodized synthesis, cropped to the odd length.
PERIODIZATION_ZERO: Final = 9

CODES: Final = {
    "zero": ZERO,
    "constant": CONSTANT,
    "symmetric": SYMMETRIC,
    "periodic": PERIODIC,
    "smooth": SMOOTH,
    "periodization": PERIODIZATION,
    "reflect": REFLECT,
    "antisymmetric": ANTISYMMETRIC,
    "antireflect": ANTIREFLECT,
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
            # These are PyWavelets' words, by which callers filter the warning.
            warn(
                f"{mode} has been renamed to {_ALIASES[mode]} and will be unavailable in a future "
                "version of pywt.",
                DeprecationWarning,
            )
            return CODES[_ALIASES[mode]]
        raise ValueError(f"mode must be one of {', '.join(CODES)}; got {mode!r}")
    if not isinstance(mode, (int, Integral)):
        raise TypeError(f"mode must be a name or a constant of Modes, got {mode!r}")
    if not ZERO <= int(mode) <= ANTIREFLECT:
        raise ValueError(f"mode must be a name or a constant of Modes (0 to 8), got {mode}")
    return int(mode)


def is_periodized(mode: int) -> bool:
    return mode in (PERIODIZATION, PERIODIZATION_ZERO)


def synthesis_mode(mode: int) -> int:
    """The mode of the up map that inverts an analysis in ``mode``."""
    return PERIODIZATION_ZERO if mode == PERIODIZATION else ZERO
