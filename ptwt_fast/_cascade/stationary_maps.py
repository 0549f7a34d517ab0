"""The three maps of the stationary transform: those of ``dwt.py``, under operators of their own."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from .._ops import library
from .._ops.map import Call, Tensors
from . import schema
from .cascade import band_shapes
from .maps import Correlate, Down, Up, _CascadeMap

_STATIONARY = f"Tensor[] tap_tensors, {schema.CASCADE}, int start_level, str backend"


class _StationaryMap(_CascadeMap):
    def _arguments(self) -> tuple[Any, ...]:
        return *schema.write_cascade(self.cascade), self.cascade.start_level, self.backend

    def _down(self, signal: Tensors, taps: Tensors) -> Call:
        return StationaryDown(self.cascade, self.signal_shape, self.backend), signal, taps

    def _up(self, bands: Tensors, taps: Tensors) -> Call:
        return StationaryUp(self.cascade, self.signal_shape, self.backend), bands, taps

    def _correlate(self, signal: Tensors, bands: Tensors, taps: Tensors) -> Call:
        map_ = StationaryCorrelate(self.cascade, self.signal_shape, self.backend, taps[0].shape)
        return map_, signal, bands


class StationaryDown(_StationaryMap, Down):
    schema: ClassVar[str] = f"swt_down(Tensor signal, {_STATIONARY}) -> Tensor[]"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        signal, taps, *flat_cascade, start_level, backend = arguments
        cascade = schema.read_cascade(signal, signal.shape, taps, *flat_cascade)
        cascade = schema.read_stationary(cascade, start_level)
        return cls(cascade, signal.shape, backend), [signal], taps

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        return list(torch.ops.ptwt_fast.swt_down.default(*left, right, *self._arguments()))


class StationaryUp(_StationaryMap, Up):
    schema: ClassVar[str] = f"swt_up(Tensor[] bands, {_STATIONARY}) -> Tensor"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        bands, taps, *flat_cascade, start_level, backend = arguments
        shape = schema.read_signal_shape(bands, [], [])
        cascade = schema.read_cascade(bands[0], shape, taps, *flat_cascade)
        cascade = schema.read_stationary(cascade, start_level)
        schema.check_bands(bands, bands[0], band_shapes(shape, cascade))
        return cls(cascade, shape, backend), bands, taps

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        return [torch.ops.ptwt_fast.swt_up.default(left, right, *self._arguments())]


class StationaryCorrelate(_StationaryMap, Correlate):
    schema: ClassVar[str] = (
        "swt_correlate(Tensor signal, Tensor[] bands, SymInt[] taps_shape, int axis, int mode, "
        "int start_level, str backend) -> Tensor"
    )

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        signal, bands, taps_shape, axis, mode, start_level, backend = arguments
        step = schema.read_stationary(schema.read_step(signal, taps_shape, axis, mode), start_level)
        schema.check_bands(bands, signal, band_shapes(signal.shape, step))
        return cls(step, signal.shape, backend, tuple(taps_shape)), [signal], bands

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        step = (*self.axes, *self.cascade.modes, self.cascade.start_level)
        arguments = (*left, right, schema.write_sizes(self.taps_shape), *step, self.backend)
        return [torch.ops.ptwt_fast.swt_correlate.default(*arguments)]


library.register(StationaryDown)
library.register(StationaryUp)
library.register(StationaryCorrelate)
