"""The registers and spills of the kernels that the other tables of this run have used.

A kernel that needs a few more registers can lose a block on each multiprocessor, or spill, and no
test notices either. In this table, such a change shows as a difference.
"""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ptwt_fast import _native
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.cuda import CudaBackend


def kernels_table(_: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    backend = NATIVE["cuda"]
    assert isinstance(backend, CudaBackend)
    variants: dict[str, list[_native.Function]] = collections.defaultdict(list)
    for name, function in backend.gpu(torch.cuda.current_device()).functions.items():
        variants[name.removeprefix("ptwt::").partition("<")[0]].append(function)

    yield "kernel", "variants", "registers", "bytes of local memory, where not 0"
    for name, functions in sorted(variants.items()):
        registers = sorted({each.registers for each in functions})
        spills = sorted(each.local_bytes for each in functions if each.local_bytes)
        yield name, str(len(functions)), *(", ".join(map(str, x)) for x in (registers, spills))
