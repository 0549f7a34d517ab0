"""The three maps of the stationary transform: those of ``maps.py``, with operators of their own."""

from typing import Any, Final

from .._ops.library import register
from .._ops.map import Map
from .._ops.operation import Application
from .._runtime.plans import Tensors
from .cascade import band_shapes
from .maps import CascadeMap, DwtCorrelate, DwtDown, DwtUp
from .schema import (
    CASCADE,
    check_bands,
    read_axis_level,
    read_cascade,
    read_signal_shape,
    read_stationary,
    write_cascade,
)

_STATIONARY: Final = f"Tensor[] tap_tensors, {CASCADE}, int start_level, str backend"


class _StationaryMap(CascadeMap):
    def _down(self) -> Map:
        return SwtDown(self.cascade, self.signal_shape, self.choice)

    def _up(self) -> Map:
        return SwtUp(self.cascade, self.signal_shape, self.choice)

    def _correlate(self, taps_shape: tuple[int, ...]) -> Map:
        return SwtCorrelate(self.cascade, self.signal_shape, self.choice, taps_shape)


@register
class SwtDown(_StationaryMap, DwtDown):
    schema = f"swt_down(Tensor signal, {_STATIONARY}) -> Tensor[]"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, taps, *flat_cascade, start_level, choice = arguments
        cascade = read_stationary(
            read_cascade(signal, signal.shape, taps, *flat_cascade), start_level
        )
        return cls(cascade, signal.shape, choice), [signal], taps

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return data[0], taps, *write_cascade(self.cascade), self.cascade.start_level, self.choice


@register
class SwtUp(_StationaryMap, DwtUp):
    schema = f"swt_up(Tensor[] bands, {_STATIONARY}) -> Tensor"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        bands, taps, *flat_cascade, start_level, choice = arguments
        shape = read_signal_shape(bands, [], [])
        cascade = read_stationary(read_cascade(bands[0], shape, taps, *flat_cascade), start_level)
        check_bands(bands, bands[0], band_shapes(shape, cascade))
        return cls(cascade, shape, choice), bands, taps

    def to_arguments(self, bands: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return bands, taps, *write_cascade(self.cascade), self.cascade.start_level, self.choice


@register
class SwtCorrelate(_StationaryMap, DwtCorrelate):
    schema = (
        "swt_correlate(Tensor signal, Tensor[] bands, SymInt[] taps_shape, int axis, int mode, "
        "int start_level, str backend) -> Tensor"
    )

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, bands, taps_shape, axis, mode, start_level, choice = arguments
        cascade = read_stationary(read_axis_level(signal, taps_shape, axis, mode), start_level)
        check_bands(bands, signal, band_shapes(signal.shape, cascade))
        return cls(cascade, signal.shape, choice, tuple(taps_shape)), [signal], bands

    def to_arguments(self, data: Tensors, bands: Tensors, /) -> tuple[Any, ...]:
        *decimated, choice = super().to_arguments(data, bands)
        return *decimated, self.cascade.start_level, choice
