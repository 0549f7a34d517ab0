"""The packet maps on the native back ends."""

import math
from typing import Final

import torch
from torch import Tensor

from ... import _native
from ..._cascade.native import check_bands, native_problem, placed_taps, prepare_with_taps
from ..._runtime import plans
from ..._runtime.constants import cached
from ..._runtime.cpu import CpuBackend
from ..._runtime.dtypes import HALF_TYPES
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import Sizes, dense_layout, memory_order
from .orders import BandOrder, read_order, write_order
from .reference import Packets, channel_axes, is_channels_last, stacked_shape

_PLANNERS: Final = plans.Planners(_native.cpu_packet_plan, _native.packet_plan)
# No memory holds more elements than this, and planning for them would take for ever.
_MOST_ELEMENTS: Final = 1 << 42


def transform(
    backend: Backend, data: Tensor, shape: Sizes, packets: Packets, taps: Tensors, is_down: bool
) -> Compute | None:
    """``shape`` is the signal's, whichever of the two maps this is."""
    description = is_down, shape, packets, is_channels_last(data, packets, stacked=not is_down)
    is_cpu = isinstance(backend, CpuBackend)
    order = read_order(packets.order, len(packets.cascade.axes))
    if any(order.negated) and not prepare_with_taps(
        backend, prepare_packets, description, (data,), taps
    ):
        return _with_signs(backend, data, shape, packets, taps, is_down)
    if not (is_cpu and data.dtype in HALF_TYPES and packets.cascade.levels > 1):
        return prepare_with_taps(backend, prepare_packets, description, (data,), taps)

    # The kernels keep the stacks between levels in the data's dtype. But on the CPU we promise to
    # round half types only once, so these go through float32.
    def in_float32(data: Tensors, taps: Tensors) -> list[Tensor]:
        dense_taps = [each.contiguous() for each in taps]
        (result,) = backend.execute(prepare_packets, description, [data[0].float()], dense_taps)
        return [result.to(data[0].dtype)]

    return in_float32


def _with_signs(
    backend: Backend, data: Tensor, shape: Sizes, packets: Packets, taps: Tensors, is_down: bool
) -> Compute:
    """The map of an order whose signs the kernels refuse. Those take a pass of their own."""
    count = len(packets.cascade.axes)
    order = read_order(packets.order, count)
    unsigned = write_order(order._replace(negated=(False,) * 2**count), count)
    signs = _signs, order, packets.cascade.levels, len(shape) - packets.band_axis, data.dtype

    def compute(data: Tensors, taps: Tensors) -> list[Tensor]:
        factors, given = cached(data[0].device, *signs), data[0]
        if not is_down:
            # The layout of the bands decides that of the result, so the product has to keep it.
            keeps = is_channels_last(given, packets, stacked=True)
            axes = memory_order(given.ndim, channel_axes(packets, stacked=True) if keeps else ())
            signed = given.new_empty_strided(*dense_layout(given.shape, axes))
            given = torch.mul(given, factors, out=signed)
        plain = transform(backend, given, shape, packets._replace(order=unsigned), taps, is_down)
        assert plain is not None
        (result,) = plain([given], taps)
        return [result.mul_(factors) if is_down else result]

    return compute


def _signs(order: BandOrder, levels: int, later_axes: int, dtype: torch.dtype) -> Tensor:
    """The sign of each band of a stack, in a shape that broadcasts against it."""
    signs = [1]
    for _ in range(levels):
        signs = [-sign if is_negated else sign for sign in signs for is_negated in order.negated]
    return torch.tensor(signs, dtype=dtype, device="cpu").view(-1, *[1] * later_axes)


def prepare_packets(
    backend: Backend,
    request: Request,
    is_down: bool,
    signal_shape: Sizes,
    packets: Packets,
    channels_last: bool,
) -> PreparedCall | None:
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
    bands, negated, last_level_first = read_order(packets.order, len(cascade.axes))
    digits = sorted(range(len(bands)), key=bands.__getitem__)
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
        _native.BandOrder(digits, [negated[digit] for digit in digits], last_level_first),
    )
    plan = backend.plan(_PLANNERS, request.ordinal, problem)
    if plan is None:
        return None
    return PreparedCall(results, plan, plans.scratch_of(plan, request.dtype), not is_down, extras)
