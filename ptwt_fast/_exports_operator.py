# Not in __all__: a star import of this package would hide torch's nn.
from . import nn as nn
from ._transforms.operator import WaveletOperator

__all__ = ["WaveletOperator"]
