"""Filters and tables that are made once: kept on their device, or fixed in a compiled graph."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, Final, TypeVar

import torch
from torch import Tensor

KEPT_BYTES: Final = 256 << 20
KEPT_ENTRIES: Final = 1024

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Each step on it is atomic, so threads need no lock. Those that race build the same values.
_entries: OrderedDict[Hashable, tuple[Tensor, torch.cuda.Event | None]] = OrderedDict()
# A CUDA graph keeps addresses, so what it has seen must outlive its place in the cache.
_captured: dict[int, Tensor] = {}


def constant(function: _Function) -> _Function:
    """Has torch.compile call ``function`` while it traces, and take the result as a constant."""
    # What torch.compiler.assume_constant_result does, after seconds spent on importing Dynamo.
    vars(function)["_dynamo_marked_constant"] = True
    return function


def cached(device: torch.device, build: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
    """``build(*arguments)``, which is a CPU tensor, on ``device``. It must not be written.

    Only for callers whose tensors are plain: under a tracer, a fake tensor would be kept.
    """
    key = (device, build, arguments)
    is_capturing = device.type == "cuda" and torch.cuda.is_current_stream_capturing()
    entry = _entries.get(key)
    if entry is None:
        if is_capturing:
            raise RuntimeError(
                "this transform keeps filters on the device: call it once with the same arguments "
                "before capturing it in a CUDA graph"
            )
        with torch.inference_mode(False):
            entry = _entries[key] = _upload(build(*arguments), device)
        _evict()
    with suppress(KeyError):
        _entries.move_to_end(key)

    tensor, uploaded = entry
    if is_capturing:
        _captured[id(tensor)] = tensor
    elif uploaded is not None:
        stream = torch.cuda.current_stream(device)
        stream.wait_event(uploaded)
        tensor.record_stream(stream)
    return tensor


def _upload(tensor: Tensor, device: torch.device) -> tuple[Tensor, torch.cuda.Event | None]:
    if device.type != "cuda":
        return tensor.to(device), None
    # The driver has read pageable memory by the time it returns, but another stream must wait.
    return tensor.to(device, non_blocking=True), torch.cuda.current_stream(device).record_event()


def _evict() -> None:
    sizes = [tensor.nbytes for tensor, _ in list(_entries.values())]
    total, count = sum(sizes), len(sizes)
    with suppress(KeyError):
        while total > KEPT_BYTES or count > KEPT_ENTRIES:
            total -= _entries.popitem(last=False)[1][0].nbytes
            count -= 1
