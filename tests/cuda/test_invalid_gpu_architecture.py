"""The error "invalid value for --gpu-architecture", and the other reasons for having no kernels."""

import types
import warnings
from unittest import mock

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE, routing
from ptwt_fast._runtime.cuda import CudaBackend, gpu
from ptwt_fast._runtime.cuda.compiler import choose_target

from .. import emulation
from ..support.oracle import assert_like_pywavelets
from .machines import check_kernels, connect, limit_nvrtc


@pytest.fixture(autouse=True)
def _nothing_reported_yet(monkeypatch):
    monkeypatch.setattr(routing, "_reported", {})


def gpu_architecture():
    major, minor = torch.cuda.get_device_capability(0)
    return 10 * major + minor


def assert_falls_back(device, cause, remedy):
    """One warning with the cause and the remedy, right results, and an error under "native"."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert check_kernels(device, "auto") == []
        assert check_kernels(device, "auto") == []
    (warning,) = [each for each in caught if each.category is RuntimeWarning]
    assert cause in str(warning.message)
    assert remedy in str(warning.message)
    with pytest.raises(RuntimeError, match=cause), ptwt_fast.backend("native"):
        ptwt_fast.dwt(torch.ones(8, device=device), "db2")


@pytest.mark.parametrize(
    ("architecture", "target"),
    [(75, "sm_75"), (90, "sm_90"), (88, "compute_86"), (120, "compute_90")],
)
def test_invalid_value_for_gpu_architecture_is_never_passed(architecture, target):
    known = types.SimpleNamespace(architectures=(52, 75, 80, 86, 90), version=(12, 1))
    assert choose_target(architecture, known) == target


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
def test_invalid_value_for_gpu_architecture_not_on_a_gpu_newer_than_nvrtc(machine, cache):
    assert check_kernels(connect(machine, emulation.FUTURE))
    newest = max(gpu.torch_nvrtc().architectures)
    entries = [path.read_bytes() for path in cache.iterdir()]
    assert entries
    assert all(f".target sm_{newest}".encode() in entry for entry in entries)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("age", ["previous", "oldest"])
@pytest.mark.parametrize("machine", ["gpu"], indirect=True)
def test_invalid_value_for_gpu_architecture_the_gpu_runs_ptx(machine, monkeypatch, age, dtype):
    """The oldest PTX is also the only way to run on this GPU what Turing gets: no cp.async."""
    if gpu_architecture() <= 75:
        pytest.skip("needs a GPU newer than Turing")
    limit_nvrtc(monkeypatch, lambda each: each < (gpu_architecture() if age == "previous" else 80))
    device = connect(machine)
    assert NATIVE[device].gpu(0).compiler.target.startswith("compute_")
    for shape, wavelet in [((9000,), "db4"), ((70, 301), "db4"), ((20, 33, 70), "db2")]:
        data, axes = torch.randn(2, *shape).to(device, dtype), tuple(range(-len(shape), 0))
        bands = assert_like_pywavelets("wavedecn", data, wavelet, level=2, axes=axes)
        assert_like_pywavelets("waverecn", bands, wavelet, axes=axes)


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
def test_invalid_value_for_gpu_architecture_not_on_a_gpu_too_old_for_the_kernels(machine):
    assert_falls_back(connect(machine, emulation.ANCIENT), "The GPU is an sm_52", "newer GPU")


def test_invalid_value_for_gpu_architecture_not_on_a_gpu_too_old_for_nvrtc(machine, monkeypatch):
    architecture = gpu_architecture() if machine == "gpu" else 90
    if architecture >= max(gpu.torch_nvrtc().architectures):
        pytest.skip("NVRTC knows no GPU newer than this one")
    limit_nvrtc(monkeypatch, lambda each: each > architecture)
    assert_falls_back(connect(machine), f"The GPU is an sm_{architecture}", "older version of CUDA")


def test_invalid_value_for_gpu_architecture_not_under_rocm(machine, monkeypatch):
    device = connect(machine)
    torch.ones(1, device=device)  # torch starts CUDA while it still knows what it is
    monkeypatch.setattr(torch.version, "hip", "7.0")
    assert_falls_back(device, "ROCm", "need an NVIDIA GPU")


def test_a_missing_nvrtc_falls_back(machine, monkeypatch):
    pathfinder = pytest.importorskip("cuda.pathfinder")
    fail = mock.Mock(side_effect=pathfinder.DynamicLibNotFoundError)
    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", fail)
    assert_falls_back(connect(machine), "NVRTC", "pip install nvidia-cuda-nvrtc")


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
def test_an_nvrtc_without_its_builtins_falls_back(machine, monkeypatch):
    library = emulation.build_library("""extern "C" {
        const char* nvrtcGetErrorString(int) { return ""; }
        int nvrtcVersion(int* major, int* minor) { *major = 12; *minor = 999; return 0; }
        int nvrtcGetNumSupportedArchs(int* count) { *count = 1; return 0; }
        int nvrtcGetSupportedArchs(int* architectures) { *architectures = 90; return 0; }
    }""")
    found = types.SimpleNamespace(abs_path=library)
    monkeypatch.setattr("cuda.pathfinder.load_nvidia_dynamic_lib", lambda _: found)
    assert_falls_back(connect(machine), "incomplete", "pip install nvidia-cuda-nvrtc")


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
def test_a_driver_older_than_nvrtc_falls_back(machine, monkeypatch):
    monkeypatch.setattr(emulation.stub_state(), "driver_version", 11080)
    assert_falls_back(connect(machine), "The driver, for CUDA 11", "Update the driver")


def test_a_missing_driver_falls_back(monkeypatch):
    monkeypatch.setitem(NATIVE, "cpu", CudaBackend(lambda _: gpu.open_gpu(0, "libcuda.so.0")))
    assert_falls_back("cpu", "cannot open the CUDA driver", "Check the installation")
