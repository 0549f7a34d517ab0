"""Checks and times the CPU kernels beside PyWavelets, ndwt and ptwt."""

import functools
import importlib
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pywt
import torch

from ptwt_fast import _native

from .cases import CPU, FOLDING_CPU, SINGLE_CPU, SMALL_CPU, Case
from .libraries import PEERS, ours, pywt_style
from .measure import PASSES, TOLERANCES, check_against_pywavelets, checked_backward, require_close

ROUNDS = 15
# Two threads need both cores undisturbed, so their times scatter more.
THREAD_ROUNDS = 100
# For tables in which a peer's step takes a second or more.
SLOW_ROUNDS = 3
TRAIN_SECONDS = 0.01
CPU_PEERS = ("PyWavelets", "ndwt", "ptwt")

Call = Callable[[], object]


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _train(call: Call, length: int) -> float:
    start = time.perf_counter()
    for _ in range(length):
        call()
    return (time.perf_counter() - start) / length


def three_digits(value: float) -> str:
    """Without an exponent, also from 1000 on."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def interleaved_seconds(
    calls: Mapping[Any, tuple[Call, int]], rounds: int = ROUNDS
) -> dict[Any, float]:
    """The median time of each call on its number of threads. They take turns, to share noise."""
    lengths: dict[Any, int] = {}
    times: dict[Any, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key, (call, threads) in calls.items():
            with _threads(threads):
                call()
                if key not in lengths:
                    lengths[key] = max(1, round(TRAIN_SECONDS / _train(call, 2)))
                times[key].append(_train(call, lengths[key]))
    return {key: statistics.median(each) for key, each in times.items()}


def _ndwt_calls(case: Case, array: Any) -> Sequence[Call]:
    """ndwt packs its bands into one array, so only its round trip is checked."""
    ndwt = importlib.import_module("ndwt")
    wavelet = getattr(ndwt.Wavelet, f"Daubechies{pywt.Wavelet(case.wavelet).dec_len // 2}")
    options = {
        "bc": getattr(ndwt.BoundaryCondition, case.mode.capitalize()),
        "axes": [axis % array.ndim for axis in case.axes],
        "level": case.level,
    }
    analyse = functools.partial(ndwt.dwt, wavelet, array, **options)
    synthesise = functools.partial(ndwt.idwt, wavelet, analyse(), array.shape, **options)
    require_close(torch.from_numpy(synthesise()), array, TOLERANCES[case.dtype])
    return analyse, synthesise


def _calls(case: Case, library: str, signal: torch.Tensor) -> Sequence[Call]:
    """Analysis and synthesis. The small case, and libraries that know no tensors, get arrays."""
    if library == "ndwt":
        return _ndwt_calls(case, signal.numpy())
    if library == "PyWavelets":
        transform = pywt_style(pywt, case, {"mode": case.mode})
    else:
        transform = ours(case) if library == "ptwt_fast" else PEERS[library](case)
    takes_array = library == "PyWavelets" or (library == "ptwt_fast" and case in SMALL_CPU)
    data = signal.numpy() if takes_array else signal
    coefficients = check_against_pywavelets(case, transform, data, TOLERANCES[case.dtype])
    return lambda: transform.analyse(data), lambda: transform.synthesise(coefficients)


def cpu_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, mode, levels", "memcpy", "ptwt_fast", *CPU_PEERS, "over the fastest peer"
    for case in filter(chosen, CPU + SMALL_CPU):
        signal = case.signal("cpu")
        source, target = signal.numpy(), signal.numpy().copy()
        calls: dict[Any, tuple[Call, int]] = {
            "copy": (functools.partial(np.copyto, target, source), 1)
        }
        for library in ("ptwt_fast", *CPU_PEERS):
            with suppress(ImportError):
                calls |= {(library, i): (f, 1) for i, f in enumerate(_calls(case, library, signal))}
        times = interleaved_seconds(calls)

        scale, unit = (1e6, "µs") if case in SMALL_CPU else (1e3, "ms")
        pairs = [
            f"{times[name, 0] * scale:.3g} / {times[name, 1] * scale:.3g}"
            if (name, 0) in times
            else "not installed"
            for name in ("ptwt_fast", *CPU_PEERS)
        ]
        gains = [
            min(times.get((name, i), np.inf) for name in CPU_PEERS) / times["ptwt_fast", i]
            for i in range(2)
        ]
        copy = f"{times['copy'] * scale:.2g}"
        yield f"{case} ({unit})", copy, *pairs, f"{gains[0]:.1f}x / {gains[1]:.1f}x"


def _four_passes(case: Case, signal: torch.Tensor) -> Sequence[Call]:
    transform = ours(case)
    return [
        *_calls(case, "ptwt_fast", signal),
        checked_backward(lambda x: transform.bands(transform.analyse(x)), signal),
        checked_backward(lambda c: [transform.synthesise(c)], transform.analyse(signal)),
    ]


def cpu_passes_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, mode, levels (ms)", "memcpy", *PASSES
    for case in filter(chosen, CPU + FOLDING_CPU):
        signal = case.signal("cpu")
        copy = functools.partial(np.copyto, signal.numpy().copy(), signal.numpy())
        calls = [copy, *_four_passes(case, signal)]
        times = interleaved_seconds({call: (call, 1) for call in calls})
        yield str(case), *(three_digits(times[call] * 1e3) for call in calls)


def cpu_threads_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, mode, levels", "copy", "analysis", "synthesis"
    for case in filter(chosen, CPU + SINGLE_CPU):
        signal = case.signal("cpu")
        copy = functools.partial(torch.empty_like(signal).copy_, signal)
        calls = [copy, *_calls(case, "ptwt_fast", signal)]
        times = interleaved_seconds({(f, n): (f, n) for f in calls for n in (1, 2)}, THREAD_ROUNDS)
        yield str(case), *(f"{times[call, 1] / times[call, 2]:.2f}x" for call in calls)


def cpu_name() -> str:
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        for line in lines:
            if line.startswith("model name"):
                return f"{line.partition(':')[2].strip()}, {_native.instruction_sets()[0]}"
    return _native.instruction_sets()[0]
