"""The tables of whole jobs: a forward pass and a training step, beside ptwt's way of doing each.

A family lists its rows as `Job`s, and gives them to `gpu_table`, `cpu_table` or `small_table`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

import ptwt_fast

from .cpu import SLOW_ROUNDS, Call, interleaved_seconds, three_digits
from .measure import PEER_TOLERANCE, TOLERANCES, WrongResultError, require_close
from .timing import copy_microseconds, microseconds

# Takes a job's tensors, and returns a tensor or any nest of tensors.
Function = Callable[..., Any]
Table = Callable[[Callable[[Any], bool]], Iterator[Sequence[str]]]

GPU_COLUMNS = "case", "call", "µs", "share of the limit", "step on one thread", "a step's memory"


@dataclass(frozen=True)
class Job:
    name: str
    description: str
    # Makes the function's arguments on a device. A step finds the gradients of all of them.
    tensors: Callable[[str], Sequence[Tensor]]
    ours: Function
    # The same job in ptwt and torch, with the same results. It imports ptwt when it is called.
    peer: Function | None = None
    # Whether it is linear in all its arguments together. If not, its step has to read them again.
    is_linear: bool = False
    # The largest error that a result may have, as a multiple of the usual one for its dtype.
    error_growth: float = 10


def _bytes(tensors: Any) -> int:
    return sum(each.nbytes for each in tree_leaves(tensors))


def _require_agreement(found: Any, wanted: Any, tolerance: float) -> None:
    for one, other in zip(tree_leaves(found), tree_leaves(wanted), strict=True):
        require_close(one.detach(), other.detach(), tolerance)


def check(job: Job, tensors: Sequence[Tensor]) -> Any:
    """Returns our result, once it has agreed with that of plain torch."""
    found = job.ours(*tensors)
    with ptwt_fast.backend("reference"):
        wanted = job.ours(*tensors)
    _require_agreement(found, wanted, job.error_growth * TOLERANCES[tensors[0].real.dtype])
    return found


def step(function: Function, tensors: Sequence[Tensor]) -> Call:
    """A forward and a backward pass in one eager call, from random gradients."""
    leaves = [each.detach().requires_grad_() for each in tensors]
    gradients = [torch.randn_like(each) for each in tree_leaves(function(*leaves))]
    return lambda: torch.autograd.grad(
        tree_leaves(function(*leaves)), leaves, gradients, allow_unused=True
    )


def _passes(function: Function, tensors: Sequence[Tensor]) -> tuple[Call, Call]:
    return lambda: function(*tensors), step(function, tensors)


def _peer_passes(job: Job, tensors: Sequence[Tensor], result: Any) -> tuple[Call, Call] | str:
    """The peer's forward pass and step, or why there are none."""
    if job.peer is None:
        return "not offered"
    try:
        _require_agreement(job.peer(*tensors), result, PEER_TOLERANCE)
        passes = _passes(job.peer, tensors)
        # Some of torch's backward passes refuse a batch that their forward pass takes.
        passes[1]()
        return passes
    except ImportError:
        return "not installed"
    except WrongResultError:
        return "wrong result"
    except (RuntimeError, ValueError):
        return "raises"


def _peak_bytes(call: Call) -> int:
    """The most memory that the call holds at a time, its results included."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return torch.cuda.max_memory_allocated() - before


def _pair(passes: tuple[Call, Call] | str) -> str:
    if isinstance(passes, str):
        return passes
    return " / ".join(f"{microseconds(call):.0f}" for call in passes)


def on_one_thread(step_: Call) -> float:
    """Microseconds without autograd's hand-over to its thread, whose cost varies most by host."""
    with torch.autograd.set_multithreading_enabled(False):
        return microseconds(step_)


def gpu_cells(job: Job, *, with_peer: bool = True) -> list[str]:
    tensors = job.tensors("cuda")
    result = check(job, tensors)
    moved = _bytes(tensors) + _bytes(result)
    limit = copy_microseconds(moved)
    step_limit = limit * (2 if job.is_linear else 2 + _bytes(tensors) / moved)
    passes = _passes(job.ours, tensors)
    forward, both = map(microseconds, passes)
    return [
        *(job.name, job.description, f"{forward:.0f} / {both:.0f}"),
        f"{limit / forward:.0%} / {step_limit / both:.0%}",
        f"{step_limit / on_one_thread(passes[1]):.0%}",
        f"{_peak_bytes(passes[1]) / moved:.2f}",
        *([_pair(_peer_passes(job, tensors, result))] if with_peer else []),
    ]


def gpu_table(jobs: Sequence[Job]) -> Table:
    def rows(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
        yield *GPU_COLUMNS, "ptwt µs"
        yield from map(gpu_cells, filter(chosen, jobs))

    return rows


def small_table(jobs: Sequence[Job], peer: str = "ptwt") -> Table:
    """Times alone, for calls that wait for the host and for workloads of many calls."""

    def rows(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
        yield "case", "call", "µs", "step on one thread", f"{peer} µs"
        for job in filter(chosen, jobs):
            tensors = job.tensors("cuda")
            theirs = _peer_passes(job, tensors, check(job, tensors))
            ours = _passes(job.ours, tensors)
            alone = f"{on_one_thread(ours[1]):.0f}"
            yield job.name, job.description, _pair(ours), alone, _pair(theirs)

    return rows


def cpu_table(jobs: Sequence[Job]) -> Table:
    def rows(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
        yield "case", "call", "ms", "ptwt ms"
        for job in filter(chosen, jobs):
            tensors = job.tensors("cpu")
            theirs = _peer_passes(job, tensors, check(job, tensors))
            calls = [*_passes(job.ours, tensors), *(() if isinstance(theirs, str) else theirs)]
            times = interleaved_seconds({call: (call, 1) for call in calls}, SLOW_ROUNDS)
            cells = [three_digits(times[call] * 1e3) for call in calls]
            peer = theirs if isinstance(theirs, str) else " / ".join(cells[2:])
            yield job.name, job.description, " / ".join(cells[:2]), peer

    return rows
