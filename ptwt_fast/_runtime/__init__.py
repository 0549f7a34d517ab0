"""The implementations of the down and up maps: native kernels, and the plain-torch reference."""

from .cpu import CpuBackend
from .cuda import CudaBackend
from .dtypes import NativeBackend

# By device type. A device type that is not listed runs on the reference.
NATIVE: dict[str, NativeBackend] = {"cpu": CpuBackend(), "cuda": CudaBackend()}
