"""Requests whose result cannot exist are refused before any of it is computed."""

import functools
from collections.abc import Callable
from typing import Final

import torch

from .._runtime import system
from .arrays import Array, is_numpy

# Every machine holds this much, so nearly all calls end at one comparison.
_SURELY_FITS: Final = 1 << 28
# No accelerator holds this much. Below it, its allocator answers, with an error that callers catch.
_NEVER_FITS: Final = 1 << 40
_UNITS: Final = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def fits(byte_count: int, *, on_cpu: bool) -> bool:
    return byte_count <= _SURELY_FITS or byte_count <= _capacity(on_cpu)


def check_result(count: int, like: Array, request: Callable[[], str]) -> None:
    """Refuses ``count`` values in the dtype and on the device of ``like``, if they cannot exist."""
    # Compiled code should not be tied to the sizes that fit.
    if torch.compiler.is_compiling() or not isinstance(count, int):
        return
    byte_count = count * like.dtype.itemsize
    is_tensor = isinstance(like, torch.Tensor)
    if byte_count <= _SURELY_FITS or (is_tensor and like.is_meta):
        return
    on_cpu = like.is_cpu if is_tensor else is_numpy(like)
    if not fits(byte_count, on_cpu=on_cpu):
        raise too_large(request(), byte_count, on_cpu=on_cpu)


def too_large(request: str, byte_count: int, *, on_cpu: bool) -> ValueError:
    """The error for a result that cannot fit.

    ``request`` names the argument and what it asks for.
    """
    holder = "this machine has" if on_cpu else "a device can have"
    return ValueError(
        f"{request}: the result would take {_spell(byte_count)}, more than the "
        f"{_spell(_capacity(on_cpu))} of memory that {holder}"
    )


@functools.cache
def _capacity(on_cpu: bool) -> int:
    # Linux and macOS grant more than they have, and end the process once that is written.
    return (system.memory_bytes() if on_cpu else 0) or _NEVER_FITS


def _spell(byte_count: int) -> str:
    power = (byte_count.bit_length() - 1) // 10
    if power >= len(_UNITS):
        return f"at least 2^{byte_count.bit_length() - 1} bytes"
    return f"{byte_count / 1024**power:.1f} {_UNITS[power]}"
