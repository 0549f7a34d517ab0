"""Runs the CUDA back end without a GPU.

The planner and the launcher are the real ones. They talk to a stub driver, which runs the kernels'
own source, compiled for the CPU, on CPU tensors. If the process was started with AddressSanitizer
preloaded (`make test` does that), kernels and driver are built with it and with UBSan.
"""

import ctypes
import functools
import hashlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ptwt_fast import _native, _runtime
from ptwt_fast._runtime.cpu import CpuBackend
from ptwt_fast._runtime.cuda import CudaBackend
from ptwt_fast._runtime.cuda.gpu import Gpu
from ptwt_fast._runtime.cuda.nvrtc import Binary
from ptwt_fast._runtime.cuda.sources import SOURCE_DIRECTORY, included_headers, read_header

HERE = Path(__file__).parent
BUILD_DIRECTORY = HERE.parents[1] / "build" / "emulation"

# The stub driver's devices.
HOPPER = 0
SMALL = 1  # sm_75: 48 KB of shared memory, no cp.async
TINY_GRID = 2  # five blocks a launch
FUTURE = 3  # newer than any NVRTC
ANCIENT = 4  # sm_52
IDLE = 5  # has an H100's limits, and checks launches but does not run them

SANITIZED = sys.platform == "linux" and hasattr(ctypes.CDLL(None), "__asan_init")
# A null or wrapped pointer is reported when it is used; checking earlier costs a fifth of a build.
SANITIZERS = [
    *("-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "-fno-sanitize=null,pointer-overflow",
    # These save a third. A kernel throws nothing, GCC 12 looks for no use after a return unless it
    # is asked to, and the process has loaded all libraries but UBSan's, so the linker need not.
    *("-fno-exceptions", "--param=asan-use-after-return=0"),
    *("-nodefaultlibs", "-Wl,--no-as-needed", "-lubsan"),
    # A kernel has no global arrays, so ASan's guards around globals would only slow its build.
    "--param=asan-globals=0",
]
FLAGS = [
    *("-std=c++20", "-pipe", "-fPIC", "-shared", "-fno-strict-aliasing", "-fno-gnu-unique"),
    "-fno-omit-frame-pointer",
    *(SANITIZERS if SANITIZED else ()),
]
INCLUDES = [f"-I{directory}" for directory in (HERE / "include", SOURCE_DIRECTORY)]


@functools.cache
def _read_header(name):
    stand_in = HERE / "include" / name
    return stand_in.read_text() if stand_in.exists() else read_header(name)


def build_library(source, optimization="-O0"):
    """The path of a shared library that is built from C++ ``source``.

    Kernels keep the default: optimizing one is slow, and could merge two of its barriers.
    """
    if sys.platform != "linux":
        pytest.skip("the emulation needs Linux")
    headers = included_headers(source, _read_header)
    flags = [*FLAGS, optimization]
    key = hashlib.sha256(repr((source, flags, headers)).encode()).hexdigest()[:24]
    library = BUILD_DIRECTORY / f"{key}.so"
    if not library.exists():
        BUILD_DIRECTORY.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{threading.get_native_id()}")
        command = [os.environ.get("CXX", "g++"), *flags, *INCLUDES, "-xc++", "-", "-o", partial]
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        subprocess.run(command, input=source.encode(), env=environment, check=True)
        partial.replace(library)
    return str(library)


@functools.cache
def stub_driver():
    """The path of the stub driver."""
    return build_library((HERE / "stub_driver.cpp").read_text(), "-O1")


class StubState(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_longlong)
        for name in (
            *("launches", "last_device", "last_stream", "last_context"),
            *("modules", "failing_loads", "driver_version"),
        )
    )


def stub_state():
    """The stub driver's own variables: see State in stub_driver.cpp."""
    return StubState.in_dll(ctypes.CDLL(stub_driver()), "stub_state")


def stream_of(ordinal, number=0):
    """The handle of a stream that the stub driver accepts on that device only."""
    return 100 * (ordinal + 1) + number


class HostCompiler:
    target = "host"

    def __init__(self, architecture):
        self.architecture = architecture

    def build(self, header, kernel, is_architecture_specific=False):
        source = (
            f"#define EMULATED_ARCHITECTURE {self.architecture}\n"
            f'#include "{header}"\nEMULATE({kernel});\n'
        )
        return Binary(build_library(source).encode(), "kernel")


def emulated_gpu(ordinal):
    device = _native.Device(stub_driver(), ordinal)
    return Gpu(device, HostCompiler(device.architecture))


def emulated_backend(ordinal=HOPPER, stream=0):
    """A CUDA back end that takes CPU tensors for tensors on that device of the stub driver."""
    backend = CudaBackend(lambda _: emulated_gpu(ordinal), lambda _: stream)
    # The emulated back end takes the place of the CPU's. But some GPU calls, such as imodwt in a
    # mode that does not wrap, first run the real CPU kernels on NumPy arrays.
    backend.execute_on_arrays = CpuBackend().execute_on_arrays
    return backend


def install():
    _runtime.NATIVE["cpu"] = emulated_backend()
