"""A back end that plans for an H100 and notes the kernels that it asks for, but runs nothing.

A family's ``reach.py`` has ``call(backend, turn)``, which makes this back end ask for each of the
family's kernels. Turns count from 0 to 5, and rotate the dtypes and the other variants.
"""

import re

import torch

from ptwt_fast import _native
from ptwt_fast._runtime.cuda import CudaBackend
from ptwt_fast._runtime.cuda.gpu import Gpu
from ptwt_fast._runtime.cuda.nvrtc import Binary
from ptwt_fast._runtime.cuda.sources import SOURCE_DIRECTORY

from .. import emulation

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]


def defined_kernels():
    """The header and the name of every kernel in csrc/."""
    found = set()
    for path in SOURCE_DIRECTORY.rglob("*.cuh"):
        header = path.relative_to(SOURCE_DIRECTORY).as_posix()
        for definition in re.split(r"(?m)^PTWT_KERNEL\(", path.read_text("utf-8"))[1:]:
            found.add((header, re.search(r"\)\s+(\w+)\(", definition)[1]))
    return found


def template_of(kernel):
    """The name in csrc/ of a kernel that a planner asks for."""
    return re.match(r"[\w:]*::(\w+)", kernel)[1]


class Recorder:
    """Stands in for the compiler of a device that runs nothing."""

    def __init__(self):
        self.kernels = set()

    def build(self, header, kernel, is_architecture_specific):
        self.kernels.add((header, kernel, is_architecture_specific))
        return Binary(emulation.stub_driver().encode(), "none")


def idle_backend():
    """Returns the back end, and the set to which it adds the kernels."""
    recorder = Recorder()
    gpu = Gpu(_native.Device(emulation.stub_driver(), emulation.IDLE), recorder)
    return CudaBackend(lambda _: gpu, lambda _: 0), recorder.kernels
