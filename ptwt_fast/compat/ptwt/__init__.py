"""The API of ptwt 1.0.1 on the kernels of ptwt_fast: ``from ptwt_fast.compat import ptwt``."""

from ..._ops.leaves import make_leaves as _make_leaves
from . import sparse_math, version, wavelets_learnable
from .constants import (
    Wavelet,
    WaveletCoeff2d,
    WaveletCoeff2dSeparable,
    WaveletCoeffNd,
    WaveletDetailDict,
    WaveletDetailTuple2d,
    WaveletTensorTuple,
)
from .continuous_transform import cwt
from .conv_transform import wavedec, waverec
from .conv_transform_2 import wavedec2, waverec2
from .conv_transform_3 import wavedec3, waverec3
from .matmul_transform import MatrixWavedec, MatrixWaverec
from .matmul_transform_2 import MatrixWavedec2, MatrixWaverec2
from .matmul_transform_3 import MatrixWavedec3, MatrixWaverec3
from .packets import WaveletPacket, WaveletPacket2D
from .separable_conv_transform import fswavedec2, fswavedec3, fswaverec2, fswaverec3
from .stationary_transform import iswt, swt

__all__ = [
    "MatrixWavedec",
    "MatrixWavedec2",
    "MatrixWavedec3",
    "MatrixWaverec",
    "MatrixWaverec2",
    "MatrixWaverec3",
    "Wavelet",
    "WaveletCoeff2d",
    "WaveletCoeff2dSeparable",
    "WaveletCoeffNd",
    "WaveletDetailDict",
    "WaveletDetailTuple2d",
    "WaveletPacket",
    "WaveletPacket2D",
    "WaveletTensorTuple",
    "cwt",
    "fswavedec2",
    "fswavedec3",
    "fswaverec2",
    "fswaverec3",
    "iswt",
    "sparse_math",
    "swt",
    "version",
    "wavedec",
    "wavedec2",
    "wavedec3",
    "wavelets_learnable",
    "waverec",
    "waverec2",
    "waverec3",
]

_make_leaves(__name__)
