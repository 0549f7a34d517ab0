"""All that differs between Linux, macOS and Windows. No other module asks which one this is.

The extension has its counterpart in csrc/common/system.cpp.
"""

import ctypes
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

import torch

CUDA_DRIVER: Final = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"

_PF_FORKNOEXEC: Final = 0x40  # Linux's flag of a process that was forked and has run no exec since


def nvrtc_builtins(major: int, minor: int) -> str:
    """The file name of the library that NVRTC opens when it first compiles."""
    if sys.platform == "win32":
        return f"nvrtc-builtins64_{major}{minor}.dll"
    return f"libnvrtc-builtins.so.{major}.{minor}"


def openmp_address(name: str) -> int:
    """The address of a function in the OpenMP runtime that torch uses, or 0. It loads nothing."""
    for library in _openmp_libraries():
        if function := getattr(library, name, None):
            return ctypes.cast(function, ctypes.c_void_p).value or 0
    return 0


def _openmp_libraries() -> list[ctypes.CDLL]:
    """Where torch's own calls of OpenMP are looked up, in the order of the system's loader."""
    if sys.platform == "win32":
        # A search does not go on into a library's dependencies here, so we name the runtimes that
        # torch is built with: Intel's, and else LLVM's.
        loaded = ctypes.WinDLL("kernel32").GetModuleHandleW
        loaded.restype = ctypes.c_void_p
        names = ("libiomp5md.dll", "libomp.dll")
        return [ctypes.CDLL(name, handle=loaded(name)) for name in names if loaded(name)][:1]
    # This search covers all that torch's extension depends on, under whatever file names.
    of_torch = ctypes.CDLL(torch._C.__file__)
    # On Linux, a runtime that was preloaded or loaded globally takes the place of torch's own.
    return [of_torch] if sys.platform == "darwin" else [ctypes.CDLL(None), of_torch]


def was_forked() -> bool:
    """Whether this process is a copy of another. Only Linux tells.

    Windows has no fork, and on macOS torch has LLVM's OpenMP, which starts afresh in a copy.
    """
    if sys.platform != "linux":
        return False
    try:
        fields_after_name = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields_after_name[6]) & _PF_FORKNOEXEC)


def after_fork(in_child: Callable[[], object]) -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=in_child)


def memory_bytes() -> int:
    """The machine's memory, with its swap space where that has a fixed size. 0 if it is unknown."""
    if sys.platform == "win32":
        # This is a MEMORYSTATUSEX. It begins with its size, and word 3 is what may be committed.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.WinDLL("kernel32").GlobalMemoryStatusEx(status)
        return int(status[3])
    if sys.platform == "darwin":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        text = Path("/proc/meminfo").read_text()
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(r"^(?:Mem|Swap)Total:\s*(\d+) kB", text, re.MULTILINE)))


def user_cache_directory() -> Path | None:
    """Where this user's programs keep their caches, or None for a user without a home."""
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA", "")
    else:
        # Unlike Path.home(), expanduser does not raise for a user without a home.
        usual = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    for directory in os.environ.get("XDG_CACHE_HOME", ""), usual:
        if os.path.isabs(directory):
            return Path(directory)
    return None
