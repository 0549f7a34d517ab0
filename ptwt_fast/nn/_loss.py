"""A distance between signals, measured on their bands."""

import math
from collections.abc import Mapping, Sequence, Set
from numbers import Real
from typing import Any, Final, Literal

import torch

from .._arguments import arrays
from .._arguments.arrays import Array
from .._arguments.choices import choice
from .._arguments.integers import checked_level
from .._arguments.modes import Modes
from .._cascade.containers import band_keys
from .._transforms.dualtree.as_option import check_mode, dual_tree_of, filters_named
from .._transforms.loss.dual_tree import loss_in_tree
from .._transforms.loss.loss import LevelWeights, loss_of_error
from ._base import LayerWavelets, WaveletModule

_REDUCTIONS: Final = ("mean", "sum", "none")
_TRANSFORMS: Final = ("dwt", "swt", "dtcwt")
# These losses are a power of the magnitude. "lp" takes its exponent from ``p``.
_EXPONENTS: Final = {"lp": None, "l1": 1.0, "mse": 2.0}
# These are smooth within ``delta`` of 0, which has this default.
_DELTAS: Final = {"huber": 1.0, "smooth_l1": 1.0, "charbonnier": 1e-3}


class WaveletLoss(WaveletModule):
    """A weighted sum of mean errors: of the approximation, and of the details of each level.

    With ``c = wavedecn(input - target)``, the loss of one signal is the sum over i of
    ``weights[i] * mean(abs(c[i]) ** p)``, where a level's mean runs over all its bands. Half
    types are subtracted and transformed in float32, which is then the dtype of the loss.

    Args:
        wavelet: As for ``DWT``.
        mode: As for ``DWT``. By default ``"symmetric"``, and ``"periodic"`` for ``"swt"``.
        level: The number of levels. By default the one that ``weights`` has entries for, and
            without weights the maximum for the data.
        axes: As for ``DWT``.
        weights: ``level + 1`` entries: for the approximation, then for the details from the
            coarsest to the finest. By default all are 1. In place of a number, a level may have a
            dict with the keys of ``wavedecn``, or for two axes a triple (cH, cV, cD). Each of those
            weights multiplies the mean of its own band.
        p: The exponent of the loss ``"lp"``, at least 1.
        reduction: ``"mean"`` or ``"sum"`` over the untransformed axes, or ``"none"`` to keep them.
        transform: ``"dwt"``, or ``"swt"`` for the stationary transform, which takes any size here.
            ``"dtcwt"`` takes the magnitudes of the dual tree, with one weight for each level.
            ``wavelet`` is then as for ``shrink``.
        loss: ``"lp"``, ``"l1"``, ``"mse"``, ``"huber"`` or ``"smooth_l1"`` as in torch, or
            ``"charbonnier"``, which is ``sqrt(abs(c) ** 2 + delta ** 2)``.
        delta: The width of the smooth middle of the last three. It defaults to 1, and to 0.001 for
            ``"charbonnier"``.
        norm: Divides the bands of level j by sqrt(2) ** j for each axis, so that all have the unit
            of the data. The loss then does not grow with the number of levels, nor with the size
            that decides that number.
    """

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: LayerWavelets,
        mode: Modes | None = None,
        level: int | None = None,
        axes: int | Sequence[int] = -1,
        *,
        weights: Sequence[Any] | None = None,
        p: float = 1,
        reduction: Literal["mean", "sum", "none"] = "mean",
        transform: Literal["dwt", "swt", "dtcwt"] = "dwt",
        loss: Literal["lp", "l1", "mse", "huber", "smooth_l1", "charbonnier"] = "lp",
        delta: float | None = None,
        norm: bool = False,
    ) -> None:
        # The dual tree's filters are no wavelet that the base could check.
        super().__init__("haar" if transform == "dtcwt" else wavelet, axes)
        default_mode = "periodic" if transform == "swt" else "symmetric"
        self.mode = self._checked_mode(default_mode if mode is None else mode)
        self.level = checked_level(level)
        keys = band_keys(len(self.axes))[1:]
        self.weights = None if weights is None else _checked_weights(weights, self.level, keys)
        if self.weights is not None:
            self.level = checked_level(len(self.weights) - 1)
        self.p = _checked_exponent(p, choice("loss", loss, (*_EXPONENTS, *_DELTAS)))
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be one of {_REDUCTIONS}, got {reduction!r}")
        self.reduction: str = reduction
        self.transform = choice("transform", transform, _TRANSFORMS)
        self.loss: str = loss
        self.delta = _checked_delta(delta, loss)
        self.norm = bool(norm)
        if transform == "dtcwt":
            self.wavelet = filters_named(wavelet)
            check_mode(self.mode, len(self.axes))
            if any(isinstance(entry, tuple) for entry in self.weights or ()):
                raise ValueError('weights must be one number a level for transform="dtcwt"')

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The pickles of version 0.1.0 lack these attributes.
        later = {"transform": "dwt", "loss": "lp", "delta": None, "norm": False}
        super().__setstate__(state | later | state)

    def forward(self, input: Array, target: Array) -> Array:
        first, second = arrays.to_tensors("input and target", [input, target])
        if first.shape != second.shape:
            raise ValueError(
                f"input and target must have one shape, got {tuple(first.shape)} and "
                f"{tuple(second.shape)}"
            )
        # The transform is linear, so we transform the difference once instead of both signals.
        if first.dtype != torch.float32:
            first = first.to(torch.promote_types(first.dtype, torch.float32))
        error = first - second
        penalty, option = self._penalty()
        if self.transform == "dtcwt":
            tree = dual_tree_of(self.wavelet, self.mode, self.level, self.axes, error)
            weights: Any = self.weights
            loss = loss_in_tree(error, tree, weights, penalty, option, self.norm)
        else:
            loss = loss_of_error(
                error,
                self._wavelets(),
                self.mode,
                self.level,
                self.axes,
                weights=self.weights,
                penalty=penalty,
                option=option,
                is_stationary=self.transform == "swt",
                norm=self.norm,
            )
        if self.reduction != "none":
            loss = loss.mean() if self.reduction == "mean" else loss.sum()
        return arrays.like(input, [loss / option if self.loss == "smooth_l1" else loss])[0]

    def _penalty(self) -> tuple[str, float]:
        if self.delta is not None:
            return "charbonnier" if self.loss == "charbonnier" else "huber", self.delta
        return "absolute" if self.p == 1 else "square" if self.p == 2 else "power", self.p


