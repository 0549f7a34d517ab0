"""The down and up maps on CUDA tensors."""

import functools
import logging
import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ... import _native
from ..cascade import Cascade, band_shapes
from ..interface import accumulation_dtype, result_format
from ..problem import Layout, Sizes, axis_order, dense_layout, describe
from .gpu import Gpu, open_gpu
from .long_taps import with_long_taps_in_memory
from .nvrtc import UnavailableError

_LOG = logging.getLogger("ptwt_fast")
_PLANS_KEPT = 1024


def _public_current_stream(ordinal: int) -> int:
    return int(torch.cuda.current_stream(ordinal).cuda_stream)


class _Call(NamedTuple):
    """Everything about a call that does not depend on addresses."""

    results: Sequence[Layout]
    ordinal: int
    gpu: Gpu
    plan: _native.Plan | None = None  # None for an empty batch
    functions: Sequence[int] = ()
    scratch_sizes: Sequence[int] = ()


def _check_bands(bands: Sequence[Layout], signal_shape: Sizes, cascade: Cascade) -> None:
    # The kernels trust these shapes, so a mistake in a layer above must not get past this one.
    expected, found = band_shapes(signal_shape, cascade), [tuple(each.shape) for each in bands]
    if found != expected:
        raise ValueError(f"the bands must have the shapes {expected}, got {found}")


