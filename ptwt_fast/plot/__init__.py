"""Pictures of coefficients. They need matplotlib, which ``import ptwt_fast`` does not.

Each function takes what a transform returns for one signal or image, as tensors on any device or
as arrays. It draws on ``ax``, or on a new figure, and returns the axes.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("ptwt_fast.plot needs matplotlib: pip install matplotlib") from error

from ._continuous import scalogram, time_frequency
from ._discrete import bands, mosaic, packets
from ._dual_tree import orientations

__all__ = ["bands", "mosaic", "orientations", "packets", "scalogram", "time_frequency"]
