"""PyWavelets' packet trees along one, two or any number of axes: their roots and kinds of node."""

import functools
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

import pywt
import torch

from ..._arguments.arrays import Array, shape_of
from ..._arguments.integers import Axes, axes_tuple, fixed_axes, integer, resolve_axes
from ..._arguments.modes import Mode, Modes
from ..._arguments.per_axis import is_per_axis
from ..._arguments.wavelets import Wavelet, Wavelets, taps_of
from ..._cascade.containers import band_keys
from ..decimated.sizes import dwtn_max_level
from .arguments import checked_order
from .nodes import BaseNode


def _subnode(part: str) -> property:
    return property(
        lambda node: node._child(part),
        lambda node, child: node._link(part, child),
        doc=f"The subnode {part!r}, or None if it has not been made.",
    )


class Node(BaseNode):
    """A node of a ``WaveletPacket``. Its subnodes are ``a`` (low-pass) and ``d`` (high-pass)."""

    __module__ = "ptwt_fast"

    A, D = PARTS = ("a", "d")
    PART_LEN = 1
    a, d = _subnode(A), _subnode(D)

    def _subnode_type(self) -> Any:
        return Node


class Node2D(BaseNode):
    """A node of a ``WaveletPacket2D``. Subnodes ``a``, ``h``, ``v``, ``d`` are cA, cH, cV, cD."""

    __module__ = "ptwt_fast"

    LL, HL, LH, HH = PARTS = ("a", "h", "v", "d")
    PART_LEN = 1
    a, h, v, d = _subnode(LL), _subnode(HL), _subnode(LH), _subnode(HH)

    def expand_2d_path(self, path: str) -> tuple[str, str]:
        """The path along each axis, with ``l`` for low-pass and ``h`` for high-pass."""
        rows, columns = str.maketrans("ahvd", "lhlh"), str.maketrans("ahvd", "llhh")
        return path.translate(rows), path.translate(columns)

    def _parts_in_natural_order(self) -> Iterable[str]:
        return "avhd"

    def _subnode_type(self) -> Any:
        return Node2D


class NodeND(BaseNode):
    """A node of a ``WaveletPacketND``. Its subnodes are named by the keys of ``dwtn``."""

    __module__ = "ptwt_fast"

    def __init__(
        self, parent: BaseNode | None, data: Array, node_name: str, ndim: int, ndim_transform: int
    ) -> None:
        self.ndim = ndim
        self.PART_LEN = self.ndim_transform = ndim_transform
        super().__init__(parent, data, node_name)

    @property
    def PARTS(self) -> Any:
        """The subnodes by name, with None for those that have not been made."""
        return OrderedDict((part, self._child(part)) for part in self._subnodes)

    def _parts(self) -> Iterable[str]:
        return band_keys(self.ndim_transform)

    def _subnode_type(self) -> Any:
        return NodeND

    def _new_subnode(self, part: str, data: Array) -> Any:
        return NodeND(self, data, part, self.ndim, self.ndim_transform)


class _Root(BaseNode):
    def reconstruct(self, update: bool = True) -> Array:
        """The signal that the deepest nodes stand for, in the shape of the tree's data.

        Absent nodes count as zeros. ``update`` makes the result the tree's ``data``.
        """
        return super().reconstruct(update)

    def _plant(self, wavelet: Wavelets, mode: Modes, maxlevel: int | None, axes: Axes) -> None:
        if is_per_axis(wavelet):
            self.wavelet = tuple(_as_object(each) for each in wavelet)
        else:
            self.wavelet = _as_object(wavelet)
        self.mode, self.axes, self.data_size = mode, axes, self._data_shape
        if len(set(axes)) != len(axes):
            raise ValueError(f"axes must be distinct, got {axes}")
        if self.data_size is not None:
            self._maxlevel = dwtn_max_level(self.data_size, self.wavelet, axes)
        if maxlevel is not None:
            self._maxlevel = integer("maxlevel", maxlevel)

    def _level(self, level: int, decompose: bool) -> list[Any]:
        level = integer("level", level)
        if level < 0 or (self.maxlevel is not None and level > self.maxlevel):
            raise ValueError(f"level must be between 0 and maxlevel, {self.maxlevel}, got {level}")
        return self._collect(lambda node: node.level == level, level, decompose)


