"""Every kernel compiles, with both major versions of NVRTC and for old and new GPUs.

The real planner names the kernels. The full product with dtypes and kinds of taps would take many
minutes, so those rotate: each problem meets all of them, and so does each compiler and GPU.
"""

import itertools
import re

import pytest

from ptwt_fast._runtime.cuda.compiler import Compiler

from ..support.families import modules_named
from ..support.planning import defined_kernels, idle_backend, template_of
from .machines import kernel_sources, nvrtc_of

REACH = modules_named("reach")
TARGETS = list(itertools.product([13, 12], [75, 90, "newest"]))
# These meet every dtype, every GPU and both compilers. The other two wait for --thorough.
USUAL_TURNS = range(1, 5)
# The one that `make test-family` compiles.
QUICK_TURN = 1


def planned_kernels(family, turn):
    backend, kernels = idle_backend()
    REACH[family].call(backend, turn)
    return kernels


def test_the_problems_reach_every_kernel():
    defined = defined_kernels()
    assert {header for header, _ in defined} == {
        header
        for header, text in kernel_sources().items()
        if re.search(r"(?<!#define )PTWT_KERNEL\(", text)
    }
    # A family may serve only some dtypes, so no one turn has to reach it. The turns of each
    # NVRTC must, and so must those of a usual run.
    for turns in range(3), range(3, 6), USUAL_TURNS:
        kernels = set().union(
            *(planned_kernels(family, turn) for family in REACH for turn in turns)
        )
        assert {(header, template_of(name)) for header, name, _ in kernels} == defined


def target_of(turn):
    marks = [] if turn == QUICK_TURN else [pytest.mark.slow]
    marks += [] if turn in USUAL_TURNS else [pytest.mark.thorough]
    return pytest.param(*TARGETS[turn], marks=marks)


@pytest.mark.parametrize(("major", "architecture"), [target_of(turn) for turn in range(6)])
@pytest.mark.parametrize("family", REACH)
def test_the_kernels_compile(cache, family, major, architecture):
    nvrtc = nvrtc_of(major)
    assert nvrtc.version[0] == major
    number = max(nvrtc.architectures) if architecture == "newest" else architecture
    compiler = Compiler(nvrtc, number)
    assert compiler.target == f"sm_{number}"

    turn = TARGETS.index((major, architecture))
    for header, kernel, is_specific in sorted(planned_kernels(family, turn)):
        # The planners saw an sm_90, and a kernel that is specific to it compiles for no other.
        builder = Compiler(nvrtc, 90) if is_specific else compiler
        image, symbol = builder.build(header, kernel, is_specific)
        assert image.startswith(b"\x7fELF"), kernel
        assert symbol.startswith("_ZN4ptwt"), kernel
        assert symbol.encode() in image, kernel
