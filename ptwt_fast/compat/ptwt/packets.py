"""Wavelet packet trees: dicts from paths to tensors, whose nodes are computed when first read."""

import itertools
from collections import UserDict
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Final, Self

import pywt
import torch
from torch import Tensor

from ..._arguments.arrays import to_tensor, to_tensors
from ..._arguments.integers import Axes, checked_level, fixed_axes, max_level, resolve_axes
from . import _boundary, _padded
from ._arguments import (
    MODES,
    checked_method,
    checked_mode,
    checked_tensor,
    filter_length,
    one_axis,
)
from .constants import ExtendedBoundaryMode, OrthogonalizeMethod, PacketNodeOrder, Wavelet

__all__ = ["WaveletPacket", "WaveletPacket2D"]

# A list of this many paths takes more than a gigabyte.
_MAX_PATHS: Final = 2**24


class _Tree(UserDict[str, Tensor]):
    # The children of a node in natural order, and in the order of the flat list of bands.
    _LETTERS: ClassVar[str]
    _band_letters: str

    def __init__(
        self,
        data: Tensor | None,
        wavelet: Any,
        mode: str,
        maxlevel: int | None,
        axes: Axes,
        method: str,
        separable: bool,
    ) -> None:
        self.data = {}
        self._wavelet = wavelet
        self.mode = checked_mode("mode", mode, (*MODES, "boundary"))
        self.axes = axes
        self.orthogonalization = method
        self.separable = separable
        self.maxlevel: int | None = None
        if data is not None:
            self.transform(data, maxlevel)

    @property
    def wavelet(self) -> Any:
        return pywt.Wavelet(self._wavelet) if isinstance(self._wavelet, str) else self._wavelet

    def transform(self, data: Tensor, maxlevel: int | None = None) -> Self:
        """Starts anew from ``data``. ``maxlevel`` defaults to ``dwtn_max_level``."""
        shape = checked_tensor("data", data).shape
        least = min([shape[axis] for axis in resolve_axes(self.axes, shape)])
        taps = filter_length(self._wavelet)
        self.maxlevel = max_level(least, taps) if maxlevel is None else checked_level(maxlevel)
        self.data = {"": data}
        return self

    def initialize(self, keys: Iterable[str]) -> None:
        """Computes these nodes, their ancestors, and the siblings of both."""
        for key in keys:
            self[key]

    def reconstruct(self) -> Self:
        """Replaces every other node by the inverse of the leaves, which must all be there.

        A root of odd size comes back one longer.
        """
        sizes = self._level_sizes()
        for level in reversed(range(self._depth())):
            for path in _paths(self._LETTERS, level):
                for child in [path + letter for letter in self._LETTERS]:
                    if child not in self.data:
                        raise KeyError(f"reconstruct needs every leaf, but {child!r} is missing")
                node = self._merge([self.data[path + letter] for letter in self._band_letters])
                if level > 0 and sizes:
                    for axis, size in zip(self.axes, sizes[level], strict=True):
                        node = node.narrow(axis, 0, size) if node.shape[axis] == size + 1 else node
                self.data[path] = node
        return self

    def __getitem__(self, key: str) -> Tensor:
        if len(key) > self._depth():
            raise KeyError(f"key must have at most maxlevel = {self.maxlevel} letters, got {key!r}")
        if key not in self.data:
            if not key:
                raise ValueError("the tree has no root: call transform first")
            if any(letter not in self._LETTERS for letter in key):
                raise ValueError(f"key must consist of the letters {self._LETTERS}, got {key!r}")
            bands = self._split(self[key[:-1]])
            for letter in self._LETTERS:
                # A sibling that is there may have been edited.
                self.data.setdefault(key[:-1] + letter, bands[self._band_letters.index(letter)])
        return self.data[key]

    def _depth(self) -> int:
        if self.maxlevel is None:
            raise ValueError("the tree has no data: call transform first")
        return self.maxlevel

    def _level_sizes(self) -> list[list[int]]:
        """The sizes of a node along the axes, for each level from the root's, if there is one."""
        if "" not in self.data:
            return []
        growth = 1 if self.mode == "boundary" else filter_length(self._wavelet) - 1
        sizes = [[self.data[""].shape[axis] for axis in self.axes]]
        for _ in range(self._depth()):
            sizes.append([(size + growth) // 2 for size in sizes[-1]])
        return sizes

    def _filters(self) -> _boundary.Boundary:
        separable = self.separable or len(self.axes) == 1
        return _boundary.boundary_of(self._wavelet, self.orthogonalization, separable=separable)

    def _split(self, node: Tensor) -> list[Tensor]:
        if self.mode != "boundary":
            return _padded.decompose(node, self._wavelet, self.mode, 1, self.axes)
        filters, axes = self._filters(), resolve_axes(self.axes, node.shape)
        if any(node.shape[axis] + node.shape[axis] % 2 < filters.filter_length for axis in axes):
            raise ValueError(
                f"mode 'boundary' cannot split a node of shape {tuple(node.shape)} with "
                f"{filters.filter_length} taps: maxlevel {self.maxlevel} is too high"
            )
        return _boundary.decompose(to_tensor("data", node), filters, 1, axes, "zero")

    def _merge(self, bands: list[Tensor]) -> Tensor:
        if self.mode != "boundary":
            return _padded.reconstruct(bands, self._wavelet, self.axes)
        bands = to_tensors("the nodes", [checked_tensor("each node", band) for band in bands])
        axes = resolve_axes(self.axes, bands[0].shape)
        return _boundary.reconstruct(bands, self._filters(), axes)


class WaveletPacket(_Tree):
    """The packets along one axis. A path has the letters a (low-pass) and d (high-pass).

    ``mode`` is one of ``wavedec``'s, or "boundary" for the transform of ``MatrixWavedec``.
    """

    _LETTERS = _band_letters = "ad"

    def __init__(
        self,
        data: Tensor | None,
        wavelet: Wavelet | str,
        mode: ExtendedBoundaryMode = "reflect",
        maxlevel: int | None = None,
        axis: int = -1,
        orthogonalization: OrthogonalizeMethod = "qr",
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary_orthogonalization", former)
        super().__init__(data, wavelet, mode, maxlevel, one_axis(axis), method, True)

    @property
    def axis(self) -> int:
        return self.axes[0]

    @staticmethod
    def get_level(level: int, order: PacketNodeOrder = "freq") -> list[str]:
        """The paths of a level, by rising frequency or in alphabetical ("natural") order."""
        return _frequency_order(level) if _is_by_frequency(order) else _natural_order("ad", level)


class WaveletPacket2D(_Tree):
    """The packets along two axes. A path has the letters a, h, v and d, for cA, cH, cV and cD.

    ``mode`` is one of ``wavedec2``'s, or "boundary" for the transform of ``MatrixWavedec2``. As in
    ptwt, ``separable=True`` makes h the band cV, and v the band cH.
    """

    # A tree that 0.1.0 pickled has no band letters of its own, and its nodes follow these.
    _LETTERS, _band_letters = "ahvd", "avhd"

    def __init__(
        self,
        data: Tensor | None,
        wavelet: Wavelet | str,
        mode: ExtendedBoundaryMode = "reflect",
        maxlevel: int | None = None,
        axes: tuple[int, int] = (-2, -1),
        orthogonalization: OrthogonalizeMethod = "qr",
        separable: bool = False,
        **former: Any,
    ) -> None:
        method = checked_method(orthogonalization, "boundary_orthogonalization", former)
        self._band_letters = "ahvd" if separable else "avhd"
        super().__init__(data, wavelet, mode, maxlevel, fixed_axes(axes, 2), method, separable)

    @staticmethod
    def get_level(level: int, order: PacketNodeOrder = "freq") -> list[str] | list[list[str]]:
        """``get_freq_order`` or ``get_natural_order``."""
        if _is_by_frequency(order):
            return WaveletPacket2D.get_freq_order(level)
        return WaveletPacket2D.get_natural_order(level)

    @staticmethod
    def get_natural_order(level: int) -> list[str]:
        """The paths of a level, with the letters in the order a, h, v, d."""
        return _natural_order("ahvd", level)

    @staticmethod
    def get_freq_order(level: int) -> list[list[str]]:
        """The paths of a level as a grid, by rising frequency along the two axes."""
        letters = {("a", "a"): "a", ("d", "a"): "h", ("a", "d"): "v", ("d", "d"): "d"}
        paths = _frequency_order(_listed_level(level, len(letters)))
        return [
            ["".join([letters[pair] for pair in zip(row, column, strict=True)]) for column in paths]
            for row in paths
        ]


torch.serialization.add_safe_globals([WaveletPacket, WaveletPacket2D])


def _is_by_frequency(order: str) -> bool:
    if order not in ("freq", "natural"):
        raise ValueError(f"order must be 'freq' or 'natural', got {order!r}")
    return order == "freq"


def _listed_level(level: int, children: int) -> int:
    """Checks that the paths of a level, in a tree whose nodes have ``children``, fit a list."""
    levels = checked_level(level) or 0
    if children**levels > _MAX_PATHS:
        raise ValueError(
            f"level must have at most {_MAX_PATHS:,} nodes to list, but {levels} has "
            f"{children}^{levels}: take a lower level, or read single nodes by their paths"
        )
    return levels


def _paths(letters: str, level: int) -> Iterator[str]:
    """One at a time, so that a walk through a deep level can end at its first missing node."""
    return ("".join(path) for path in itertools.product(letters, repeat=level))


def _natural_order(letters: str, level: int) -> list[str]:
    return list(_paths(letters, _listed_level(level, len(letters))))


def _frequency_order(level: int) -> list[str]:
    """Decimation mirrors the spectrum of a high-pass band, which gives the Gray code."""
    paths = _natural_order("ad", level)
    return [paths[index ^ (index >> 1)] for index in range(len(paths))]
