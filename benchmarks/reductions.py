"""features and shrink, beside the same jobs done with batched PyWavelets and with ptwt."""

import functools
import importlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pywt
import torch
from torch import Tensor

import ptwt_fast

from .cases import LARGE, ROWS, Case
from .cpu import interleaved_seconds
from .measure import PEER_TOLERANCE, require_close
from .timing import copy_microseconds, microseconds, working_bytes

THRESHOLD = 0.5
TOLERANCE = 1e-4
CHECKED_ITEMS = 2

GPU_CASES = [
    *[case for case in LARGE if len(case.axes) == 1],
    Case("1d-windows-odd", (65536, 1001), ROWS, "db4", "periodic", 4),
]
CPU_CASES = [
    Case("cpu-windows", (4096, 1024), ROWS, "db4", "symmetric", 4),
    Case("cpu-long", (32, 65536), ROWS, "db4", "symmetric", 5),
]


def _our_features(case: Case, signal: Tensor) -> Tensor:
    return ptwt_fast.features(signal, case.wavelet, case.mode, case.level, case.axes[0])


def _pywavelets_features(case: Case, signal: Any) -> Any:
    axis, rows = case.axes[0], []
    for band in pywt.wavedec(signal, case.wavelet, case.mode, case.level, axis):
        squares = band * band
        energy = squares.sum(axis, keepdims=True)
        shares = squares / energy
        entropy = -(shares * np.log(shares + 1e-30)).sum(axis)
        rows.append(np.stack([energy.squeeze(axis), band.std(axis), entropy], -1))
    return np.stack(rows, -2)


def _ptwt_bands(case: Case, signal: Tensor) -> Sequence[Tensor]:
    ptwt = importlib.import_module("ptwt")
    return ptwt.wavedec(signal, case.wavelet, mode=case.mode, level=case.level, axis=case.axes[0])


def _ptwt_features(case: Case, signal: Tensor) -> Tensor:
    axis, rows = case.axes[0], []
    for band in _ptwt_bands(case, signal):
        squares = band * band
        energy = squares.sum(axis, keepdim=True)
        shares = squares / energy
        entropy = -(shares * (shares + 1e-30).log()).sum(axis)
        rows.append(torch.stack([energy.squeeze(axis), band.std(axis, correction=0), entropy], -1))
    return torch.stack(rows, -2)


def _our_shrink(case: Case, signal: Tensor) -> Tensor:
    return ptwt_fast.shrink(signal, case.wavelet, THRESHOLD, case.mode, case.level, case.axes)


def _pywavelets_shrink(case: Case, signal: Any) -> Any:
    low, *details = pywt.wavedec(signal, case.wavelet, case.mode, case.level, case.axes[0])
    bands = [low, *[pywt.threshold(band, THRESHOLD) for band in details]]
    return pywt.waverec(bands, case.wavelet, case.mode, case.axes[0])[*map(slice, signal.shape)]


def _ptwt_shrink(case: Case, signal: Tensor) -> Tensor:
    low, *details = _ptwt_bands(case, signal)
    bands = [low, *[torch.nn.functional.softshrink(band, THRESHOLD) for band in details]]
    restored = importlib.import_module("ptwt").waverec(bands, case.wavelet, axis=case.axes[0])
    return restored[*map(slice, signal.shape)]


class Job(NamedTuple):
    ours: Callable[[Case, Tensor], Tensor]
    pywavelets: Callable[[Case, Any], Any]
    ptwt: Callable[[Case, Tensor], Tensor]


JOBS = {
    "features": Job(_our_features, _pywavelets_features, _ptwt_features),
    "shrink": Job(_our_shrink, _pywavelets_shrink, _ptwt_shrink),
}


def _checked(name: str, library: str, case: Case, signal: Tensor) -> Callable[[], Tensor]:
    """One library's call, once its last items have agreed with PyWavelets in float64."""
    call = functools.partial(getattr(JOBS[name], library), case, signal)
    found = call()[-CHECKED_ITEMS:]
    expected = JOBS[name].pywavelets(case, signal[-CHECKED_ITEMS:].double().cpu().numpy())
    # The statistics differ in scale, so each is checked alone.
    for part in [(..., i) for i in range(3)] if name == "features" else [...]:
        require_close(
            found[part], expected[part], TOLERANCE if library == "ours" else PEER_TOLERANCE
        )
    return call


def _ptwt_microseconds(name: str, case: Case, signal: Tensor) -> str:
    try:
        return f"{microseconds(_checked(name, 'ptwt', case, signal)):.0f}"
    except ImportError:
        return "not installed"
    except (RuntimeError, ValueError):
        return "raises"


def _pywavelets_microseconds(name: str, case: Case, signal: Tensor) -> str:
    """On the host, and from a 16th of the batch, since the whole would take seconds."""
    part = signal[: len(signal) // 16].cpu().numpy()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        JOBS[name].pywavelets(case, part)
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times) * 1e6 * len(signal) / len(part):.0f}"


def reductions_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield (
        *("job", "shape, wavelet, mode, levels", "ptwt_fast µs", "share of limit"),
        *("working memory", "our wavedec µs", "ptwt µs", "PyWavelets µs (CPU, scaled from 1/16)"),
    )
    for case in filter(chosen, GPU_CASES):
        signal = case.signal()
        arguments = (signal, case.wavelet, case.mode, case.level, case.axes[0])
        wavedec = microseconds(functools.partial(ptwt_fast.wavedec, *arguments))
        for name in JOBS:
            call = _checked(name, "ours", case, signal)
            limit, ours = copy_microseconds(signal.nbytes + call().nbytes), microseconds(call)
            yield (
                *(name, str(case), f"{ours:.0f}", f"{limit / ours:.0%}"),
                *(f"{working_bytes(call) / signal.nbytes:.2f}", f"{wavedec:.0f}"),
                _ptwt_microseconds(name, case, signal),
                _pywavelets_microseconds(name, case, signal),
            )


def cpu_reductions_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    libraries = ("ptwt_fast", "PyWavelets", "ptwt")
    columns = [f"{library} ms" for library in libraries]
    yield "job", "shape, wavelet, mode, levels", *columns, "over the fastest peer"
    for case in filter(chosen, CPU_CASES):
        signal = case.signal("cpu")
        for name, job in JOBS.items():
            calls = {
                "ptwt_fast": _checked(name, "ours", case, signal),
                "PyWavelets": functools.partial(job.pywavelets, case, signal.numpy()),
            }
            with suppress(ImportError):
                calls["ptwt"] = _checked(name, "ptwt", case, signal)
            times = interleaved_seconds({library: (call, 1) for library, call in calls.items()})
            cells = [f"{times[x] * 1e3:.3g}" if x in times else "not installed" for x in libraries]
            ours = times.pop("ptwt_fast")
            yield name, str(case), *cells, f"{min(times.values()) / ours:.1f}x"


GPU_TABLES = {"reductions": reductions_table}
CPU_TABLES = {"cpu-reductions": cpu_reductions_table}
