"""The axis that a function runs along if its caller names none.

For an array that is the last axis. A DataFrame usually holds a signal in each column, so there the
last axis would mix unrelated signals. Functions that PyWavelets has too keep to its rule instead.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from .default_level import SHORT_AXIS, check_not_short

# These are pandas' names for labels that are times, but for which NumPy has no dtype.
_TIME_LABELS: Final = ("period", "datetime", "date", "time", "timedelta")


class _Default(int):
    """Shows as -1 in a signature, and yet can be told from a -1 that the caller wrote."""


DEFAULT_AXIS: Final[int] = _Default(-1)


def is_default(axis: Any) -> bool:
    return isinstance(axis, _Default)


def is_table(data: Any) -> bool:
    # The compiler of torch 2.11 cannot look into the type of a value that the traced code made.
    if data is None or isinstance(data, (Tensor, np.ndarray, list, tuple)):
        return False
    return hasattr(type(data), "columns")


def axis_for(data: Any, axis: Any, name: str = "axis") -> Any:
    """``axis`` as it is, or the axis to take if it is ``DEFAULT_AXIS``.

    ``data`` is the caller's own object, not yet converted. ``name`` is that of the argument.
    """
    if not is_default(axis):
        return axis
    if not is_table(data):
        return -1
    # The tables of other libraries than pandas have columns, but no index.
    if holds_times(getattr(data, "index", None)) and not holds_times(data.columns):
        return 0
    raise ValueError(
        f"{name} must be given for a {type(data).__name__}, unless its index alone holds times: "
        f"pass {name}=0 if each column is a signal, or {name}=1 if each row is one"
    )


def check_default_axis(given: Any, shape: Sequence[int], chosen: Any = -1) -> None:
    """Refuses ``chosen`` if it is a batch's default axis, and so short that it holds channels."""
    # A check of the length would narrow the range of lengths that an exported program takes.
    is_checked = is_default(given) and len(shape) > 1 and not torch.compiler.is_exporting()
    if is_checked and 0 < shape[chosen] <= SHORT_AXIS:
        check_not_short(shape, [chosen % len(shape)], "axes", f"pass axes={chosen}")


def holds_times(labels: Any) -> bool:
    if not hasattr(labels, "inferred_type"):
        return False
    # xarray has an index of its own for the calendars of climate models.
    if labels.dtype.kind in "mM" or type(labels).__name__ == "CFTimeIndex":
        return True
    return labels.inferred_type in _TIME_LABELS


def names_time(name: Any) -> bool:
    return isinstance(name, str) and name.lower() in ("time", "times")
