from ._transforms.operator import WaveletOperator

__all__ = ["WaveletOperator"]
