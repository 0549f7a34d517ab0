"""The back end of CPU tensors and of NumPy arrays."""

import functools
from collections.abc import Hashable, Sequence
from itertools import starmap
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _native
from . import system
from .plans import PLANS_KEPT, Backend, Planners, Preparation, Request
from .strides import Layout, Sizes

# The kernels run on torch's own threads. A torch that was built without OpenMP has none to lend.
_has_threads = _native.use_openmp(system.openmp_address)


def _keep_to_one_thread() -> None:
    """A forked child has none of its parent's threads, and OpenMP would wait for them for ever.

    That holds for our kernels and for torch's operators, which our functions call too. So a child
    starts with one thread, as a DataLoader's worker does. The kernels keep to one even if the child
    asks torch for more.
    """
    global _has_threads
    _has_threads = False
    torch.set_num_threads(1)


if system.was_forked():
    _keep_to_one_thread()
system.after_fork(_keep_to_one_thread)


def thread_count() -> int:
    return torch.get_num_threads() if _has_threads else 1


class _CpuPlan:
    def __init__(self, native: _native.CpuPlan) -> None:
        self.native = native
        self.scratch_sizes = native.scratch_sizes

    def launch(self, addresses: Sequence[int]) -> None:
        self.native.run(addresses, thread_count())


class CpuBackend(Backend):
    """The default instruction set is the best that this CPU has."""

    def __init__(self, instruction_set: str | None = None) -> None:
        super().__init__()
        self.instruction_set = instruction_set or _native.instruction_sets()[0]
        self._recall_for_arrays = functools.lru_cache(PLANS_KEPT)(self._prepare_for_arrays)

    def obstacle(self, device: torch.device) -> None:
        return None

    def plan(self, planners: Planners, ordinal: int, *arguments: Any) -> _CpuPlan | None:
        plan = planners.cpu(*arguments, self.instruction_set) if planners.cpu else None
        return None if plan is None else _CpuPlan(plan)

    def execute_on_arrays(
        self, preparation: Preparation, description: tuple[Hashable, ...], data: list[NDArray[Any]]
    ) -> list[NDArray[Any]]:
        """``execute``, for a call that has no extras, and whose results are contiguous.

        The arrays are aligned, have one float or complex dtype in native byte order, and have
        strides of whole elements. Unlike tensors, they may be read-only or run backwards.
        """
        layouts = [(each.shape, each.strides) for each in data]
        buffers, plan, scratch, results_first = self._recall_for_arrays(
            preparation, description, data[0].dtype, *layouts
        )
        results: list[NDArray[Any]] = list(starmap(np.empty, buffers))
        if plan is not None:
            arrays = results + data if results_first else data + results
            if scratch:
                arrays.extend(starmap(np.empty, scratch))
            plan.run_on_arrays(arrays, thread_count())
        return results

    def _prepare_for_arrays(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        dtype: np.dtype[Any],
        *given: tuple[Sizes, Sizes],
    ) -> tuple[Any, ...]:
        """The prepared call in NumPy's terms, with a pair of a shape and a dtype for each buffer.

        ``given`` has the shape of each array, and its strides in bytes.
        """
        layouts = [
            Layout(shape, tuple(stride // dtype.itemsize for stride in strides))
            for shape, strides in given
        ]
        request = Request(0, getattr(torch, dtype.name), torch.contiguous_format, False, layouts)
        call = preparation(self, request, *description)
        assert call is not None
        results, scratch = (
            [(each.shape, np.dtype(str(each.dtype).removeprefix("torch."))) for each in buffers]
            for buffers in (call.results, call.scratch)
        )
        plan = call.plan.native if isinstance(call.plan, _CpuPlan) else None
        return results, plan, scratch, call.results_first
