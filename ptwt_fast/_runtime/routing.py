"""Which back end a call may use: the caller's choice, and what the device offers."""

import contextlib
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Final, Literal

import torch

from .. import _runtime
from .cpu import CpuBackend
from .plans import Backend

CHOICES: Final = ("auto", "native", "reference")


class _Choice(threading.local):
    # A ContextVar would do the same, but torch.compile cannot read one.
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
    check_choice(name)
    previous, _choice.name = _choice.name, name
    try:
        yield
    finally:
        _choice.name = previous


def check_choice(name: str) -> None:
    if name not in CHOICES:
        raise ValueError(f"backend must be one of {CHOICES}, got {name!r}")


def chosen_backend() -> str:
    return _choice.name


def backend_for(device: torch.device, choice: str) -> Backend | None:
    """The back end that may run on ``device``, or None if the reference must."""
    if choice == "reference":
        return None
    native = _runtime.NATIVE.get(device.type)
    if native is None:
        if choice == "native":
            raise RuntimeError(f"backend 'native': there are no kernels for {device.type} tensors")
    elif obstacle := native.obstacle(device):
        report_obstacle(obstacle, choice)
        return None
    return native


def takes_arrays() -> bool:
    """Whether NumPy arrays may go to the CPU's kernels as they are, instead of becoming tensors."""
    return (
        not torch.compiler.is_compiling()
        and _choice.name != "reference"
        and type(_runtime.NATIVE.get("cpu")) is CpuBackend
    )


def is_exporting_onnx() -> bool:
    if torch.compiler.is_dynamo_compiling():
        return False
    return "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export()


def report_obstacle(obstacle: str, choice: str) -> None:
    """The reference never stands in for kernels silently: this raises, or warns once."""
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