def _checked_exponent(p: float, loss: str) -> float:
    if not isinstance(p, (int, float, Real)) or not 1 <= p < math.inf:
        raise ValueError(f"p must be a finite number of at least 1, got {p!r}")
    if loss != "lp" and p not in (1, _EXPONENTS.get(loss)):
        raise ValueError(f"p is the exponent of the loss 'lp', got p={p!r} with loss={loss!r}")
    return _EXPONENTS.get(loss) or float(p)


def _checked_delta(delta: float | None, loss: str) -> float | None:
    if delta is None:
        return _DELTAS.get(loss)
    if loss not in _DELTAS:
        raise ValueError(f"delta belongs to the losses {tuple(_DELTAS)}, got it with loss={loss!r}")
    if not isinstance(delta, (int, float, Real)) or not 0 < delta < math.inf:
        raise ValueError(f"delta must be a finite number above 0, got {delta!r}")
    return float(delta)


def _checked_weights(
    weights: Sequence[Any], level: int | None, keys: Sequence[str]
) -> tuple[LevelWeights, ...]:
    # Iterating over these types would give numbers too: digits, keys, or members in any order.
    if isinstance(weights, (str, bytes, Mapping, Set)) or not hasattr(weights, "__iter__"):
        raise TypeError(f"weights must be a sequence of numbers, got {weights!r}")
    entries = list(weights)
    if not entries:
        raise ValueError("weights must be one or more finite numbers of at least 0, got none")
    if level is not None and len(entries) != level + 1:
        raise ValueError(
            f"weights must have level + 1 = {level + 1} entries, one for the approximation and "
            f"one for each level; got {len(entries)}"
        )
    return _weight(entries[0]), *[_weights_of_level(entry, keys) for entry in entries[1:]]


def _weights_of_level(entry: Any, keys: Sequence[str]) -> LevelWeights:
    if isinstance(entry, Mapping):
        if set(entry) != set(keys):
            raise ValueError(f"a dict in weights must have the keys {keys}, got {list(entry)}")
        return tuple([_weight(entry[key]) for key in keys])
    if not isinstance(entry, (list, tuple)):
        return _weight(entry)
    if not len(entry) == len(keys) == 3:
        raise ValueError(
            f"the weight of a level must be a number, a dict with the keys {keys} or, for two "
            f"axes, a triple (cH, cV, cD); got a {type(entry).__name__} of {len(entry)}"
        )
    return _weight(entry[1]), _weight(entry[0]), _weight(entry[2])


def _weight(value: Any) -> float:
    if getattr(value, "requires_grad", False):
        raise TypeError("weights must be fixed numbers, got a tensor that requires a gradient")
    try:
        number = float(value)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"weights must be a sequence of numbers, but one is {value!r}") from None
    if not 0 <= number < math.inf:
        raise ValueError(f"weights must be finite numbers of at least 0, got {number}")
    return number
