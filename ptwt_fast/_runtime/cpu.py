"""The maps on CPU tensors and on NumPy arrays."""

import functools
import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _native
from .._cascade.cascade import Cascade
from .plans import PLANS_KEPT, Call, PlannedBackend, Planners, Preparation, prepare_cascade
from .strides import Sizes

_PF_FORKNOEXEC = 0x40  # Linux's flag of a process that was forked and has run no exec since


def _is_forked() -> bool:
    try:
        fields_after_name = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields_after_name[6]) & _PF_FORKNOEXEC)


# A forked child has none of its parent's threads, and OpenMP would wait for them for ever. That
# holds for our kernels and for torch's operators, which our functions call too. So a child starts
# with one thread, as a DataLoader's worker does. The kernels keep to one even if the child asks
# torch for more: the extension notices later forks, and this flag tells it of an earlier one.
_IMPORTED_AFTER_FORK = _is_forked()
if _IMPORTED_AFTER_FORK:
    torch.set_num_threads(1)
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def _thread_count() -> int:
    return 1 if _IMPORTED_AFTER_FORK else torch.get_num_threads()


class _CpuPlan:
    def __init__(self, native: _native.CpuPlan) -> None:
        self.native = native
        self.scratch_sizes = native.scratch_sizes

    def launch(self, addresses: Sequence[int]) -> None:
        self.native.run(addresses, _thread_count())


class CpuBackend(PlannedBackend):
    """See NativeBackend. The default instruction set is the best that this CPU has.

    Arrays are aligned, of one float or complex dtype in native byte order, and have strides of
    whole elements. They may be read-only and have negative strides, which a tensor cannot.
    """

    def __init__(self, instruction_set: str | None = None) -> None:
        super().__init__()
        self.instruction_set = instruction_set or _native.instruction_sets()[0]
        self._recall_for_arrays = functools.lru_cache(PLANS_KEPT)(self._prepare_for_arrays)

    def obstacle(self, device: torch.device) -> None:
        return None

    def plan(self, planners: Planners, ordinal: int, *arguments: Any) -> _CpuPlan:
        return _CpuPlan(planners.cpu(*arguments, self.instruction_set))

    def down_array(self, signal: NDArray[Any], cascade: Cascade) -> list[NDArray[Any]]:
        return self.execute_on_arrays(prepare_cascade, (True, signal.shape, cascade), [signal])

    def up_array(
        self, bands: list[NDArray[Any]], signal_shape: Sizes, cascade: Cascade
    ) -> NDArray[Any]:
        return self.execute_on_arrays(prepare_cascade, (False, signal_shape, cascade), bands)[0]

    def execute_on_arrays(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        inputs: list[NDArray[Any]],
    ) -> list[NDArray[Any]]:
        """``execute``, for calls whose results are contiguous and of the data's dtype."""
        dtype = inputs[0].dtype
        layouts = [(each.shape, each.strides) for each in inputs]
        call = self._recall_for_arrays(preparation, description, dtype, *layouts)
        results = [np.empty(shape, dtype) for shape, _ in call.results]
        if isinstance(call.plan, _CpuPlan):
            arrays = results + inputs if call.results_first else inputs + results
            arrays += [np.empty(size, dtype) for size in call.scratch_sizes]
            call.plan.native.run_on_arrays(arrays, _thread_count())
        return results

    def _prepare_for_arrays(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        dtype: np.dtype[Any],
        *given: tuple[Sizes, Sizes],
    ) -> Call:
        """``given`` has the shape of each input, and its strides in bytes."""
        layouts = [
            (shape, tuple(stride // dtype.itemsize for stride in strides))
            for shape, strides in given
        ]
        torch_dtype = getattr(torch, dtype.name)
        return self._prepare(
            preparation, description, 0, torch_dtype, torch.contiguous_format, False, *layouts
        )
