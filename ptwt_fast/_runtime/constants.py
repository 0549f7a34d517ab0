"""Filters and tables that are made once: kept on their device, or fixed in a compiled graph."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Final, TypeVar

import torch
from torch import Tensor

from .transfer import is_capturing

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
    in_graph = is_capturing(device)
    entry = _entries.get(key)
    if entry is None:
        if in_graph:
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
    if in_graph:
        _captured[id(tensor)] = tensor
    elif uploaded is not None:
        stream = torch.cuda.current_stream(device)
        stream.wait_event(uploaded)
        tensor.record_stream(stream)
    return tensor


def _upload(tensor: Tensor, device: torch.device) -> tuple[Tensor, torch.cuda.Event | None]:
    if device.type != "cuda":
        return tensor.to(device), None
    # CUDA has read pageable memory by the time the copy returns. Other streams wait for the event.
    stream = torch.cuda.current_stream(device)
    uploaded = _empty_outside_graph_pools(tensor, stream).copy_(tensor, non_blocking=True)
    return uploaded, stream.record_event()


def _empty_outside_graph_pools(like: Tensor, stream: torch.cuda.Stream) -> Tensor:
    """Memory for ``stream`` that may outlive the current call.

    While torch.compile warms up a CUDA graph, it sends all allocations of the calling thread to
    the graph's private pool, where later graphs would overwrite them. torch has no switch for
    that, but documents that other threads are not affected (see ``torch.cuda.use_mem_pool``).
    """
    result: Future[Tensor] = Future()

    def allocate() -> None:
        try:
            torch.cuda.set_stream(stream)
            result.set_result(torch.empty_like(like, device=stream.device))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=allocate).start()
    return result.result()


def _evict() -> None:
    sizes = [tensor.nbytes for tensor, _ in list(_entries.values())]
    total, count = sum(sizes), len(sizes)
    with suppress(KeyError):
        # The newest entry stays whatever its size, because a CUDA graph may be about to capture it.
        while count > 1 and (total > KEPT_BYTES or count > KEPT_ENTRIES):
            total -= _entries.popitem(last=False)[1][0].nbytes
            count -= 1
