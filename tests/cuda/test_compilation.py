"""Every kernel compiles, with both major versions of NVRTC and for old and new GPUs.

The real planner names the kernels. The full product with dtypes and kinds of taps would take many
minutes, so those rotate: each problem meets all of them, and so does each compiler and GPU.
"""

import importlib.metadata
import itertools
import re

import pytest
import torch

from ptwt_fast import _native
from ptwt_fast._backends.cascade import SYMMETRIC, Cascade
from ptwt_fast._backends.cuda import CudaBackend
from ptwt_fast._backends.cuda.compiler import Compiler, kernel_sources
from ptwt_fast._backends.cuda.gpu import Gpu
from ptwt_fast._backends.cuda.nvrtc import Binary, find_nvrtc
from ptwt_fast._backends.interface import accumulation_dtype
from tests import emulation

# Shape, axes, filter length and levels. A new family of kernels needs a problem that reaches it.
PROBLEMS = [
    ((4096, 1024), (1,), 8, 4),
    ((65536, 32), (1,), 8, 2),
    ((16, 4096, 32), (1,), 4, 2),
    ((4, 4096), (1,), _native.MAX_TAPS_BY_VALUE + 2, 1),
    ((64, 64, 64), (1, 2), 2, 1),
    ((16, 512, 512), (1, 2), 8, 2),
    ((2, 128, 128, 128), (1, 2, 3), 4, 1),
]
DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
TARGETS = list(itertools.product([13, 12], [75, 90, "newest"]))
WHEELS = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


class Recorder:
    """Stands in for the compiler of a device that runs nothing."""

    def __init__(self):
        self.kernels = set()

    def build(self, header, kernel):
        self.kernels.add((header, kernel))
        return Binary(emulation.stub_driver().encode(), "none")


def planned_kernels(turn):
    recorder = Recorder()
    gpu = Gpu(_native.Device(emulation.stub_driver(), emulation.IDLE), recorder)
    backend = CudaBackend(lambda _: gpu, lambda _: 0)
    for index, (shape, axes, length, levels) in enumerate(PROBLEMS, turn):
        dtype, in_memory = DTYPES[index % 4], index // 3 % 2
        count = len(axes)
        taps = () if in_memory else (0.5,) * 2 * length
        cascade = Cascade(axes, (SYMMETRIC,) * count, (length,) * count, (taps,) * count, levels)
        taps_shape = (*[1] * (len(shape) - count), 2, length)
        tensors = [torch.empty(taps_shape, dtype=accumulation_dtype(dtype))] * count * in_memory

        signal = torch.empty(shape, dtype=dtype)
        bands = backend.down(signal, cascade, tensors)
        backend.up(bands, shape, cascade, tensors)
        if count == levels == 1:
            backend.correlate(signal, bands, cascade._replace(taps=((),)), taps_shape)
    return recorder.kernels


def test_the_problems_reach_every_kernel():
    defined = {
        (header, name)
        for header, text in kernel_sources().items()
        for name in re.findall(r"^PTWT_KERNEL\(.*\)\s+(\w+)\(", text, re.MULTILINE)
    }
    assert {header for header, _ in defined} == {
        header
        for header, text in kernel_sources().items()
        if re.search(r"(?<!#define )PTWT_KERNEL\(", text)
    }
    # A family may serve only some dtypes, so it is the turns of one NVRTC that must reach it.
    for turns in range(3), range(3, 6):
        kernels = set().union(*map(planned_kernels, turns))
        assert {(header, re.match(r"ptwt::(\w+)", name)[1]) for header, name in kernels} == defined


@pytest.mark.parametrize(("major", "architecture"), TARGETS)
def test_the_kernels_compile(cache, major, architecture):
    if not any(importlib.metadata.distributions(name=WHEELS[major])):
        pytest.skip(f"needs {WHEELS[major]}, from the test extra")
    nvrtc = find_nvrtc(major)
    assert nvrtc.version[0] == major
    number = max(nvrtc.architectures) if architecture == "newest" else architecture
    compiler = Compiler(nvrtc, number)
    assert compiler.target == f"sm_{number}"

    for header, kernel in sorted(planned_kernels(TARGETS.index((major, architecture)))):
        image, symbol = compiler.build(header, kernel)
        assert image.startswith(b"\x7fELF"), kernel
        assert symbol.startswith("_ZN4ptwt"), kernel
        assert symbol.encode() in image, kernel
