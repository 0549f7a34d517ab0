"""Arguments that are given once for all transformed axes, or once for each."""

from typing import Any

import numpy as np


def per_axis(name: str, value: Any, count: int) -> list[Any]:
    # A named tuple, such as a FilterBank, is one value.
    if type(value) not in (tuple, list, np.ndarray):
        return [value] * count
    if len(value) == 1:
        return [value[0]] * count
    if len(value) != count:
        raise ValueError(
            f"{name} must be one {name}, or one for each of the {count} transformed axes, "
            f"got a sequence of {len(value)}"
        )
    return list(value)
