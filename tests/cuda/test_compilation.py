"""Every kernel compiles, with both major versions of NVRTC and for old and new GPUs.

The real planner names the kernels. The full product with dtypes and kinds of taps would take many
minutes, so those rotate: each problem meets all of them, and so does each compiler and GPU.
"""

import importlib
import itertools
import pkgutil
import re

import pytest

from ptwt_fast import _native
from ptwt_fast._runtime.cuda import CudaBackend
from ptwt_fast._runtime.cuda.compiler import Compiler
from ptwt_fast._runtime.cuda.gpu import Gpu
from ptwt_fast._runtime.cuda.nvrtc import Binary
from tests import emulation

from . import reach
from .machines import kernel_sources, nvrtc_of

TARGETS = list(itertools.product([13, 12], [75, 90, "newest"]))


class Recorder:
    """Stands in for the compiler of a device that runs nothing."""

    def __init__(self):
        self.kernels = set()

    def build(self, header, kernel, is_architecture_specific):
        self.kernels.add((header, kernel, is_architecture_specific))
        return Binary(emulation.stub_driver().encode(), "none")


def planned_kernels(turn):
    recorder = Recorder()
    gpu = Gpu(_native.Device(emulation.stub_driver(), emulation.IDLE), recorder)
    backend = CudaBackend(lambda _: gpu, lambda _: 0)
    for module in pkgutil.iter_modules(reach.__path__):
        importlib.import_module(f"{reach.__name__}.{module.name}").call(backend, turn)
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
        reached = {(header, re.match(r"ptwt::(\w+)", name)[1]) for header, name, _ in kernels}
        assert reached == defined


@pytest.mark.parametrize(("major", "architecture"), TARGETS)
def test_the_kernels_compile(cache, major, architecture):
    nvrtc = nvrtc_of(major)
    assert nvrtc.version[0] == major
    number = max(nvrtc.architectures) if architecture == "newest" else architecture
    compiler = Compiler(nvrtc, number)
    assert compiler.target == f"sm_{number}"

    turn = TARGETS.index((major, architecture))
    for header, kernel, is_specific in sorted(planned_kernels(turn)):
        # The planners saw an sm_90, and a kernel that is specific to it compiles for no other.
        builder = Compiler(nvrtc, 90) if is_specific else compiler
        image, symbol = builder.build(header, kernel, is_specific)
        assert image.startswith(b"\x7fELF"), kernel
        assert symbol.startswith("_ZN4ptwt"), kernel
        assert symbol.encode() in image, kernel
