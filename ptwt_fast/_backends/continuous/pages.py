"""Huge pages for large results on the CPU, as NumPy and the native kernels ask for them.

From 32 MiB on, glibc maps fresh memory for every tensor. Faulting that in 4 KiB at a time takes
longer than the transform that fills it.
"""

import ctypes
import functools
import mmap
from typing import Any, Final

from torch import Tensor

_LARGE_BYTES: Final = 4 << 20


def ask_for_huge_pages(result: Tensor) -> None:
    """``result`` is plain, dense and not yet written. A refusal costs only time."""
    if hasattr(mmap, "MADV_HUGEPAGE") and result.is_cpu and result.nbytes >= _LARGE_BYTES:
        before = result.data_ptr() % mmap.PAGESIZE
        _madvise()(result.data_ptr() - before, before + result.nbytes, mmap.MADV_HUGEPAGE)


@functools.cache
def _madvise() -> Any:
    function = ctypes.CDLL(None).madvise
    function.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    return function
