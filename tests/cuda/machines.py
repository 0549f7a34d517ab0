"""Lets one test run on the stub driver and on a GPU, with the real compiler, cache and launcher."""

import contextlib
from unittest import mock

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.cuda import CudaBackend, gpu
from ptwt_fast._runtime.cuda.nvrtc import Nvrtc
from ptwt_fast._runtime.cuda.sources import SOURCE_DIRECTORY

from .. import emulation
from ..support.oracle import assert_close, assert_like_pywavelets
from . import NVRTC_WHEELS, nvrtc_path


def kernel_sources():
    """The text of every header of device code, by the name under which it is included."""
    paths = [*SOURCE_DIRECTORY.rglob("*.h"), *SOURCE_DIRECTORY.rglob("*.cuh")]
    return {path.relative_to(SOURCE_DIRECTORY).as_posix(): path.read_text() for path in paths}


def nvrtc_of(major):
    """The NVRTC of that major version of CUDA, from NVIDIA's wheel, or a skipped test."""
    path = nvrtc_path(major)
    if path is None:
        pytest.skip(f"needs {NVRTC_WHEELS[major]}, from the test extra")
    # The search takes a library that is loaded already, and later tests are not to get this one.
    gpu.torch_nvrtc()
    return Nvrtc(path)


class TwinCompiler:
    """Builds a kernel for the GPU, as in production, and gives the stub driver its CPU twin."""

    def __init__(self, compiler):
        self.compiler, self.target = compiler, compiler.target

    def build(self, header, kernel, is_architecture_specific):
        image, symbol = self.compiler.build(header, kernel, is_architecture_specific)
        assert symbol.encode() in image
        architecture = min(int(self.target.partition("_")[2]), 90)
        return emulation.HostCompiler(architecture).build(header, kernel)


def open_stub_gpu(ordinal):
    stub = gpu.open_gpu(ordinal, emulation.stub_driver())
    stub.compiler = TwinCompiler(stub.compiler)
    return stub


def connect(machine, ordinal=emulation.HOPPER):
    """Installs a back end that has loaded nothing yet, and returns the device type that it serves.

    ``machine`` is "gpu" or "stub". ``ordinal`` chooses among the stub's devices.
    """
    if machine == "gpu":
        NATIVE["cuda"] = CudaBackend()
        return "cuda"
    NATIVE["cpu"] = CudaBackend(lambda _: open_stub_gpu(ordinal), lambda _: 0)
    return "cpu"


def limit_nvrtc(monkeypatch, keep):
    """Makes NVRTC seem older or newer than it is: it admits only to some architectures."""
    limited = gpu.torch_nvrtc()
    limited.architectures = tuple(filter(keep, limited.architectures))
    monkeypatch.setattr(gpu, "torch_nvrtc", lambda: limited)


@contextlib.contextmanager
def compilations():
    """Yields a list that gets the name of each kernel that NVRTC is asked for."""
    kernels, compile_ = [], Nvrtc.compile

    def record(self, source, kernel, *rest):
        kernels.append(kernel)
        return compile_(self, source, kernel, *rest)

    with mock.patch.object(Nvrtc, "compile", record):
        yield kernels


def check_kernels(device, backend="native", wavelet="haar", level=1):
    """A small transform and its inverse give PyWavelets' numbers. Returns what that compiled.

    The kernels of the default compile in a seventh of the time that those of longer filters take.
    """
    data = torch.randn(3, 100).to(device)
    with compilations() as kernels, ptwt_fast.backend(backend):
        bands = assert_like_pywavelets("wavedec", data, wavelet, level=level)
        assert_close(ptwt_fast.waverec(bands, wavelet), data)
    return kernels
