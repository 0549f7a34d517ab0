"""The native back ends, which plan and launch the kernels of any family, and what they need."""

from .cpu import CpuBackend
from .cuda import CudaBackend
from .plans import Backend

# The back end of each device type. Tensors on any other device take the reference.
NATIVE: dict[str, Backend] = {"cpu": CpuBackend(), "cuda": CudaBackend()}
