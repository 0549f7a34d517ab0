"""The stationary transforms and their jobs, beside the copy limit and the peers."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pywt
import torch
from torch import Tensor

import ptwt_fast

from .cases import PLANES, ROWS, Case
from .cpu import interleaved_seconds
from .jobs import Job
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


def _random(*shape: int) -> Callable[[str], list[Tensor]]:
    return lambda device: [torch.randn(shape, device=device)]


def _untrimmed_in_ptwt(signal: Tensor) -> list[tuple[Tensor, Tensor]]:
    """ptwt keeps only the last approximation, so each takes a transform of its own depth."""
    ptwt = importlib.import_module("ptwt")
    return [tuple(ptwt.swt(signal, "db4", level)[:2]) for level in range(4, 0, -1)]


def _mra_in_ptwt(signal: Tensor) -> list[Tensor]:
    ptwt = importlib.import_module("ptwt")
    bands, zeros = ptwt.swt(signal, "db4", 4), torch.zeros_like(signal)
    alone = [[each if each is band else zeros for each in bands] for band in bands]
    # The levels that are coarser than a detail's would only invert zeros.
    return [ptwt.iswt(each[max(i - 1, 0) :], "db4") for i, each in enumerate(alone)]


def _stacked_in_ptwt(signal: Tensor) -> Tensor:
    return torch.stack(importlib.import_module("ptwt").swt(signal, "haar", 3), -2)


def _blur_by_hand(images: Tensor) -> Tensor:
    """The colour fix as pipelines write it: a padding and a dilated convolution for each level."""
    taps, channels = torch.tensor([0.25, 0.5, 0.25], device=images.device), images.shape[1]
    kernel = torch.outer(taps, taps).expand(channels, 1, 3, 3)
    for step in 1, 2, 4, 8, 16:
        padded = torch.nn.functional.pad(images, (step,) * 4, mode="reflect")
        images = torch.conv2d(padded, kernel, dilation=step, groups=channels)
    return images


def _jobs(rows: int) -> list[Job]:
    signals, setting = _random(rows, 4096), f"{rows}x4096, db4, 4 levels"
    return [
        Job(
            "swt-untrimmed",
            setting,
            signals,
            lambda signal: ptwt_fast.swt(signal, "db4", 4),
            _untrimmed_in_ptwt,
            is_linear=True,
        ),
        Job(
            "mra-swt",
            setting,
            signals,
            lambda signal: ptwt_fast.mra(signal, "db4", 4),
            _mra_in_ptwt,
            is_linear=True,
        ),
        Job(
            "modwt-symmetric",
            setting,
            signals,
            lambda signal: ptwt_fast.modwt(signal, "db4", 4, mode="symmetric"),
            is_linear=True,
        ),
        Job(
            "swt-stacked",
            f"{rows // 16}x321x256, Haar, 3 levels, `band_axis=-2`",
            _random(rows // 16, 321, 256),
            lambda signal: ptwt_fast.swt(signal, "haar", 3, trim_approx=True, band_axis=-2),
            _stacked_in_ptwt,
            is_linear=True,
        ),
    ]


JOBS = _jobs(4096)
CPU_JOBS = _jobs(256)
WORKLOADS = [
    Job(
        "colour-fix",
        "`lowpass` of 1x3x2048x2048, Haar, 5 levels, reflect",
        _random(1, 3, 2048, 2048),
        lambda images: ptwt_fast.lowpass(images, "haar", 5, (-2, -1), mode="reflect"),
        _blur_by_hand,
        is_linear=True,
    )
]
