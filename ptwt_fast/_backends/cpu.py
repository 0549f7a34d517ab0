"""The maps on CPU tensors and on NumPy arrays."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _native
from .cascade import Cascade
from .planned import PLANS_KEPT, Call, PlannedBackend
from .problem import Sizes

_PF_FORKNOEXEC = 0x40  # Linux's flag of a process that was forked and has run no exec since


def _is_forked() -> bool:
    try:
        fields_after_name = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields_after_name[6]) & _PF_FORKNOEXEC)


# OpenMP would wait for ever for the threads of a forked child's parent. The extension notices the
# forks that come after it is loaded, but not one before.
_IMPORTED_AFTER_FORK = _is_forked()


def _thread_count() -> int:
    return 1 if _IMPORTED_AFTER_FORK else torch.get_num_threads()


class _CpuPlan:
    def __init__(self, problem: _native.Problem, instruction_set: str) -> None:
        self.native = _native.CpuPlan(problem, instruction_set)
        self.scratch_sizes = self.native.scratch_sizes

    def launch(self, addresses: Sequence[int]) -> None:
        self.native.run(addresses, _thread_count())


class CpuBackend(PlannedBackend[_CpuPlan]):
    """See NativeBackend. The default instruction set is the best that this CPU has.

    Arrays are aligned, of one float or complex dtype in native byte order, and have strides of
    whole elements. They may be read-only and have negative strides, which a tensor cannot.
    """

    def __init__(self, instruction_set: str | None = None) -> None:
        super().__init__()
        self.instruction_set = instruction_set or _native.instruction_sets()[0]
        self._prepare_for_arrays = functools.lru_cache(PLANS_KEPT)(self._prepare_for_arrays_anew)

    def obstacle(self, device: torch.device) -> None:
        return None

    def down_array(self, signal: NDArray[Any], cascade: Cascade) -> list[NDArray[Any]]:
        return self._run_on_arrays(True, [signal], signal.shape, cascade)

    def up_array(
        self, bands: list[NDArray[Any]], signal_shape: Sizes, cascade: Cascade
    ) -> NDArray[Any]:
        return self._run_on_arrays(False, bands, signal_shape, cascade)[0]

    def _plan(self, problem: _native.Problem, ordinal: int) -> _CpuPlan:
        return _CpuPlan(problem, self.instruction_set)

    def _run_on_arrays(
        self, is_down: bool, inputs: list[NDArray[Any]], signal_shape: Sizes, cascade: Cascade
    ) -> list[NDArray[Any]]:
        dtype = inputs[0].dtype
        layouts = [(each.shape, each.strides) for each in inputs]
        call = self._prepare_for_arrays(is_down, dtype, signal_shape, cascade, *layouts)
        results = [np.empty(shape, dtype) for shape, _ in call.results]
        if call.plan is not None:
            arrays = inputs + results if is_down else results + inputs
            arrays += [np.empty(size, dtype) for size in call.scratch_sizes]
            call.plan.native.run_on_arrays(arrays, _thread_count())
        return results

    def _prepare_for_arrays_anew(
        self,
        is_down: bool,
        dtype: np.dtype[Any],
        signal_shape: Sizes,
        cascade: Cascade,
        *given: tuple[Sizes, Sizes],
    ) -> Call[_CpuPlan]:
        """``given`` has the shape of each input, and its strides in bytes."""
        layouts = [
            (shape, tuple(stride // dtype.itemsize for stride in strides))
            for shape, strides in given
        ]
        torch_dtype = getattr(torch, dtype.name)
        return self._prepare_anew(
            is_down, 0, torch_dtype, signal_shape, cascade, torch.contiguous_format, False, *layouts
        )
