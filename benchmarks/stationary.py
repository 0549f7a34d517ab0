"""swt and iswt, trimmed, beside the copy limit and the peers."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pywt
import torch

import ptwt_fast

from .cases import PLANES, ROWS, Case
from .cpu import interleaved_seconds
from .libraries import Transform, bands_of
from .measure import PASSES, PEER_TOLERANCE, TOLERANCES, measure_transform, require_close
from .timing import microseconds

GPU = [
    Case("swt", (4096, 4096), ROWS, "db4", "periodization", 4),
    Case("swt2", (1, 4096, 4096), PLANES, "db4", "periodization", 2),
]
CPU = [Case("swt", (256, 4096), ROWS, "db4", "periodization", 4)]


def _transform(library: Any, case: Case) -> Transform:
    suffix = "2" if len(case.axes) == 2 else ""
    analyse, synthesise = (getattr(library, name + suffix) for name in ("swt", "iswt"))
    options = {} if library.__name__ == "ptwt" else {"trim_approx": True}
    return Transform(
        lambda signal: analyse(signal, case.wavelet, case.level, **options),
        lambda coefficients: synthesise(coefficients, case.wavelet),
        bands_of,
    )


def _checked(case: Case, transform: Transform, signal: Any, tolerance: float) -> Any:
    """Compares the last batch item's bands with PyWavelets', and the round trip of all items."""
    coefficients = transform.analyse(signal)
    expected = _transform(pywt, case).analyse(torch.as_tensor(signal[-1]).double().cpu().numpy())
    for band, right in zip(bands_of(coefficients), bands_of(expected), strict=True):
        require_close(band[-1], right, tolerance)
    require_close(transform.synthesise(coefficients), signal, tolerance)
    return coefficients


def _calls(case: Case, library: Any, signal: Any, tolerance: float) -> list[Callable[[], object]]:
    transform = _transform(library, case)
    coefficients = _checked(case, transform, signal, tolerance)
    return [lambda: transform.analyse(signal), lambda: transform.synthesise(coefficients)]


def _label(case: Case) -> str:
    return f"{case.name}, {'x'.join(map(str, case.shape))}, {case.wavelet}, {case.level}"


def gpu_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield "transform, shape, wavelet, levels", "limit µs", *PASSES, "µs", "ptwt µs"
    for case in filter(chosen, GPU):
        transform, signal = _transform(ptwt_fast, case), case.signal()
        coefficients = _checked(case, transform, signal, TOLERANCES[case.dtype])
        figures = measure_transform(transform, signal, coefficients)
        peer = "not installed" if len(case.axes) == 1 else "not offered"
        with suppress(ImportError, AttributeError):
            calls = _calls(case, importlib.import_module("ptwt"), signal, PEER_TOLERANCE)
            peer = " / ".join(f"{microseconds(call):.0f}" for call in calls)
        shares = [f"{share:.0%}" for share in figures.shares]
        own = " / ".join(f"{time:.0f}" for time in figures.times[:2])
        yield _label(case), f"{figures.limit:.0f}", *shares, own, peer


def cpu_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    names = {"ptwt_fast": "ptwt_fast", "pywt": "PyWavelets", "ptwt": "ptwt"}
    yield "transform, shape, wavelet, levels", "memcpy", *names.values(), "over the fastest peer"
    for case in filter(chosen, CPU):
        signal = case.signal("cpu")
        # It moves as many bytes as the signal and the bands have.
        source = np.ones(signal.numel() * (case.level + 2) // 2, np.float32)
        calls: dict[Any, Any] = {"copy": (functools.partial(np.copyto, source.copy(), source), 1)}
        for name in names:
            with suppress(ImportError):
                data = signal.numpy() if name == "pywt" else signal
                pair = _calls(case, importlib.import_module(name), data, TOLERANCES[case.dtype])
                calls |= {(name, i): (call, 1) for i, call in enumerate(pair)}
        times = {key: 1e3 * seconds for key, seconds in interleaved_seconds(calls).items()}
        pairs = [
            f"{times[name, 0]:.3g} / {times[name, 1]:.3g}"
            if (name, 0) in times
            else "not installed"
            for name in names
        ]
        gains = [
            min(times["pywt", i], times.get(("ptwt", i), np.inf)) / times["ptwt_fast", i]
            for i in range(2)
        ]
        yield (
            f"{_label(case)} (ms)",
            f"{times['copy']:.2g}",
            *pairs,
            "{:.1f}x / {:.1f}x".format(*gains),
        )


GPU_TABLES = {"stationary": gpu_table}
CPU_TABLES = {"cpu-stationary": cpu_table}