class CudaBackend:
    """See NativeBackend. The arguments are what tests replace to run without a GPU."""

    def __init__(
        self,
        open_gpu: Callable[[int], Gpu] = open_gpu,
        # The private function takes a tenth of the time of the public one.
        current_stream: Callable[[int], int] = getattr(  # noqa: B008
            torch._C, "_cuda_getCurrentRawStream", _public_current_stream
        ),
    ) -> None:
        self._open_gpu = open_gpu
        self._current_stream = current_stream
        self._gpus: dict[int, Gpu | str] = {}
        self._lock = threading.Lock()
        self._prepare = functools.lru_cache(_PLANS_KEPT)(self._prepare_anew)
        self._prepare_correlation = functools.lru_cache(_PLANS_KEPT)(self._prepare_correlation_anew)

    def obstacle(self, device: torch.device) -> str | None:
        gpu = self._gpu_or_obstacle(device.index or 0)
        return gpu if isinstance(gpu, str) else None

    def gpu(self, ordinal: int) -> Gpu:
        gpu = self._gpu_or_obstacle(ordinal)
        if isinstance(gpu, str):
            raise UnavailableError(gpu)
        return gpu

    def down(self, signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
        return self._run(True, (signal,), signal.shape, cascade, tap_tensors)

    def up(
        self,
        bands: Sequence[Tensor],
        signal_shape: Sequence[int],
        cascade: Cascade,
        tap_tensors: Sequence[Tensor],
    ) -> Tensor:
        return self._run(False, bands, tuple(signal_shape), cascade, tap_tensors)[0]

    def correlate(
        self, signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
    ) -> Tensor:
        call = self._prepare_correlation(
            signal.device.index or 0,
            signal.dtype,
            cascade,
            result_format(signal),
            tuple(taps_shape),
            *[(each.shape, each.stride()) for each in (signal, *bands)],
        )
        partials = signal.new_empty(call.results[0].shape, dtype=accumulation_dtype(signal.dtype))
        self._launch(call, (signal, *bands, partials))
        return partials.sum(0)

    def _launch(self, call: _Call, tensors: Sequence[Tensor]) -> None:
        if call.plan is not None:
            addresses = [each.data_ptr() for each in tensors]
            stream = self._current_stream(call.ordinal)
            call.gpu.device.run(call.plan, call.functions, addresses, stream)

    def _gpu_or_obstacle(self, ordinal: int) -> Gpu | str:
        if ordinal not in self._gpus:
            with self._lock:
                if ordinal not in self._gpus:
                    try:
                        self._gpus[ordinal] = self._open_gpu(ordinal)
                    except UnavailableError as error:
                        self._gpus[ordinal] = str(error)
        return self._gpus[ordinal]

    def _run(
        self,
        is_down: bool,
        inputs: Sequence[Tensor],
        signal_shape: Sizes,
        cascade: Cascade,
        tap_tensors: Sequence[Tensor],
    ) -> list[Tensor]:
        first = inputs[0]
        if max(cascade.filter_lengths) > _native.MAX_TAPS_BY_VALUE:
            cascade, tap_tensors = with_long_taps_in_memory(cascade, tap_tensors, first)
        if tap_tensors:
            tap_tensors = [taps.contiguous() for taps in tap_tensors]

        call = self._prepare(
            is_down,
            first.device.index or 0,
            first.dtype,
            signal_shape,
            cascade,
            result_format(first),
            not any([each.data_ptr() & 15 for each in inputs]),  # results always are aligned
            *[(each.shape, each.stride()) for each in (*inputs, *tap_tensors)],
        )
        results = [first.new_empty_strided(shape, strides) for shape, strides in call.results]
        # The allocator orders any later use of the scratch memory after these launches.
        scratch = [first.new_empty(size) for size in call.scratch_sizes]
        data = (*inputs, *results) if is_down else (*results, *inputs)
        self._launch(call, (*data, *tap_tensors, *scratch))
        return results

    def _prepare_anew(
        self,
        is_down: bool,
        ordinal: int,
        dtype: torch.dtype,
        signal_shape: Sizes,
        cascade: Cascade,
        memory_format: torch.memory_format,
        aligned: bool,
        *given: tuple[Sizes, Sizes],
    ) -> _Call:
        """``given`` has the shape and strides of each input, and then of each tap tensor."""
        shapes = band_shapes(signal_shape, cascade)
        input_count = len(given) - cascade.taps.count(())
        inputs = [Layout(*each) for each in given[:input_count]]
        if not is_down:
            _check_bands(inputs, signal_shape, cascade)

        order = axis_order(len(signal_shape), memory_format)
        results = [dense_layout(shape, order) for shape in (shapes if is_down else [signal_shape])]
        if 0 in signal_shape:
            return _Call(results, ordinal, self.gpu(ordinal))

        problem = describe(
            _native.Direction.down if is_down else _native.Direction.up,
            dtype,
            signal_shape,
            [each.strides for each in (inputs + results if is_down else results + inputs)],
            order,
            cascade,
            [Layout(*each) for each in given[input_count:]],
            aligned,
        )
        call = self._plan(problem, ordinal)
        parts = 2 if dtype.is_complex else 1
        scratch_sizes = [size // parts for size in call.scratch_sizes]
        return call._replace(results=results, scratch_sizes=scratch_sizes)

    def _prepare_correlation_anew(
        self,
        ordinal: int,
        dtype: torch.dtype,
        cascade: Cascade,
        memory_format: torch.memory_format,
        taps_shape: Sizes,
        *given: tuple[Sizes, Sizes],
    ) -> _Call:
        """The one result is the stack of partial sums."""
        signal, *bands = inputs = [Layout(*each) for each in given]
        _check_bands(bands, signal.shape, cascade)
        if 0 in signal.shape:
            return _Call([dense_layout((0, *taps_shape))], ordinal, self.gpu(ordinal))

        problem = describe(
            _native.Direction.correlate,
            dtype,
            signal.shape,
            [each.strides for each in inputs],
            axis_order(len(signal.shape), memory_format),
            cascade,
            [dense_layout(taps_shape)],
        )
        call = self._plan(problem, ordinal)
        count = call.scratch_sizes[0] // math.prod(taps_shape)
        return call._replace(results=[dense_layout((count, *taps_shape))])

    def _plan(self, problem: _native.Problem, ordinal: int) -> _Call:
        gpu = self.gpu(ordinal)
        plan = _native.Plan(problem, gpu.device.limits)
        functions = []
        for each in plan.launches:
            _LOG.debug(
                "%s: %d blocks of %d threads, %d bytes of shared memory; %s",
                *(each.kernel, each.blocks, each.threads, each.shared_bytes, each.summary),
            )
            functions.append(gpu.function(each))
        return _Call((), ordinal, gpu, plan, functions, plan.scratch_sizes)
