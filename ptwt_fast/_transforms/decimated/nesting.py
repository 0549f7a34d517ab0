"""Where ``coeffs_to_array`` puts each band.

Along each axis a level has a low and a high half. That makes one *cell* for each key. The cell that
is low along all axes is the *corner*, which holds the coarser levels. A band begins where its cell
does, and what it leaves of the cell is a *gap*.
"""

from collections.abc import Sequence
from typing import Any

from ..._arguments.integers import Axes
from ..._cascade.containers import band_keys
from ..._cascade.placement import CONCATENATE, Join, Placement

Shape = tuple[int, ...]


class Nest:
    """The layout of bands with these shapes. It does not change once it is made.

    The approximation is the first band, and ``keys`` names the others, level by level. The pieces
    of the ``placement`` are the bands and then the ``gaps``.
    """

    def __init__(self, shapes: Sequence[Shape], keys: Sequence[Sequence[str]], axes: Axes) -> None:
        self._shapes, self._keys, self._axes = shapes, keys, axes
        self.shape = tuple(shapes[0])
        self.places = [tuple([slice(size) for size in shapes[0]])]
        self.gaps: list[Shape] = []
        self.placement: Placement = 0
        for level in keys:
            self._add_level({key: len(self.places) + i for i, key in enumerate(level)})

    def slices(self) -> list[Any]:
        """The places in the containers of ``wavedecn``, which the caller may keep and change."""
        slices: list[Any] = [self.places[0]]
        start = 1
        for level in self._keys:
            slices.append({key: self.places[start + i] for i, key in enumerate(level)})
            start += len(level)
        return slices

    def _add_level(self, bands: dict[str, int]) -> None:
        if not bands:
            raise ValueError("each level in coeffs must have a band, got an empty dict")
        self.places += [self._place(key, self._shapes[band]) for key, band in bands.items()]
        highs = [max([self._shapes[band][axis] for band in bands.values()]) for axis in self._axes]

        cells = [self.placement]
        for key in band_keys(len(self._axes))[1:]:
            cell = list(self.shape)
            for axis, letter, high in zip(self._axes, key, highs, strict=True):
                cell[axis] = high if letter == "d" else cell[axis]
            cells.append(self._with_gaps(bands[key], cell) if key in bands else self._gap(cell))
        # Neighbours in the order of the keys differ along the last axis.
        for axis in self._axes[::-1]:
            pairs = [(cells[i], cells[i + 1]) for i in range(0, len(cells), 2)]
            cells = [Join(CONCATENATE, axis, pair) for pair in pairs]
        self.placement = cells[0]

        shape = list(self.shape)
        for axis, high in zip(self._axes, highs, strict=True):
            shape[axis] = shape[axis] + high
        self.shape = tuple(shape)

    def _place(self, key: str, shape: Shape) -> tuple[slice, ...]:
        letters, corner = dict(zip(self._axes, key, strict=True)), self.shape
        place = []
        for axis, (size, taken) in enumerate(zip(shape, corner)):  # noqa: B905
            if letters.get(axis) == "d":
                place.append(slice(taken, taken + size))
            elif axis in letters and size <= taken:
                place.append(slice(size))
            elif size == taken:
                place.append(slice(None))
        if not len(place) == len(shape) == len(corner):
            raise ValueError(
                f"coeffs must be the bands of one signal: a band {key!r} of shape {tuple(shape)} "
                f"does not fit beside coarser bands that take up {corner}"
            )
        return tuple(place)

    def _with_gaps(self, band: int, cell: list[int]) -> Placement:
        """The band, with a gap after it along each axis on which it does not fill its cell."""
        placement: Placement = band
        shape = list(self._shapes[band])
        for axis in self._axes:
            missing = cell[axis] - shape[axis]
            # A size that a tracer follows may be 0 in one call and not in the next.
            if not (type(missing) is int and missing == 0):
                shape[axis] = missing
                placement = Join(CONCATENATE, axis, (placement, self._gap(shape)))
                shape[axis] = cell[axis]
        return placement

    def _gap(self, shape: list[int]) -> Placement:
        self.gaps.append(tuple(shape))
        return len(self._shapes) + len(self.gaps) - 1
