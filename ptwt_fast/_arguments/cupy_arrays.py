"""CuPy arrays as tensors and back, in the same memory.

Our kernels run on torch's current stream. It waits for CuPy's current stream on the way in, and
that waits for it on the way out, so the caller sees what a function of CuPy would have done. The
host waits for neither. If the two are one stream, as they are by default, there is nothing to do.

While CuPy captures its stream in a CUDA graph, that stream is torch's current one for the length
of the call, so that the graph holds all of our work.

DLPack is not used: torch refuses managed memory through it, and would reuse the memory of a result
that CuPy has dropped while CuPy's stream is still reading it.
"""

import contextlib
import inspect
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch
from torch import Tensor

_DEFAULT_STREAMS = (0, 1)  # CUDA's null stream and cudaStreamLegacy

# These pools hold the memory of captured calls. A graph uses it at every replay, and CuPy does not
# tell us when the graph is destroyed, so the memory is never reused.
_graph_pools: list[torch.cuda.MemPool] = []
_threads_in_capture: set[int] = set()


def library() -> Any:
    """CuPy, if the caller has imported it. If not, nothing is a CuPy array."""
    return sys.modules.get("cupy")


def is_cupy(data: Any) -> bool:
    cupy = library()
    # Another thread may be in the middle of importing it.
    return cupy is not None and isinstance(data, getattr(cupy, "ndarray", ()))


def to_tensor(array: Any) -> Tensor:
    """A tensor that shares the array's memory. If an axis runs backwards, it must be a copy."""
    reversed_axes = [axis for axis, stride in enumerate(array.strides) if stride < 0]
    if reversed_axes:
        array = array[tuple(slice(None, None, -1 if step < 0 else 1) for step in array.strides)]
    ordinal = array.device.id
    tensor = torch.as_tensor(array, device=torch.device("cuda", ordinal))
    _, callers, ours = _streams(ordinal)
    if callers is not None:
        ours.wait_stream(callers)
    return tensor.flip(reversed_axes) if reversed_axes else tensor


def from_tensors(original: Any, tensors: list[Tensor]) -> list[Any]:
    """Results on the device of ``original``, which CuPy's current stream may use at once."""
    cupy, ordinal = library(), original.device.id
    tensors = [tensor.detach().resolve_conj().resolve_neg() for tensor in tensors]
    stream, callers, ours = _streams(ordinal)
    if callers is not None:
        callers.wait_stream(ours)

    arrays = []
    for tensor in tensors:
        itemsize = tensor.element_size()
        size = tensor.untyped_storage().nbytes() - tensor.storage_offset() * itemsize
        owner = tensor if callers is None else _Loan(tensor, stream, callers, ours)
        memory = cupy.cuda.UnownedMemory(tensor.data_ptr(), max(size, 0), owner, ordinal)
        dtype = str(tensor.dtype).removeprefix("torch.")
        strides = tuple(stride * itemsize for stride in tensor.stride())
        pointer = cupy.cuda.MemoryPointer(memory, 0)
        arrays.append(cupy.ndarray(tuple(tensor.shape), dtype, pointer, strides))
    return arrays


def _streams(ordinal: int) -> tuple[Any, Any, Any]:
    """CuPy's current stream, that same stream as an object of torch, and torch's current stream.

    The second is None if CuPy and torch are on the same stream.
    """
    stream = library().cuda.get_current_stream(ordinal)
    handle = 0 if stream.ptr in _DEFAULT_STREAMS else stream.ptr
    if handle and threading.get_ident() not in _threads_in_capture and stream.is_capturing():
        _join_capture(handle, ordinal)
    ours = torch.cuda.current_stream(ordinal)
    if handle == ours.cuda_stream:
        return stream, None, ours
    if handle == 0:
        return stream, torch.cuda.default_stream(ordinal), ours
    return stream, torch.cuda.ExternalStream(handle, ordinal), ours


def _join_capture(handle: int, ordinal: int) -> None:
    """Until the public function ends, torch works on that stream and allocates from a new pool."""
    with contextlib.ExitStack() as scope:
        scope.enter_context(torch.cuda.stream(torch.cuda.ExternalStream(handle, ordinal)))
        pool = torch.cuda.MemPool()
        _graph_pools.append(pool)
        scope.enter_context(torch.cuda.use_mem_pool(pool, ordinal))
        _threads_in_capture.add(threading.get_ident())
        scope.callback(_threads_in_capture.remove, threading.get_ident())
        _when_public_function_ends(scope.pop_all().close)


def _when_public_function_ends(action: Callable[[], None]) -> None:
    """Calls ``action`` when the outermost function of this package returns or raises.

    A decorator on every public function could do the same, but all calls would pay for it, and
    torch.compile would count the compilations of all functions against one limit.
    """
    previous_tracer = sys.gettrace()

    def on_event(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "return":
            sys.settrace(previous_tracer)
            action()
        return on_event

    outermost = frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith("ptwt_fast."):
            outermost = frame
        frame = frame.f_back
    assert outermost is not None
    outermost.f_trace = on_event
    # Python calls a frame's own tracer only while the thread has one too.
    sys.settrace(lambda frame, event, argument: None)


class _Loan:
    """Owns a result while CuPy uses it on another stream than the one it was allocated for.

    torch hands freed memory to the next work on its own stream, so that stream must first wait.
    ``record_stream`` would do so too, but on a stream that the caller may have destroyed by then.
    """

    def __init__(self, tensor: Tensor, stream: Any, callers: Any, ours: Any) -> None:
        self._kept_alive = tensor, stream
        self._callers, self._ours = callers, ours

    def __del__(self, is_finalizing: Any = sys.is_finalizing) -> None:
        if not is_finalizing():
            self._ours.wait_stream(self._callers)
