"""One GPU: its handle in the driver, its compiler and the kernels that are loaded on it."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import Protocol

import torch

from ... import _native
from .. import system
from ..threads import on_new_thread
from .compiler import Compiler
from .nvrtc import Binary, Nvrtc, UnavailableError


class Builder(Protocol):
    target: str

    def build(self, header: str, kernel: str, is_architecture_specific: bool) -> Binary: ...


class Gpu:
    def __init__(self, device: _native.Device, compiler: Builder) -> None:
        self.device = device
        self.compiler = compiler
        self.functions: dict[str, _native.Function] = {}
        self._lock = threading.Lock()
        self._process = os.getpid()

    def functions_of(self, launches: Sequence[_native.Launch]) -> list[_native.Function]:
        """The launches' kernels, which are compiled side by side and loaded on first use."""
        # We look before we lock, so that a loaded kernel need not wait while another one compiles.
        if any(each.kernel not in self.functions for each in launches):
            # A child of fork inherits locks, ours and NVRTC's, but not the threads that hold them.
            if os.getpid() != self._process:
                raise RuntimeError(
                    "CUDA cannot be used in a process that was forked after its parent used it. "
                    "Use the 'spawn' start method, or transform CPU tensors in the child."
                )
            with self._lock:
                missing = {x.kernel: x for x in launches if x.kernel not in self.functions}
                builds = {name: on_new_thread(self._build, each) for name, each in missing.items()}
                wait(builds.values())
                for name, binary in builds.items():
                    self.functions[name] = self._load(binary.result())
        return [self.functions[each.kernel] for each in launches]

    def _build(self, launch: _native.Launch) -> Binary:
        return self.compiler.build(launch.header, launch.kernel, launch.is_architecture_specific)

    def _load(self, binary: Binary) -> _native.Function:
        try:
            return self.device.load(*binary)
        except MemoryError:
            # Loading code takes device memory, and torch's allocator may be holding all of it in
            # its cache.
            torch.cuda.empty_cache()
        try:
            return self.device.load(*binary)
        except MemoryError:
            raise torch.OutOfMemoryError("CUDA out of memory: no room to load a kernel.") from None


def torch_nvrtc() -> Nvrtc:
    """The NVRTC that torch has loaded, or else any. Raises UnavailableError if there is none."""
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return Nvrtc(Path(load_nvidia_dynamic_lib("nvrtc").abs_path or ""))
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        suffix = "-cu12" if (torch.version.cuda or "").startswith("12.") else ""
        raise UnavailableError(
            "NVRTC, which compiles the kernels, was not found or is incomplete. "
            f"Install it with `pip install nvidia-cuda-nvrtc{suffix} cuda-pathfinder`."
        ) from error


def open_gpu(ordinal: int, driver_library: str = system.CUDA_DRIVER) -> Gpu:
    """Raises UnavailableError if the kernels cannot run on that GPU."""
    if torch.version.hip:
        raise UnavailableError(
            "This is a ROCm build of torch, and the kernels need an NVIDIA GPU with CUDA."
        )
    try:
        device = _native.Device(driver_library, ordinal)
    except RuntimeError as error:
        raise UnavailableError(f"{error}. Check the installation of the NVIDIA driver.") from error

    nvrtc = torch_nvrtc()
    driver_major = device.driver_version // 1000
    if nvrtc.version[0] > driver_major:
        raise UnavailableError(
            f"The driver, for CUDA {driver_major}, cannot load what NVRTC {nvrtc.version[0]} "
            f"compiles. Update the driver, or install NVRTC {driver_major}."
        )
    return Gpu(device, Compiler(nvrtc, device.architecture))
