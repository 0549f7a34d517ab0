"""The packet maps on the native back ends."""

import math
from typing import Final

from torch import Tensor

from ... import _native
from ..._cascade.native import check_bands, native_problem, placed_taps, prepare_with_taps
from ..._runtime import plans
from ..._runtime.cpu import CpuBackend
from ..._runtime.dtypes import HALF_TYPES
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import Sizes, dense_layout
from .reference import Packets, channel_axes, is_channels_last, memory_order, stacked_shape

_PLANNERS: Final = plans.Planners(_native.cpu_packet_plan, _native.packet_plan)
# No memory holds more elements than this, and planning for them would take for ever.
_MOST_ELEMENTS: Final = 1 << 42


def transform(
    backend: Backend, data: Tensor, shape: Sizes, packets: Packets, taps: Tensors, is_down: bool
) -> Compute | None:
    """``shape`` is the signal's, whichever of the two maps this is."""
    description = is_down, shape, packets, is_channels_last(data, packets, stacked=not is_down)
    if not (
        data.dtype in HALF_TYPES and packets.cascade.levels > 1 and isinstance(backend, CpuBackend)
    ):
        return prepare_with_taps(backend, prepare_packets, description, (data,), taps)

    # The kernels keep the stacks between levels in the data's dtype. But on the CPU we promise to
    # round half types only once, so these go through float32.
    def in_float32(data: Tensors, taps: Tensors) -> list[Tensor]:
        dense_taps = [each.contiguous() for each in taps]
        (result,) = backend.execute(prepare_packets, description, [data[0].float()], dense_taps)
        return [result.to(data[0].dtype)]

    return in_float32


def prepare_packets(
    backend: Backend,
    request: Request,
    is_down: bool,
    signal_shape: Sizes,
    packets: Packets,
    channels_last: bool,
) -> PreparedCall:
    def order(shape: Sizes, *, stacked: bool) -> Sizes:
        innermost = channel_axes(packets, stacked=stacked) if channels_last else ()
        return memory_order(len(shape), innermost)

    cascade, band_axis, _ = packets
    given, shape = request.layouts[0], stacked_shape(signal_shape, packets)
    check_bands([given], [signal_shape if is_down else shape])
    signal_order = order(signal_shape, stacked=False)
    signal = given if is_down else dense_layout(signal_shape, signal_order)
    stacked = dense_layout(shape, order(shape, stacked=True)) if is_down else given
    results = [Buffer(*(stacked if is_down else signal), request.dtype)]
    if 0 in signal_shape:
        return PreparedCall(results)
    if math.prod(shape) > _MOST_ELEMENTS:
        raise ValueError(f"bands of shape {shape} cannot exist")

    # To the planners, all bands have the strides of the first, and lie a fixed distance apart.
    band_strides = (*stacked.strides[:band_axis], *stacked.strides[band_axis + 1 :])
    cascade, tap_layouts, extras = placed_taps(backend, request, cascade, len(signal_shape))
    problem = _native.PacketProblem(
        native_problem(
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
    assert plan is not None
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype), not is_down, extras)
