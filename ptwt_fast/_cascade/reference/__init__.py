"""The three maps in plain torch, for any device.

Everything is slicing and elementwise arithmetic, which torch can differentiate and export, and
which neither TF32 nor autocast touches. A sample enters a sum only where PyWavelets reads it, so
NaN spreads no further than it does there.
"""

from collections.abc import Sequence

from torch import Tensor

from ..cascade import Cascade
from . import decimated, stationary


def down(signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
    function = decimated.down if cascade.start_level is None else stationary.down
    return function(signal, cascade, tap_tensors)


def up(
    bands: Sequence[Tensor],
    signal_shape: Sequence[int],
    cascade: Cascade,
    tap_tensors: Sequence[Tensor],
) -> Tensor:
    function = decimated.up if cascade.start_level is None else stationary.up
    return function(bands, signal_shape, cascade, tap_tensors)


def correlate(
    signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
) -> Tensor:
    function = decimated.correlate if cascade.start_level is None else stationary.correlate
    return function(signal, bands, cascade, taps_shape)
