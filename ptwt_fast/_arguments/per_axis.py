"""Arguments that are given once for all transformed axes, or once for each."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from .wavelets import FilterBank


def is_per_axis(value: Any) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, (tuple, list, np.ndarray)) and not isinstance(value, FilterBank)


def per_axis(name: str, value: Any, count: int) -> list[Any]:
    if not is_per_axis(value):
        return [value] * count
    if len(value) == 1:
        return [value[0]] * count
    if len(value) != count:
        raise ValueError(
            f"{name} must be one {name}, or one for each of the {count} transformed axes, "
            f"got a sequence of {len(value)}"
        )
    return list(value)
