"""The three maps in plain torch, for any device.

Everything is slicing and elementwise arithmetic, which torch can differentiate and export, and
which neither TF32 nor autocast touches. A sample enters a sum only where PyWavelets reads it, so
NaN spreads no further than it does there. An export to ONNX gets convolutions instead.
"""

from collections.abc import Sequence

from torch import Tensor

from ..._runtime.plans import Tensors
from ..._runtime.routing import is_exporting_onnx
from ..cascade import Cascade
from . import convolutions, decimated, stationary


def down(signal: Tensor, cascade: Cascade, taps: Tensors) -> list[Tensor]:
    if is_exporting_onnx() and convolutions.take(signal, cascade, taps):
        return convolutions.down(signal, cascade, taps)
    function = decimated.down if cascade.start_level is None else stationary.down
    return function(signal, cascade, taps)


def up(bands: Tensors, signal_shape: Sequence[int], cascade: Cascade, taps: Tensors) -> Tensor:
    if is_exporting_onnx() and convolutions.take(bands[0], cascade, taps):
        return convolutions.up(bands, signal_shape, cascade, taps)
    function = decimated.up if cascade.start_level is None else stationary.up
    return function(bands, signal_shape, cascade, taps)


def correlate(
    signal: Tensor, bands: Tensors, cascade: Cascade, taps_shape: Sequence[int]
) -> Tensor:
    function = decimated.correlate if cascade.start_level is None else stationary.correlate
    return function(signal, bands, cascade, taps_shape)
