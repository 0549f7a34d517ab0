"""The CUDA back end: plans a call, compiles its kernels at first use, and launches them."""

from .backend import CudaBackend

__all__ = ["CudaBackend"]
