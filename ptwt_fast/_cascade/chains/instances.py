"""The one form in which a chain sees its tensors.

An *instance* is one index of the untransformed axes, such as one channel of one image. A chain sees
a signal as (outer, transformed axes, lanes), with all three in the order of memory. Instance s of
the flattened batch is lane ``s % lanes`` of the outer index ``s // lanes``. A tensor that has no
such view is copied first.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ..._runtime.strides import Layout, Sizes, axis_order, dense_layout
from ..cascade import Cascade


class Instances(NamedTuple):
    """The caller's shape, and its axes by their roles."""

    shape: Sizes
    outer: Sizes
    inner: Sizes
    lanes: Sizes

    def order(self) -> Sizes:
        return (*self.outer, *self.inner, *self.lanes)

    def layout(self) -> Layout:
        """That of a dense signal in the caller's shape, which has this form."""
        return dense_layout(self.shape, self.order())

    def chain_shape(self) -> Sizes:
        outer, lanes = (
            math.prod([self.shape[a] for a in each]) for each in (self.outer, self.lanes)
        )
        return outer, *[self.shape[axis] for axis in self.inner], lanes

    def chain_strides(self, strides: Sizes) -> Sizes | None:
        """A signal's strides in this form, or None if it has no such view."""
        outer, lanes = (_one_stride(self.shape, strides, each) for each in (self.outer, self.lanes))
        if outer is None or lanes is None:
            return None
        return outer, *[strides[axis] for axis in self.inner], lanes

    def chain_cascade(self, cascade: Cascade) -> Cascade:
        return cascade._replace(axes=tuple([1 + self.inner.index(axis) for axis in cascade.axes]))

    def batch_shape(self) -> Sizes:
        return tuple([self.shape[axis] for axis in (*self.outer, *self.lanes)])

    def table_strides(self, table: Layout) -> tuple[int, int] | None:
        """The strides of a table along instances and bands, or None if it has no such view."""
        strides = [0 if size == 1 else stride for size, stride in zip(*table, strict=True)]
        batch = self.batch_shape()
        along_instances = _one_stride(batch, strides, range(len(batch)))
        return None if along_instances is None else (along_instances, strides[-1])


def instances_of(
    shape: Sizes, axes: Sizes, memory_format: torch.memory_format, most_lanes: float
) -> Instances:
    """The form that keeps the order of ``memory_format``, if there is one. Else it has no lanes."""
    order = axis_order(len(shape), memory_format)
    inner = tuple([axis for axis in order if axis in axes])
    first = order.index(inner[0])
    kept = Instances(shape, order[:first], inner, order[first + len(axes) :])
    batch = tuple([axis for axis in range(len(shape)) if axis not in axes])
    if (*kept.outer, *kept.lanes) == batch and kept.chain_shape()[-1] <= most_lanes:
        return kept
    return Instances(shape, batch, inner, ())


def copied(tensor: Tensor, layout: Layout, dtype: torch.dtype) -> Tensor:
    return tensor.new_empty_strided(*layout, dtype=dtype).copy_(tensor)


def _one_stride(shape: Sizes, strides: Sequence[int], axes: Sequence[int]) -> int | None:
    """The stride that leads through all these axes, the last of them fastest."""
    long = [axis for axis in axes if shape[axis] != 1]
    if any(strides[one] != strides[other] * shape[other] for one, other in pairwise(long)):
        return None
    return strides[long[-1]] if long else 0
