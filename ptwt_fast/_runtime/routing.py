"""Which back end computes a map: the caller's choice, and what the device offers."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Final, Literal

import torch

from .. import _runtime
from .._cascade import reference
from .cpu import CpuBackend
from .dtypes import Kernels

BACKENDS: Final = ("auto", "native", "reference")


class _Choice(threading.local):
    # Not a ContextVar, which torch.compile cannot read.
    def __init__(self) -> None:
        self.name = "auto"


_choice = _Choice()
_reported: dict[str, object] = {}


@contextlib.contextmanager
def backend(name: Literal["auto", "native", "reference"]) -> Iterator[None]:
    """Choose how the transforms that this thread calls inside the block are computed.

    ``"auto"``, the default, takes the native kernels where the device has them, else the reference.
    ``"native"`` raises a RuntimeError rather than fall back. ``"reference"`` takes plain torch.
    A backward pass keeps the choice of its forward pass, wherever and whenever it runs.
    """
    check_backend(name)
    previous, _choice.name = _choice.name, name
    try:
        yield
    finally:
        _choice.name = previous


def check_backend(name: str) -> None:
    if name not in BACKENDS:
        raise ValueError(f"backend must be one of {BACKENDS}, got {name!r}")


def chosen_backend() -> str:
    return _choice.name


def kernels_for(device: torch.device, choice: str) -> Kernels:
    if choice == "reference":
        return reference
    native = _runtime.NATIVE.get(device.type)
    if native is None:
        if choice == "native":
            raise RuntimeError(f"backend 'native': there are no kernels for {device.type} tensors")
        return reference
    obstacle = native.obstacle(device)
    return native if obstacle is None else fall_back(obstacle, choice)


def numpy_kernels() -> CpuBackend | None:
    """The kernels that take NumPy arrays as they are, unless those have to become tensors."""
    if torch.compiler.is_compiling() or _choice.name == "reference":
        return None
    native = _runtime.NATIVE.get("cpu")
    return native if isinstance(native, CpuBackend) else None


def fall_back(obstacle: str, choice: str) -> Kernels:
    """The reference in place of kernels that cannot run: never silently, and only if allowed."""
    if choice == "native":
        raise RuntimeError(f"backend 'native': the kernels cannot run. {obstacle}")
    # setdefault is atomic, so of several threads exactly one warns.
    token = object()
    if choice == "auto" and _reported.setdefault(obstacle, token) is token:
        warnings.warn(
            f"ptwt_fast is using its slow reference, because the kernels cannot run. {obstacle}",
            RuntimeWarning,
            stacklevel=2,
        )
    return reference