class WaveletPacket(_Root, Node):
    """The packet tree of ``data`` along one axis. Nodes are computed when they are first read.

    ``data`` may be None, for a tree whose nodes are assigned and then reconstructed. ``maxlevel``
    defaults to ``dwt_max_level``. ``wpdec`` is faster if only the last level is needed.
    """

    __module__ = "ptwt_fast"

    def __init__(
        self,
        data: Array,
        wavelet: Wavelet,
        mode: Mode = "symmetric",
        maxlevel: int | None = None,
        axis: int = -1,
    ) -> None:
        super().__init__(None, data, "")
        axes = (integer("axis", axis),)
        self._plant(wavelet, mode, maxlevel, axes)
        (self.axes,) = axes if self.data_size is None else resolve_axes(axes, self.data_size)

    def get_level(self, level: int, order: str = "natural", decompose: bool = True) -> list[Node]:
        """The nodes of a level, by path or, in ``"freq"`` order, by rising frequency.

        Missing ones are computed, with one batched call per level, unless ``decompose`` is false.
        """
        is_natural = checked_order(order) == "natural"
        nodes = self._level(level, decompose)
        return nodes if is_natural else sorted(nodes, key=lambda node: _frequency(node.path, "d"))


class WaveletPacket2D(_Root, Node2D):
    """The packet tree of ``data`` along two axes. See ``WaveletPacket``."""

    __module__ = "ptwt_fast"

    def __init__(
        self,
        data: Array,
        wavelet: Wavelets,
        mode: Modes = "smooth",
        maxlevel: int | None = None,
        axes: Sequence[int] = (-2, -1),
    ) -> None:
        super().__init__(None, data, "")
        self._plant(wavelet, mode, maxlevel, fixed_axes(axes, 2))

    def get_level(self, level: int, order: str = "natural", decompose: bool = True) -> list[Any]:
        """The nodes of a level: a list by path, or in ``"freq"`` order a list of rows.

        Frequency along ``axes[0]`` rises from row to row, and along ``axes[1]`` within a row.
        Missing nodes are computed, with one batched call per level, unless ``decompose`` is false.
        """
        is_natural = checked_order(order) == "natural"
        nodes = self._level(level, decompose)
        if is_natural:
            return nodes
        rows: dict[int, list[Node2D]] = {}
        for node in sorted(nodes, key=lambda node: _frequency(node.path, "vd")):
            rows.setdefault(_frequency(node.path, "hd"), []).append(node)
        return [rows[row] for row in sorted(rows)]


class WaveletPacketND(_Root, NodeND):
    """The packet tree of ``data`` along ``axes``, by default all. See ``WaveletPacket``."""

    __module__ = "ptwt_fast"

    def __init__(
        self,
        data: Array,
        wavelet: Wavelets,
        mode: Modes = "smooth",
        maxlevel: int | None = None,
        axes: int | Sequence[int] | None = None,
    ) -> None:
        chosen = axes_tuple(axes)
        if data is not None:
            resolved = resolve_axes(chosen, shape_of(data))
            chosen = chosen or resolved
        if not chosen:
            raise ValueError(f"axes must name at least one axis if data is None, got {axes!r}")
        super().__init__(
            None, data, "", len(chosen if data is None else shape_of(data)), len(chosen)
        )
        self._plant(wavelet, mode, maxlevel, chosen)

    def get_level(self, level: int, decompose: bool = True) -> list[NodeND]:
        """The nodes of a level, by path.

        Missing ones are computed, with one batched call per level, unless ``decompose`` is false.
        """
        return self._level(level, decompose)


torch.serialization.add_safe_globals([WaveletPacket, WaveletPacket2D, WaveletPacketND])

# Checked arguments are recalled by the identity of the wavelet, so trees share the object.
_named = functools.cache(pywt.Wavelet)


def _as_object(wavelet: Any) -> Any:
    taps_of(wavelet)
    return _named(wavelet) if isinstance(wavelet, str) else wavelet


def _frequency(path: str, high_pass: str) -> int:
    """The place of a path in the Gray code. ``high_pass`` has the names that count as 1."""
    place = 0
    for name in path:
        place = 2 * place + (place + (name in high_pass)) % 2
    return place
