"""How time and memory are measured."""

import statistics
from collections.abc import Callable

import torch

Timer = Callable[[Callable[[], object]], float]

TRAINS = 7
TRAINS_OF_SLOW_CALLS = 3
TRAIN_MICROSECONDS = 6000
HEAD_START_CYCLES = 30_000_000


def _train(
    call: Callable[[], object], length: int, ahead: Callable[[], object] | None = None
) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda.synchronize()
    # One call ahead, so that the GPU is not timed while it waits for the first launch.
    (ahead or call)()
    start.record()
    for _ in range(length):
        call()
    end.record()
    end.synchronize()
    return 1000 * start.elapsed_time(end) / length


def microseconds(call: Callable[[], object]) -> float:
    """The median, over trains of back-to-back calls after a warm-up, of the time per call."""
    length = round(TRAIN_MICROSECONDS / _train(call, 2))
    trains = TRAINS if length else TRAINS_OF_SLOW_CALLS
    return statistics.median(_train(call, max(length, 1)) for _ in range(trains))


def rough_microseconds(call: Callable[[], object]) -> float:
    """Of one call, after another."""
    return _train(call, 1)


def queued_microseconds(call: Callable[[], object]) -> float:
    """The median time of a call whose launches all wait behind other work: the GPU's alone."""
    return statistics.median(
        _train(call, 1, lambda: torch.cuda._sleep(HEAD_START_CYCLES)) for _ in range(TRAINS)
    )


def copy_microseconds(moved_bytes: int) -> float:
    """The time of a plain copy that reads and writes that many bytes in all.

    It is the better of two between different buffers: a slow copy would flatter every share.
    """
    first, second, third = [torch.randn(moved_bytes // 8, device="cuda") for _ in range(3)]
    return min(microseconds(lambda: second.copy_(first)), microseconds(lambda: third.copy_(second)))


def working_bytes(call: Callable[[], object]) -> int:
    """How far the peak of allocated memory lies above the call's result."""
    torch.cuda.reset_peak_memory_stats()
    result = call()
    working = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    del result
    return working
