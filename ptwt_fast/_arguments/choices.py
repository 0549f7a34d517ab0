"""Arguments that name one of a few alternatives."""

from collections.abc import Sequence
from typing import Any


def choice(name: str, value: Any, accepted: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in accepted:
        raise ValueError(f"{name} must be one of {', '.join(accepted)}; got {value!r}")
    return value
