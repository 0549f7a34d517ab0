"""Lists of series of unequal lengths. A list stands for the batch that padding would make of it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import has_entries, integer, resolve_axes
from ..._runtime.plans import Tensors
from ..._runtime.transfer import to_device
from .lengths import Lengths
from .recipe import Windows, rows_shape

# Takes a padded batch, its lengths and its tap tensors to their table.
TableOf = Callable[[Tensor, Tensors, Tensors], Tensor]


class Series(NamedTuple):
    original: Array  # the first entry, as it came
    tensors: list[Tensor]  # with their transformed axis last
    axis: int  # where that axis was, in the padded batch

    def stand_in(self) -> Tensor:
        """The padded batch in all but its values, without any memory."""
        first = self.tensors[0]
        shape = len(self.tensors), *first.shape[:-1], max(self._sizes())
        return first.new_zeros(()).expand(shape).movedim(-1, self.axis)

    def lengths(self) -> Lengths:
        sizes = self._sizes()
        values = self._on_device(sizes).view(-1, *[1] * (self.tensors[0].ndim - 1))
        known = None if torch.compiler.is_compiling() else np.array(sizes)
        return Lengths(values, known, max(sizes), are_of_a_list=True)

    def table(self, table_of: TableOf, tap_tensors: Tensors, windows: Windows | None) -> Tensor:
        """Series of about one length form a batch, so that padding at most doubles the memory."""
        sizes = self._sizes()
        groups: dict[int, list[int]] = {}
        for index, size in enumerate(sizes):
            key = 0 if torch.compiler.is_compiling() else size.bit_length()
            groups.setdefault(key, []).append(index)

        tables = []
        for group in groups.values():
            own = self._replace(tensors=[self.tensors[index] for index in group])
            taps = [
                each if len(each) == 1 else each[self._on_device(group)] for each in tap_tensors
            ]
            table = table_of(own._padded(), [own.lengths().values], taps)
            if windows is not None:
                lacking = rows_shape((max(sizes),), windows)[0] - table.shape[-3]
                table = torch.nn.functional.pad(table, (0, 0, 0, 0, 0, lacking), value=torch.nan)
            tables.append(table)
        order = self._on_device([index for group in groups.values() for index in group])
        return torch.cat(tables).index_select(0, order.argsort())

    def _sizes(self) -> list[int]:
        return [each.shape[-1] for each in self.tensors]

    def _on_device(self, numbers: list[int]) -> Tensor:
        return to_device(torch.tensor(numbers, device="cpu"), self.tensors[0].device)

    def _padded(self) -> Tensor:
        first, width = self.tensors[0], max(self._sizes())
        zeros = first.new_zeros((*first.shape[:-1], width))
        parts = [part for each in self.tensors for part in (each, zeros[..., each.shape[-1] :])]
        rows: Tensor = arrays.concatenate(parts, -1).unflatten(-1, (len(self.tensors), width))
        return rows.movedim(-2, 0)


def has_tensors(data: Array) -> bool:
    return isinstance(data, (list, tuple)) and len(data) > 0 and isinstance(data[0], Tensor)


def series_of(data: Array, axis: Any) -> Series | None:
    """None unless the data is a list, or a column of objects, whose entries differ in shape."""
    if isinstance(data, Tensor):
        return None
    is_listed = isinstance(data, (list, tuple))
    if not (is_listed or (getattr(data, "ndim", 0) == 1 and data.dtype == object)):
        return None
    entries = list(data)
    if not entries or isinstance(entries[0], str) or not has_entries(entries[0]):
        return None
    shapes = [arrays.shape_of(each) for each in entries]
    if is_listed and all([shape == shapes[0] for shape in shapes]):
        return None

    (axis,) = resolve_axes((integer("axis", axis),), (len(entries), *shapes[0]))
    if axis == 0:
        raise ValueError("axis 0 is the list itself: the series in data run along axis 1 or later")
    rest = [(*shape[: axis - 1], *shape[axis:]) for shape in shapes]
    for index, shape in enumerate(shapes):
        if len(shape) != len(shapes[0]) or rest[index] != rest[0]:
            raise ValueError(
                f"the series in data may differ only along axis, which is {axis} if the list is "
                f"axis 0; data[0] has the shape {shapes[0]}, and data[{index}] has {shape}"
            )
    tensors = [each.movedim(axis - 1, -1) for each in arrays.to_tensors("data", entries)]
    return Series(entries[0], tensors, axis)
