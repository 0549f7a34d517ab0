"""*Constants* are filters and tables that are made once, and then kept on their device."""

import itertools
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Final, NamedTuple

import torch
from torch import Tensor

from .threads import on_new_thread
from .torch_private import current_stream
from .transfer import is_capturing

KEPT_BYTES: Final = 256 << 20
KEPT_ENTRIES: Final = 1024


class _Upload(NamedTuple):
    done: torch.cuda.Event
    # The handles of the streams that have waited for it, and that torch knows to use it.
    streams: set[int]


@dataclass(slots=True)
class _Entry:
    key: Hashable
    tensor: Tensor
    upload: _Upload | None
    # A number from ``_uses``. The entry with the lowest one is evicted first.
    last_use: int


# The cache has no lock, because a fork could copy one while it is held. Threads that race for a key
# build equal values. It must be a plain dict: an OrderedDict hashes its keys while it is iterated,
# and during a ``__hash__`` that is written in Python, another thread can change the cache.
_entries: dict[Hashable, _Entry] = {}
_uses = itertools.count()
# The keys that were evicted last. If one comes back, a loop needs more room than it was given.
_evicted: deque[Hashable] = deque(maxlen=64)
# A CUDA graph keeps addresses, so what it has seen must outlive its place in the cache.
_captured: dict[int, Tensor] = {}


def cached(device: torch.device, build: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
    """``build(*arguments)``, which is a CPU tensor, on ``device``. It must not be written.

    The caller's tensors must be plain: under a tracer, a fake tensor would be kept.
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
            entry = _entries[key] = _Entry(key, *_upload(build(*arguments), device), next(_uses))
        _evict(is_repeated=key in _evicted.copy())
    entry.last_use = next(_uses)

    tensor, upload = entry.tensor, entry.upload
    if in_graph:
        _captured[id(tensor)] = tensor
    elif upload is not None and current_stream(tensor.get_device()) not in upload.streams:
        stream = torch.cuda.current_stream(device)
        stream.wait_event(upload.done)
        tensor.record_stream(stream)
        upload.streams.add(stream.cuda_stream)
    return tensor


def _upload(tensor: Tensor, device: torch.device) -> tuple[Tensor, _Upload | None]:
    if device.type != "cuda":
        return tensor.to(device), None
    # CUDA has read pageable memory by the time the copy returns. Other streams wait for the event.
    stream = torch.cuda.current_stream(device)
    uploaded = _empty_outside_graph_pools(tensor, stream).copy_(tensor, non_blocking=True)
    return uploaded, _Upload(stream.record_event(), {stream.cuda_stream})


def _empty_outside_graph_pools(like: Tensor, stream: torch.cuda.Stream) -> Tensor:
    """Memory for ``stream`` that may outlive the current call.

    While torch.compile warms up a CUDA graph, it sends all allocations of the calling thread to
    the graph's private pool, where later graphs would overwrite them. torch has no switch for
    that, but documents that other threads are not affected (see ``torch.cuda.use_mem_pool``).
    """

    def allocate() -> Tensor:
        torch.cuda.set_stream(stream)
        return torch.empty_like(like, device=stream.device)

    return on_new_thread(allocate).result()


def _evict(*, is_repeated: bool) -> None:
    oldest_first = sorted(_entries.values(), key=lambda entry: entry.last_use)
    sizes = [entry.tensor.nbytes for entry in oldest_first]
    total, count = sum(sizes), len(sizes)
    # The constants of one training step stay whatever their size, since making them again would
    # take far longer than the step. A step usually has at most eight, of which three are large. It
    # may have more if it works in chunks of two sizes, or if a model has several such layers.
    large = 12 if is_repeated else 3
    room = max(KEPT_BYTES, large * max(sizes[-8:], default=0) + KEPT_BYTES // 16)
    for entry, size in zip(oldest_first, sizes, strict=True):
        if total <= room and count <= KEPT_ENTRIES:
            break
        _entries.pop(entry.key, None)
        _evicted.append(entry.key)
        total -= size
        count -= 1
