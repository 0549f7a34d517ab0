"""wavedec and waverec, beside the copy limit and the peers."""

import functools
from collections.abc import Callable, Iterator, Sequence

import torch

from .cases import HALF_TYPES, LARGE, SMALL, Case, neighbours
from .jobs import GPU_COLUMNS, Job, gpu_cells
from .libraries import PEERS, ours
from .measure import PASSES, backward_times, measure, measure_peer
from .timing import queued_microseconds

Rows = Iterator[Sequence[str]]
figures_of = functools.cache(measure)


def _pair(times: tuple[float, float] | Sequence[float] | str) -> str:
    return times if isinstance(times, str) else f"{times[0]:.0f} / {times[1]:.0f}"


def limit_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", "shape, wavelet, mode, levels", "limit µs", *PASSES, "working memory"
    for case in filter(chosen, LARGE):
        figures = figures_of(case)
        shares = [f"{share:.0%}" for share in figures.shares]
        yield case.name, str(case), f"{figures.limit:.0f}", *shares, f"{figures.working_memory:.2f}"


def _analysis(case: Case) -> Job:
    return Job(
        case.name, str(case), lambda on: [case.signal(on)], ours(case).analyse, is_linear=True
    )


def half_types_table(chosen: Callable[[Case], bool]) -> Rows:
    yield GPU_COLUMNS
    for case in filter(chosen, HALF_TYPES):
        yield gpu_cells(_analysis(case), with_peer=False)


def queued_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", *(f"{name}, {way}" for way in ("queued", "one thread") for name in PASSES[2:])
    for case in filter(chosen, LARGE):
        transform, signal = ours(case), case.signal()
        coefficients = transform.analyse(signal)
        times = backward_times(transform, signal, coefficients, queued_microseconds)
        with torch.autograd.set_multithreading_enabled(False):
            times += backward_times(transform, signal, coefficients)
        yield case.name, *(f"{figures_of(case).limit / each:.0%}" for each in times)


def peers_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", "ptwt_fast", *PEERS
    for case in filter(chosen, LARGE + SMALL):
        peers = [_pair(measure_peer(case, peer)) for peer in PEERS]
        yield case.name if case in LARGE else str(case), _pair(figures_of(case).times), *peers


def neighbours_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", *PASSES
    for case in filter(chosen, LARGE):
        shares = {each.name: figures_of(each).shares for each in neighbours(case)}
        lowest = [min((row[i], name) for name, row in shares.items()) for i in range(len(PASSES))]
        yield case.name, *(f"{share:.0%} ({name})" for share, name in lowest)
