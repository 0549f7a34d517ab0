"""Packets whose bands become channels, in the order, with the signs and at the scale of a network.

Images (B, C, H, W) give a stack (B, C, K, h, w) or (B, K, C, h, w), which is viewed as
(B, C * K, h, w). The kernels write the bands in their order. The gain goes into the taps, and so do
the signs, as far as they are a product of one sign for each axis.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Final, NamedTuple

import torch
from torch import Tensor

from ..._arguments.modes import Modes
from ..._arguments.wavelets import Wavelets
from ..._cascade.decimated import tap_tensors_of
from ..._cascade.description import fixed_arguments, recall
from ..._ops.dispatch import run, run_again
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.routing import chosen_backend
from ..._runtime.strides import Sizes, dense_layout, memory_order
from ..._runtime.torch_private import may_skip_dispatcher
from . import arguments
from .maps import PacketsDown, PacketsUp
from .orders import BandOrder, band_order, write_order
from .reference import Packets, is_channels_last, merged_shape, stacked_shape

LAYOUTS: Final = ("channel", "band")
# These spell the axes after the channels in errors, by their number.
_SIZES: Final = {1: "length", 2: "height, width", 3: "depth, height, width"}


class Channels(NamedTuple):
    """How a network holds its bands: the checked arguments of ``WaveletDown`` and its inverse."""

    axes: tuple[int, ...]
    level: int
    bands: tuple[str, ...]
    layout: str
    gain: float

    def band_count(self) -> int:
        return 1 << (len(self.axes) * self.level)

    def band_axis(self) -> int:
        return 2 if self.layout == "channel" else 1


def to_channels(data: Tensor, wavelet: Wavelets, mode: Modes, channels: Channels) -> Tensor:
    known_by = fixed_arguments(to_channels, wavelet, mode, channels)
    if known_by and (results := run_again(known_by, (data,))):
        return results[0]
    down, taps = analysis_of(data, data.shape, wavelet, mode, channels)
    return (
        run_merged(AsChannels(down), [data], taps, known_by)[0] if channels.level else data.clone()
    )


def from_channels(
    data: Tensor, wavelet: Wavelets, mode: Modes, channels: Channels, sizes: tuple[int, ...] | None
) -> Tensor:
    known_by = fixed_arguments(from_channels, wavelet, mode, channels, sizes)
    if known_by and (results := run_again(known_by, (data,))):
        return results[0]
    up, taps = synthesis_of(data, wavelet, mode, channels, sizes)
    return run_merged(AsChannels(up), [data], taps, known_by)[0] if channels.level else data.clone()


def analysis_of(
    data: Tensor, shape: Sizes, wavelet: Wavelets, mode: Modes, channels: Channels
) -> tuple[PacketsDown, Tensors]:
    """The checked map and its taps, for a signal of ``shape`` that is like ``data`` otherwise."""
    _check_rank("data", data, channels)
    order, factors = _order_and_factors(channels, channels.gain)
    packets = recall(
        arguments.analysis,
        *(wavelet, mode, channels.axes, shape, channels.level),
        *(order, channels.band_axis(), data.dtype.itemsize, data.is_cpu),
    )
    taps = tap_tensors_of(wavelet, packets.cascade, data, analysis=True)
    packets, taps = _scaled(packets, taps, factors)
    return PacketsDown(packets, shape, chosen_backend()), taps


def synthesis_of(
    data: Tensor, wavelet: Wavelets, mode: Modes, channels: Channels, sizes: Sizes | None
) -> tuple[PacketsUp, Tensors]:
    """The checked map and its taps, for the bands ``data`` of a signal with these ``sizes``."""
    _check_rank("bands", data, channels)
    count = channels.band_count()
    if data.shape[1] % count != 0:
        raise ValueError(
            f"bands must have a multiple of {count} channels, since ndim={len(channels.axes)} and "
            f"level={channels.level} make {count} bands of each; got {data.shape[1]} in the shape "
            f"{tuple(data.shape)}"
        )
    own = data.shape[1] // count
    pair = (own, count) if channels.layout == "channel" else (count, own)
    order, factors = _order_and_factors(channels, 1 / channels.gain)
    packets, shape = recall(
        arguments.synthesis,
        *(wavelet, mode, channels.axes, (data.shape[0], *pair, *data.shape[2:]), sizes),
        *(channels.level, order, channels.band_axis(), True),
    )
    taps: Tensors = ()
    if not all(packets.cascade.taps):
        taps = tap_tensors_of(wavelet, packets.cascade, data[:, :own], analysis=False)
    packets, taps = _scaled(packets, taps, factors)
    return PacketsUp(packets, shape, chosen_backend()), taps


def run_merged(map_: Map, data: Tensors, taps: Tensors, known_by: Hashable) -> list[Tensor]:
    """Runs a map that merges several operations for a plain call. Tracers see each of those."""
    if may_skip_dispatcher([*data, *taps]):
        return run(map_, data, taps, known_by)
    return map_.compose(data, taps)


class AsChannels(Map):
    """A packet map whose stack has its bands and its channels along one axis.

    A view of the stack would be another node for autograd. A network has many such layers, and at
    the coarser levels its time is that of the host.
    """

    def __init__(self, map_: PacketsDown | PacketsUp) -> None:
        self.map, self.choice = map_, map_.choice
        self.stack_shape = stacked_shape(map_.signal_shape, map_.packets)
        self.merged_shape = merged_shape(map_.signal_shape, map_.packets)

    def key(self) -> tuple[Any, ...]:
        return AsChannels, self.map.key()

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        if self.map.is_down:
            return [run(self.map, data, taps)[0].reshape(self.merged_shape)]
        return run(self.map, [data[0].reshape(self.stack_shape)], taps)

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        # Autograd forbids editing in place a view that a custom function returned.
        (result,) = self.compose(data, taps)
        return [result.clone() if self.map.is_down else result]

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        stack_shape = self.stack_shape
        if not self.map.is_down:
            up = self.map.native(backend, [data[0].view(stack_shape)], taps)
            return up and (lambda data, taps: up([data[0].view(stack_shape)], taps))
        down = self.map.native(backend, data, taps)
        is_last = is_channels_last(data[0], self.map.packets, stacked=False)
        order = memory_order(data[0].ndim, (1,) if is_last else ())
        shape, strides = dense_layout(self.result_shapes()[0], order)
        return down and (lambda data, taps: [down(data, taps)[0].as_strided_(shape, strides)])

    def data_shapes(self) -> Shapes:
        return [self.map.signal_shape if self.map.is_down else self.merged_shape]

    def result_shapes(self) -> Shapes:
        return [self.merged_shape if self.map.is_down else self.map.signal_shape]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        transpose: Any = self.map.data_gradient(gradients, taps)[0]
        return AsChannels(transpose), gradients, taps

    def on_shards(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return self.compose(data, taps)


def _check_rank(name: str, data: Tensor, channels: Channels) -> None:
    ndim = len(channels.axes)
    if data.ndim != 2 + ndim:
        sizes = _SIZES.get(ndim, f"{ndim} sizes")
        raise ValueError(
            f"{name} must have the {2 + ndim} axes (batch, channels, {sizes}) for ndim={ndim}, got "
            f"the shape {tuple(data.shape)}"
        )


def _order_and_factors(channels: Channels, gain: float) -> tuple[str, list[tuple[float, float]]]:
    """The order for the kernels, and the factors of each axis's low-pass and high-pass taps."""
    count = len(channels.axes)
    # Applied again, a layer that keeps a band's channels together puts its new bands outermost.
    order = band_order(channels.bands, count, last_level_first=channels.layout == "band")
    is_negated = dict(zip(order.bands, order.negated, strict=True))

    # An axis gets a minus for high-pass if its own detail differs in sign from the approximation.
    bits = [1 << (count - 1 - i) for i in range(count)]
    flipped = [bit for bit in bits if is_negated[bit] != is_negated[0]]
    left = [
        (is_negated[band] != is_negated[0]) != (len([b for b in flipped if band & b]) % 2 == 1)
        for band in order.bands
    ]
    size = math.pow(abs(gain), 1 / count)
    lows = [-size if (gain < 0) != is_negated[0] else size] + [size] * (count - 1)
    factors = [(low, -low if bit in flipped else low) for low, bit in zip(lows, bits, strict=True)]
    return write_order(BandOrder(order.bands, tuple(left), order.last_level_first), count), factors


def _scaled(
    packets: Packets, tap_tensors: Sequence[Tensor], factors: Sequence[tuple[float, float]]
) -> tuple[Packets, list[Tensor]]:
    """The same packets and tap tensors, with the taps of each axis multiplied by its factors."""
    cascade, band_axis, order = packets
    given, fixed, tensors = list(tap_tensors), [], []
    for taps, (low, high) in zip(cascade.taps, factors, strict=True):
        fixed.append(
            tuple([tap * (low if 2 * i < len(taps) else high) for i, tap in enumerate(taps)])
        )
        if not taps:
            pair = given.pop(0)
            if (low, high) != (1, 1):
                pair = torch.stack([low * pair[..., 0, :], high * pair[..., 1, :]], -2)
            tensors.append(pair)
    return Packets(cascade._replace(taps=tuple(fixed)), band_axis, order), tensors
