"""The maps on CUDA tensors."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _native
from ..._cascade.cascade import Cascade
from ..._cascade.long_taps import with_long_taps_in_memory
from ..plans import PlannedBackend, Planners
from .gpu import Gpu, open_gpu
from .nvrtc import UnavailableError

_LOG = logging.getLogger("ptwt_fast")


def _public_current_stream(ordinal: int) -> int:
    return int(torch.cuda.current_stream(ordinal).cuda_stream)


class _LoadedPlan:
    """A plan whose kernels are loaded on a GPU."""

    def __init__(
        self, plan: _native.Plan, gpu: Gpu, ordinal: int, current_stream: Callable[[int], int]
    ) -> None:
        self._device, self._ordinal, self._current_stream = gpu.device, ordinal, current_stream
        self._plan = plan
        self.scratch_sizes = self._plan.scratch_sizes
        self._functions = []
        for each in self._plan.launches:
            _LOG.debug(
                "%s: %d blocks of %d threads, %d bytes of shared memory; %s",
                *(each.kernel, each.blocks, each.threads, each.shared_bytes, each.summary),
            )
            self._functions.append(gpu.function(each))

    def launch(self, addresses: Sequence[int]) -> None:
        stream = self._current_stream(self._ordinal)
        self._device.run(self._plan, self._functions, addresses, stream)


class CudaBackend(PlannedBackend):
    """See NativeBackend. The arguments are what tests replace to run without a GPU."""

    def __init__(
        self,
        open_gpu: Callable[[int], Gpu] = open_gpu,
        # The private function takes a tenth of the time of the public one.
        current_stream: Callable[[int], int] = getattr(  # noqa: B008
            torch._C, "_cuda_getCurrentRawStream", _public_current_stream
        ),
    ) -> None:
        super().__init__()
        self._open_gpu = open_gpu
        self._current_stream = current_stream
        self._gpus: dict[int, Gpu | str] = {}

    def obstacle(self, device: torch.device) -> str | None:
        gpu = self._gpu_or_obstacle(device.index or 0)
        return gpu if isinstance(gpu, str) else None

    def gpu(self, ordinal: int) -> Gpu:
        gpu = self._gpu_or_obstacle(ordinal)
        if isinstance(gpu, str):
            raise UnavailableError(gpu)
        return gpu

    def _gpu_or_obstacle(self, ordinal: int) -> Gpu | str:
        # No lock, which a fork could copy while it is held. Of racing threads, the first one wins.
        if ordinal not in self._gpus:
            try:
                self._gpus.setdefault(ordinal, self._open_gpu(ordinal))
            except UnavailableError as error:
                self._gpus.setdefault(ordinal, str(error))
        return self._gpus[ordinal]

    def plan(self, planners: Planners, ordinal: int, *arguments: Any) -> _LoadedPlan:
        gpu = self.gpu(ordinal)
        plan = planners.cuda(*arguments, gpu.device.limits)
        return _LoadedPlan(plan, gpu, ordinal, self._current_stream)

    def fit_taps(
        self, cascade: Cascade, tap_tensors: Sequence[Tensor], data: Tensor
    ) -> tuple[Cascade, Sequence[Tensor]]:
        if max(cascade.filter_lengths) > _native.MAX_TAPS_BY_VALUE:
            cascade, tap_tensors = with_long_taps_in_memory(cascade, tap_tensors, data)
        return cascade, [taps.contiguous() for taps in tap_tensors] if tap_tensors else ()
