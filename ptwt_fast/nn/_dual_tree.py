"""The dual-tree transform and its inverse as modules."""

from collections.abc import Sequence
from typing import Any

import torch

from .._arguments.arrays import Array
from .._arguments.integers import axes_tuple, checked_level
from .._transforms.dualtree import filters
from .._transforms.dualtree.dtcwt import dtcwt, idtcwt
from .._transforms.dualtree.filters import DEFAULT_FIRST, DEFAULT_QSHIFT, First, Qshift
from .._transforms.dualtree.tree import MAX_RANK


class _TreeLayer(torch.nn.Module):
    """A filter that is a Parameter moves and trains with the layer. Any other becomes numbers."""

    def __init__(self, axes: int | Sequence[int], first: First, qshift: Qshift) -> None:
        super().__init__()
        chosen = axes_tuple(axes)
        if not chosen or len(set(chosen)) < len(chosen) or len(chosen) > MAX_RANK:
            raise ValueError(f"axes must be 1 to {MAX_RANK} distinct axes, got {axes!r}")
        self.axes = chosen
        pair, low = filters.checked_first(first), filters.checked_qshift(qshift)
        self.first: Any = first
        self.qshift: Any = qshift if isinstance(qshift, str) else _held(qshift, low)
        if not isinstance(first, str):
            held = _held(first[0], pair[0]), _held(first[1], pair[1])
            is_learnt = any(isinstance(each, torch.Tensor) for each in held)
            del self.first
            self.first = torch.nn.ParameterList(held) if is_learnt else held
        if not list(self.parameters()):
            filters.filters_for(self.first, self.qshift, torch.empty(0), 0, True)

    def _filters(self) -> dict[str, Any]:
        first = self.first if isinstance(self.first, str) else (self.first[0], self.first[1])
        return {"first": first, "qshift": self.qshift}

    def extra_repr(self) -> str:
        names = [name for name in ("level", "axes", "first", "qshift") if name in vars(self)]
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)


class DTCWT(_TreeLayer):
    """The dual-tree complex wavelet transform, ``dtcwt``, along one to three axes."""

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        level: int | None = 1,
        axes: int | Sequence[int] = -1,
        *,
        first: First = DEFAULT_FIRST,
        qshift: Qshift = DEFAULT_QSHIFT,
    ) -> None:
        super().__init__(axes, first, qshift)
        self.level = checked_level(level)

    def forward(self, data: Array) -> list[Array]:
        return dtcwt(data, self.level, self.axes, **self._filters())


class IDTCWT(_TreeLayer):
    """The inverse of ``DTCWT``: ``idtcwt``."""

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        axes: int | Sequence[int] = -1,
        *,
        first: First = DEFAULT_FIRST,
        qshift: Qshift = DEFAULT_QSHIFT,
    ) -> None:
        super().__init__(axes, first, qshift)

    def forward(self, coeffs: Sequence[Any], shape: Sequence[int] | None = None) -> Array:
        """Odd sizes come back one longer, unless ``shape`` gives the sizes along ``axes``."""
        return idtcwt(coeffs, self.axes, shape=shape, **self._filters())


def _held(given: Any, checked: Any) -> Any:
    if isinstance(given, torch.nn.Parameter):
        return given
    if not isinstance(checked, torch.Tensor):
        return checked
    if checked.requires_grad:
        raise TypeError("a filter that requires gradients must be a Parameter, to train in a layer")
    return tuple(checked.tolist())
