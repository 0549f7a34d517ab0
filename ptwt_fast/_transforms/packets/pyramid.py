"""Pyramids: a cascade that keeps all bands of every level as channels, its approximation too.

Going down, each level splits the approximation of the one before. The transpose *collapses* a
pyramid: from the coarsest level on, it adds each level's signal to the next approximation. Written
with slices of single levels, that would take the host several times as long as the GPU.
"""

from dataclasses import dataclass, replace

from torch import Tensor

from ..._arguments.modes import Modes
from ..._arguments.wavelets import Wavelets
from ..._cascade.description import fixed_arguments
from ..._cascade.maps import DwtUp
from ..._ops.dispatch import run, run_again
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.routing import chosen_backend
from ..._runtime.strides import Sizes
from . import pyramid_plans
from .channels import AsChannels, Channels, analysis_of, run_merged, synthesis_of
from .maps import PacketsDown
from .orders import read_order
from .pyramid_plans import Level
from .reference import Packets, level_shapes, merged_shape


def to_pyramid(data: Tensor, wavelet: Wavelets, mode: Modes, channels: Channels) -> list[Tensor]:
    """The bands of each level, finest first."""
    known_by = fixed_arguments(to_pyramid, wavelet, mode, channels)
    if known_by and (results := run_again(known_by, (data,))):
        return results
    shapes: list[Sizes] = [data.shape]
    for _ in range(channels.level):
        down, taps = analysis_of(data, shapes[-1], wavelet, mode, channels._replace(level=1))
        shapes.append(level_shapes(shapes[-1], down.packets.cascade)[-1])
    pyramid = _Pyramid(down.packets, tuple(shapes[:-1]), True, chosen_backend())
    return run_merged(pyramid, [data], taps, known_by)


def from_pyramid(
    levels: Tensors, wavelet: Wavelets, mode: Modes, channels: Channels, sizes: Sizes | None
) -> Tensor:
    known_by = fixed_arguments(from_pyramid, wavelet, mode, channels, sizes)
    if known_by and (results := run_again(known_by, levels)):
        return results[0]
    up, taps = synthesis_of(levels[0], wavelet, mode, channels._replace(level=1), sizes)
    shapes = level_shapes(up.signal_shape, up.packets.cascade._replace(levels=len(levels)))
    pyramid = _Pyramid(up.packets, tuple(shapes[:-1]), False, chosen_backend())
    found, expected = [tuple(each.shape) for each in levels], pyramid.data_shapes()
    if found != expected:
        raise ValueError(
            f"levels must be those of one signal, finest first, with the shapes {expected}; "
            f"got {found}"
        )
    return run_merged(pyramid, levels, taps, known_by)[0]


@dataclass(eq=False)
class _Pyramid(Map):
    """The data is the signal or the bands of each level, and the extras are the tap tensors."""

    packets: Packets  # of one level
    shapes: tuple[Sizes, ...]  # of the signal that each level splits
    is_down: bool
    choice: str

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        cascade, band_axis, text = self.packets
        order = read_order(text, len(cascade.axes))
        digits = [order.bands.index(band) for band in range(len(order.bands))]
        splits = [AsChannels(PacketsDown(self.packets, each, self.choice)) for each in self.shapes]
        results: list[Tensor] = []
        if self.is_down:
            for split in splits:
                results += split.compose(data, taps)
                data = [results[-1].reshape(split.stack_shape).select(band_axis, digits[0])]
            return results
        for level in range(len(splits) - 1, -1, -1):
            views = data[level].reshape(splits[level].stack_shape).unbind(band_axis)
            bands = [-views[i] if order.negated[i] else views[i] for i in digits]
            if results:
                bands[0] = bands[0] + results[0]
            results = run(DwtUp(cascade, self.shapes[level], self.choice), bands, taps)
        return results

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        # Autograd forbids editing in place a view that a custom function returned.
        return [each.clone() if self.is_down else each for each in self.compose(data, taps)]

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        levels = tuple([Level(self.packets, shape) for shape in self.shapes])
        if self.is_down:
            return pyramid_plans.down(backend, levels, data[0], taps)
        return pyramid_plans.up(backend, levels, data, taps)

    def data_shapes(self) -> Shapes:
        return [self.shapes[0]] if self.is_down else self._level_shapes()

    def result_shapes(self) -> Shapes:
        return self._level_shapes() if self.is_down else [self.shapes[0]]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        return replace(self, is_down=not self.is_down), gradients, taps

    def on_shards(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return self.compose(data, taps)

    def _level_shapes(self) -> Shapes:
        return [merged_shape(shape, self.packets) for shape in self.shapes]
