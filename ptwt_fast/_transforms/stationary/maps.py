"""The map of a stationary cascade with a selection. Each direction is the other's gradient.

The gradients of taps are those of the plain cascade, with the bands made whole by torch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments.modes import PERIODIZATION
from ..._cascade.cascade import Cascade
from ..._cascade.native import prepare_with_taps
from ..._cascade.schema import CASCADE, check_bands, read_cascade, read_stationary, write_cascade
from ..._cascade.stationary_maps import SwtDown, SwtUp
from ..._ops.dispatch import run
from ..._ops.library import register
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.cpu import CpuBackend
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.strides import result_format
from . import selection as selecting
from .native import prepare_selection
from .selection import ALL, LOWEST, TRIMMED, UNSTACKED, Selection, selected_shapes, signal_shape_of

_Runner = Callable[[Map, Tensors, Tensors], list[Tensor]]


@register
@dataclass(eq=False)
class SelectionMap(Map):
    """The data is the signal or the tensors that hold the bands. The extras are the tap tensors.

    Fixed filters may have an odd length here. Their ``shift`` is (1 - F) / 2.
    """

    # ``firsts`` joins those of all bands.
    schema = (
        f"swt_select(Tensor[] data, Tensor[] tap_tensors, bool is_down, {CASCADE}, "
        "int start_level, int kept, int[] dropped, int[] firsts, int band_axis, str backend) "
        "-> Tensor[]"
    )

    is_down: bool
    cascade: Cascade
    selection: Selection
    signal_shape: tuple[int, ...]
    choice: str

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return self._select(lambda plain, data, taps: plain.reference(data, taps), data, taps)

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return self._select(run, data, taps)

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        def run_natively(plain: Map, data: Tensors, taps: Tensors) -> list[Tensor]:
            return (plain.native(backend, data, taps) or plain.reference)(data, taps)

        # Whether there are fused kernels does not depend on the strides of the taps.
        description = self.is_down, self.signal_shape, self.cascade, self.selection
        if backend.prepare(prepare_selection, description, data, [t.contiguous() for t in taps]):
            return prepare_with_taps(backend, prepare_selection, description, data, taps)
        return lambda data, taps: self._select(run_natively, data, taps)

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        description = self.is_down, self.signal_shape, self.cascade, self.selection
        return backend.execute_on_arrays(prepare_selection, description, data)

    def data_shapes(self) -> Shapes:
        return [self.signal_shape] if self.is_down else self._held_shapes()

    def result_shapes(self) -> Shapes:
        return self._held_shapes() if self.is_down else [self.signal_shape]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        return replace(self, is_down=not self.is_down), gradients, taps

    @property
    def has_joint_gradients(self) -> bool:  # type: ignore[override]
        return self.selection.kept == TRIMMED

    def joint_gradients(
        self, gradients: Tensors, data: Tensors, taps: Tensors, with_data: bool, /
    ) -> tuple[Tensors, Tensors]:
        arguments, axes = (self.cascade, self.signal_shape, self.choice), self.cascade.axes
        bands = selecting.whole_bands(gradients if self.is_down else data, axes, self.selection)
        if self.is_down:
            return SwtDown(*arguments).joint_gradients(bands, data, taps, with_data)
        of_bands, of_taps = SwtUp(*arguments).joint_gradients(gradients, bands, taps, with_data)
        if with_data:
            of_bands = selecting.held_bands(of_bands, gradients[0], axes, self.selection)
        return of_bands, of_taps

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        is_stacked, (first, *_) = self.selection.band_axis != UNSTACKED, data
        memory_format = torch.contiguous_format if is_stacked else result_format(first)
        return [
            torch.empty(shape, dtype=first.dtype, device=first.device, memory_format=memory_format)
            for shape in self.result_shapes()
        ]

    def batched(self, size: int) -> Self:
        cascade = self.cascade._replace(axes=tuple(axis + 1 for axis in self.cascade.axes))
        at = self.selection.band_axis
        selection = self.selection._replace(band_axis=at + (at != UNSTACKED))
        return type(self)(self.is_down, cascade, selection, (size, *self.signal_shape), self.choice)

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        at = self.selection.band_axis
        of_signal = [i for i in range(len(self.signal_shape)) if i not in self.cascade.axes]
        of_bands = [axis + (0 <= at <= axis) for axis in of_signal]
        return (of_signal, of_bands) if self.is_down else (of_bands, of_signal)

    def with_batch_of(self, data: Tensor) -> Self:
        shape: tuple[int, ...] = data.shape
        if not self.is_down:
            shape = signal_shape_of(shape, self.cascade.axes, self.selection)
        return replace(self, signal_shape=shape)

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        data, taps, is_down, *flat_cascade, start_level, kept, dropped, firsts, at, choice = (
            arguments
        )
        if not data:
            raise ValueError("data must hold the signal or the bands")
        first, axes = data[0], flat_cascade[0]
        rank = first.ndim - (not is_down and at != UNSTACKED)
        selection = _read_selection(kept, dropped, firsts, at, axes, rank)
        shape = tuple(first.shape) if is_down else signal_shape_of(first.shape, axes, selection)
        cascade = _read_cascade(first, shape, taps, flat_cascade, start_level, selection)
        check_bands(data, first, [shape] if is_down else selected_shapes(shape, cascade, selection))
        return cls(is_down, cascade, selection, shape, choice), data, taps

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        kept, dropped, firsts, band_axis = self.selection
        cascade = *write_cascade(self.cascade), self.cascade.start_level
        selection = kept, list(dropped), [first for each in firsts for first in each], band_axis
        return data, taps, self.is_down, *cascade, *selection, self.choice

    def _held_shapes(self) -> list[tuple[int, ...]]:
        return selected_shapes(self.signal_shape, self.cascade, self.selection)

    def _select(self, runner: _Runner, data: Tensors, taps: Tensors) -> list[Tensor]:
        """The results, from the maps of plain cascades, which ``runner`` runs."""

        def split(signal: Tensor, cascade: Cascade, taps: Tensors) -> list[Tensor]:
            return runner(SwtDown(cascade, self.signal_shape, self.choice), [signal], taps)

        def merge(bands: Tensors, cascade: Cascade, taps: Tensors) -> Tensor:
            return runner(SwtUp(cascade, self.signal_shape, self.choice), bands, taps)[0]

        if self.is_down:
            return selecting.down(split, data[0], self.cascade, self.selection, taps)
        return [selecting.up(merge, data, self.cascade, self.selection, taps)]


def _read_selection(
    kept: int, dropped: list[int], firsts: list[int], band_axis: int, axes: list[int], rank: int
) -> Selection:
    if not (
        kept in (TRIMMED, ALL, LOWEST)
        and (kept != LOWEST or len(axes) == 1)
        and UNSTACKED <= band_axis <= rank
        and axes
        and all(0 <= axis < rank for axis in axes)
        and len(dropped) == (len(axes) if firsts else 0)
        and all(each >= 0 for each in dropped)
        and len(firsts) % len(axes) == 0
    ):
        raise ValueError(
            f"{kept=}, {dropped=}, {firsts=} and {band_axis=} are not a selection along {axes=} "
            f"of a signal with {rank} axes"
        )
    by_band = [tuple(firsts[i : i + len(axes)]) for i in range(0, len(firsts), len(axes))]
    return Selection(kept, tuple(dropped), tuple(by_band), band_axis)


def _read_cascade(
    data: Tensor,
    shape: Sequence[int],
    taps: Tensors,
    flat_cascade: Sequence[Any],
    start_level: int,
    selection: Selection,
) -> Cascade:
    axes, modes, lengths, values, levels = flat_cascade
    cascade = read_cascade(
        data, shape, taps, axes, modes, lengths, values, levels, may_be_odd=not taps
    )
    cascade = read_stationary(cascade, start_level)
    if selection.firsts and not (
        selection.kept != ALL
        and len(selection.firsts) == selecting.band_count(cascade, selection.kept)
        and all(mode == PERIODIZATION for mode in cascade.modes)
        and all(shape[a] > each for a, each in zip(cascade.axes, selection.dropped, strict=True))
    ):
        raise ValueError(f"{selection} does not crop the bands of a signal of shape {tuple(shape)}")
    return cascade
