"""The largest cascade that a call may ask for."""

from typing import Final

MAX_AXES: Final = 16
MAX_LEVELS: Final = 64
MAX_STATIONARY_LEVELS: Final = 48  # counted from level 0; a filter's reach then fits 64 bits
MAX_TAPS: Final = 4096
