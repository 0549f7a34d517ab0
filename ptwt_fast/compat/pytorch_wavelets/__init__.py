"""The modules of pytorch_wavelets 1.3: ``from ptwt_fast.compat import pytorch_wavelets``."""

from typing import Final

from ..._ops.leaves import make_leaves as _make_leaves
from .dtcwt.transform2d import DTCWTForward, DTCWTInverse
from .dwt.transform1d import DWT1DForward, DWT1DInverse
from .dwt.transform2d import DWTForward, DWTInverse
from .scatternet import ScatLayer, ScatLayerj2

# The release whose API this is.
__version__: Final = "1.3.0"

DWT = DWT2D = DWTForward
IDWT = IDWT2D = DWTInverse
DWT1D = DWT1DForward
IDWT1D = DWT1DInverse
DTCWT = DTCWTForward
IDTCWT = DTCWTInverse

__all__ = [
    "DTCWT",
    "DWT",
    "DWT1D",
    "DWT2D",
    "IDTCWT",
    "IDWT",
    "IDWT1D",
    "IDWT2D",
    "DTCWTForward",
    "DTCWTInverse",
    "DWT1DForward",
    "DWT1DInverse",
    "DWTForward",
    "DWTInverse",
    "ScatLayer",
    "ScatLayerj2",
]

_make_leaves(__name__)
