"""The packet maps on the native back ends."""

import math
from collections.abc import Sequence
from typing import Any, Final

import torch
from numpy.typing import NDArray
from torch import Tensor

from ... import _native
from ..._runtime.cpu import CpuBackend
from ..._runtime.plans import Call, PlannedBackend, Planners, Request, check_bands, planned_call
from ..._runtime.strides import Sizes, dense_layout, describe
from .reference import Packets, channel_axes, is_channels_last, memory_order, stacked_shape

_PLANNERS: Final = Planners(_native.cpu_packet_plan, _native.packet_plan)
_HALF_TYPES: Final = (torch.float16, torch.bfloat16)
# No memory holds more, and the planners would take for ever to say how to fill it.
_MOST_ELEMENTS: Final = 1 << 42


def transform(
    backend: PlannedBackend,
    data: Tensor,
    signal_shape: Sequence[int],
    packets: Packets,
    tap_tensors: Sequence[Tensor],
    *,
    is_down: bool,
) -> Tensor:
    """Down takes the signal to the stacked bands, and up takes those to the signal."""
    channels_last = is_channels_last(data, packets, stacked=not is_down)
    dtype = data.dtype
    # On the CPU half types are rounded once, and the stacks between levels have the data's dtype.
    widens = dtype in _HALF_TYPES and packets.cascade.levels > 1 and isinstance(backend, CpuBackend)
    if widens:
        data = data.float()
    # To fit_taps, the band axis would be one more batch axis.
    member = data if is_down else data.select(packets.band_axis, 0)
    cascade, taps = backend.fit_taps(packets.cascade, tap_tensors, member)
    if cascade is not packets.cascade:
        packets = packets._replace(cascade=cascade)
    description = (is_down, tuple(signal_shape), packets, channels_last)
    (result,) = backend.execute(_prepare, description, (data,), taps)
    return result.to(dtype) if widens else result


def transform_array(
    backend: CpuBackend, data: NDArray[Any], signal_shape: Sizes, packets: Packets, *, is_down: bool
) -> NDArray[Any]:
    return backend.execute_on_arrays(_prepare, (is_down, signal_shape, packets, False), [data])[0]


def _prepare(
    backend: PlannedBackend,
    request: Request,
    is_down: bool,
    signal_shape: Sizes,
    packets: Packets,
    channels_last: bool,
) -> Call:
    def order(shape: Sizes, *, stacked: bool) -> Sizes:
        innermost = channel_axes(packets, stacked=stacked) if channels_last else ()
        return memory_order(len(shape), innermost)

    cascade, band_axis, _ = packets
    given, *tap_layouts = request.layouts
    shape = stacked_shape(signal_shape, packets)
    check_bands([given], [signal_shape if is_down else shape])
    signal_order = order(signal_shape, stacked=False)
    signal = given if is_down else dense_layout(signal_shape, signal_order)
    stacked = dense_layout(shape, order(shape, stacked=True)) if is_down else given
    results = [stacked if is_down else signal]
    if 0 in signal_shape:
        return Call(results)
    if math.prod(shape) > _MOST_ELEMENTS:
        raise ValueError(f"bands of shape {shape} cannot exist")

    band_strides = (*stacked.strides[:band_axis], *stacked.strides[band_axis + 1 :])
    problem = _native.PacketProblem(
        describe(
            _native.Direction.down if is_down else _native.Direction.up,
            request.dtype,
            signal_shape,
            [signal.strides, band_strides],
            signal_order,
            cascade,
            tap_layouts,
            request.aligned,
        ),
        stacked.strides[band_axis] * (2 if request.dtype.is_complex else 1),
        packets.order == "freq",
    )
    plan = backend.plan(_PLANNERS, request.ordinal, problem)
    return planned_call(results, plan, request.dtype, results_first=not is_down)
