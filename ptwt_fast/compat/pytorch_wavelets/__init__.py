"""The DWT modules of pytorch_wavelets 1.3: ``from ptwt_fast.compat import pytorch_wavelets``."""

from typing import Final

from .dwt.transform1d import DWT1DForward, DWT1DInverse
from .dwt.transform2d import DWTForward, DWTInverse

# The release whose API this is.
__version__: Final = "1.3.0"

DWT = DWT2D = DWTForward
IDWT = IDWT2D = DWTInverse
DWT1D = DWT1DForward
IDWT1D = DWT1DInverse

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


class _DualTree:
    """Can be imported, as many files do without using it, but not constructed."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise NotImplementedError(
            "ptwt_fast has no dual-tree complex wavelet transform, nor the scattering layers that "
            "are built on it: import DTCWTForward, DTCWTInverse and ScatLayer from pytorch_wavelets"
        )


DTCWT = DTCWTForward = IDTCWT = DTCWTInverse = ScatLayer = ScatLayerj2 = _DualTree
