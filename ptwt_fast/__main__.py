"""``python -m ptwt_fast``: what a bug report needs, and then a demonstration on real data."""

import importlib.metadata
import platform
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pywt
import torch
from torch import Tensor

from . import __version__, _native, _runtime, wavedecn, waverecn
from ._runtime.cpu import thread_count
from ._runtime.cuda import CudaBackend
from ._runtime.cuda.cache import cache_directory
from ._runtime.cuda.gpu import torch_nvrtc
from ._runtime.cuda.nvrtc import UnavailableError

# Errors up to this share of the largest value count as the rounding of float32.
_TOLERANCE = 1e-5


def _version(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _environment() -> Iterator[tuple[str, str]]:
    yield "ptwt_fast", __version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    toolkit = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
    yield "torch", f"{torch.__version__}, {toolkit}".replace("CUDA None", "built without CUDA")
    yield "NumPy", np.__version__
    yield "PyWavelets", _version("PyWavelets")
    try:
        yield "NVRTC", "{}.{}".format(*torch_nvrtc().version)
    except UnavailableError as error:
        yield "NVRTC", str(error)
    yield "CPU kernels", f"{_native.instruction_sets()[0]}, {thread_count()} threads"
    yield "kernel cache", str(cache_directory() or "none: set PTWT_FAST_CACHE_DIR")

    if not torch.cuda.is_available():
        built = torch.version.cuda or torch.version.hip
        cause = "torch finds no GPU or no driver" if built else "this build of torch has no CUDA"
        yield "GPU", f"none, so the CUDA kernels are unavailable: {cause}."
        return
    for ordinal in range(torch.cuda.device_count()):
        major, minor = torch.cuda.get_device_capability(ordinal)
        yield f"GPU {ordinal}", f"{torch.cuda.get_device_name(ordinal)}, sm_{major}{minor}"
        yield "  kernels", _kernel_status(ordinal)


def _kernel_status(ordinal: int) -> str:
    backend = _runtime.NATIVE["cuda"]
    assert isinstance(backend, CudaBackend)
    try:
        gpu = backend.gpu(ordinal)
    except UnavailableError as error:
        return f"unavailable. {error}"
    major, minor = divmod(gpu.device.driver_version // 10, 100)
    return f"compiled for {gpu.compiler.target}, on a driver for CUDA {major}.{minor}"


def _flat(bands: list[Any]) -> list[Any]:
    return [bands[0], *(level[key] for level in bands[1:] for key in sorted(level))]


def _error(found: list[Tensor], expected: list[Any]) -> float:
    """The largest difference, as a share of the largest expected value."""
    ours = np.concatenate([each.numpy(force=True).ravel() for each in found])
    theirs = np.concatenate([each.ravel() for each in expected])
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def _microseconds(call: Callable[[], object], device: torch.device) -> float:
    """The wall time of a call whose kernels are already compiled, launches included."""
    calls, start = 0, time.perf_counter()
    while time.perf_counter() - start < 0.2:
        call()
        calls += 1
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return (time.perf_counter() - start) / calls * 1e6


def _demonstrate(name: str, samples: Any, wavelet: str, level: int, device: torch.device) -> bool:
    """Prints the errors and times, and returns whether the errors are only those of rounding."""
    samples = samples.astype(np.float64)
    data = torch.tensor(samples, dtype=torch.float32, device=device, requires_grad=True)
    bands = wavedecn(data, wavelet, level=level)
    restored = waverecn(bands, wavelet, shape=data.shape)
    # Half the energy of a perfect reconstruction has the data as its gradient.
    loss = restored.square().sum() / 2

    # torch's own thread for the GPU can abort a process that exits right after a backward pass:
    # https://github.com/pytorch/pytorch/issues/38228
    def gradient() -> Tensor:
        with torch.autograd.set_multithreading_enabled(False):
            return torch.autograd.grad(loss, data, retain_graph=True)[0]

    expected = _flat(pywt.wavedecn(samples, wavelet, level=level))
    steps: list[tuple[str, str, float, Callable[[], object]]] = [
        (
            "transform",
            "PyWavelets",
            _error(_flat(bands), expected),
            lambda: wavedecn(data, wavelet, level=level),
        ),
        ("inverse", "the data", _error([restored], [samples]), lambda: waverecn(bands, wavelet)),
        ("gradient", "its formula", _error([gradient()], [samples]), gradient),
    ]
    print(f"\n{name}, {'x'.join(map(str, data.shape))} float32, {wavelet}, {level} levels")
    for step, oracle, error, call in steps:
        duration = _microseconds(call, device)
        print(f"  {step:<10}{duration:8.0f} us   relative error {error:.1e} against {oracle}")
    return all(error <= _TOLERANCE for _, _, error, _ in steps)


def main() -> int:
    for label, value in _environment():
        # We flush, so that the report is there even if the demonstration crashes.
        print(f"{label:<14}{value}", flush=True)

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    native = _runtime.NATIVE.get(device.type)
    has_kernels = native is not None and native.obstacle(device) is None
    print(f"{'back end':<14}{'native' if has_kernels else 'reference'}, on {device}", flush=True)

    verdicts = [
        _demonstrate("ECG", pywt.data.ecg(), "db4", 4, device),
        _demonstrate("Photograph", pywt.data.camera(), "bior4.4", 3, device),
    ]
    if all(verdicts):
        return 0
    print(f"\nAn error is above {_TOLERANCE}. Please report this output.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
