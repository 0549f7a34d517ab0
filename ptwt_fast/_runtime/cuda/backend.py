"""The back end of CUDA tensors."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ... import _native
from .. import torch_private
from ..plans import Backend, Planners
from .gpu import Gpu, open_gpu
from .nvrtc import UnavailableError

_LOG = logging.getLogger("ptwt_fast")


class _LoadedPlan:
    """A plan whose kernels are loaded on a GPU."""

    def __init__(
        self, plan: _native.Plan, gpu: Gpu, ordinal: int, current_stream: Callable[[int], int]
    ) -> None:
        self._device, self._ordinal, self._current_stream = gpu.device, ordinal, current_stream
        self._plan = plan
        self.scratch_sizes = self._plan.scratch_sizes
        launches = plan.launches
        for each in launches:
            _LOG.debug(
                "%s: %d blocks of %d threads, %d bytes of shared memory; %s",
                *(each.kernel, each.blocks, each.threads, each.shared_bytes, each.summary),
            )
        self._functions = gpu.functions_of(launches)

    def launch(self, addresses: Sequence[int]) -> None:
        stream = self._current_stream(self._ordinal)
        self._device.run(self._plan, self._functions, addresses, stream)


class CudaBackend(Backend):
    """Tests replace the two arguments to run without a GPU."""

    def __init__(
        self,
        open_gpu: Callable[[int], Gpu] = open_gpu,
        current_stream: Callable[[int], int] = torch_private.current_stream,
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
        # We take no lock, which a fork could copy while it is held. The first thread wins a race.
        if ordinal not in self._gpus:
            try:
                self._gpus.setdefault(ordinal, self._open_gpu(ordinal))
            except UnavailableError as error:
                self._gpus.setdefault(ordinal, str(error))
        return self._gpus[ordinal]

    def plan(self, planners: Planners, ordinal: int, *arguments: Any) -> _LoadedPlan | None:
        gpu = self.gpu(ordinal)
        plan = planners.cuda(*arguments, gpu.device.limits) if planners.cuda else None
        return None if plan is None else _LoadedPlan(plan, gpu, ordinal, self._current_stream)
