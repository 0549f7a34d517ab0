"""Checks and times the time-frequency analyses, beside the libraries that researchers use."""

import functools
import importlib
import os
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import ptwt_fast
from ptwt_fast import timefreq

from .continuous import COLUMNS, USUAL_SCALES, _or_why_not, _step
from .cpu import Call, interleaved_seconds
from .jobs import on_one_thread
from .measure import require_close
from .timing import copy_microseconds, microseconds, working_bytes

# The bell of cmor1.5-1.0, so that these cases can be read beside those of cwt.
MORLET = timefreq.Morlet(2 * np.pi * 0.75**0.5)


class Case(NamedTuple):
    name: str
    shape: tuple[int, int] = (256, 4096)
    freqs: Any = 1 / USUAL_SCALES
    wavelet: Any = MORLET
    mode: Any = "reflect"
    output: Any = "coef"

    def __str__(self) -> str:
        rows = f"{len(self.freqs)} from {self.freqs[0]:.2g} to {self.freqs[-1]:.2g}"
        wavelet = type(self.wavelet).__name__
        return f"{self.shape[0]}x{self.shape[1]}, {wavelet}, {rows}, {self.mode}, {self.output}"

    def transform(self, data: Tensor) -> Any:
        options = {"mode": self.mode, "output": self.output}
        return timefreq.transform(data, 1.0, self.freqs, self.wavelet, **options).values


TRANSFORMS = [
    Case("timefreq-complex"),
    Case("timefreq-zero", mode="zero"),
    Case("timefreq-morse", wavelet=timefreq.Morse()),
    Case("timefreq-power", output="power"),
    Case("timefreq-real", (512, 4096), 0.25 / USUAL_SCALES, timefreq.DOG()),
    Case("timefreq-long", (2, 524288), 1 / np.geomspace(2, 2048, 96)),
    Case("timefreq-short", (16384, 128), 0.5 / np.linspace(1, 78, 127), timefreq.DOG()),
    Case("timefreq-small-call", (32, 1000), output="abs"),
]


def transform_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, freqs", *COLUMNS
    for case in filter(chosen, TRANSFORMS):
        signal = torch.randn(case.shape, device="cuda")
        call = functools.partial(case.transform, signal)
        with ptwt_fast.backend("reference"):
            wanted = case._replace(freqs=case.freqs[::9]).transform(signal[-1].double())
        require_close(call()[-1, ::9], wanted, 1e-5)
        moved = signal.nbytes + call().nbytes
        limit = copy_microseconds(moved)
        step_limit = limit * (2 + (case.output != "coef") * signal.nbytes / moved)
        both = _step(case.transform, signal)
        forward, step = microseconds(call), microseconds(both)
        alone = f"{step_limit / on_one_thread(both):.0%}"
        shares = f"{limit / forward:.0%} / {step_limit / step:.0%}"
        working = working_bytes(call) / (moved - signal.nbytes)
        yield str(case), f"{forward:.0f} / {step:.0f}", shares, alone, f"{working:.2f}"


# An analysis is given a device. It returns our call, and a function that checks and returns the
# peer's call. pycwt and MNE have only the CPU.
Calls = tuple[Call, Callable[[], Call]]


def _trial_power(device: str) -> Calls:
    data, freqs = torch.randn(100, 32, 750, device=device), np.geomspace(4, 60, 40)
    wavelet = timefreq.Morlet(7)

    def ours() -> Any:
        return timefreq.transform(data, 250, freqs, wavelet, mode="zero", average=0).values

    def peer() -> Call:
        morlet = importlib.import_module("mne.time_frequency").tfr_array_morlet
        call = functools.partial(
            morlet, data.cpu().numpy(), 250, freqs, 7, output="avg_power", verbose=False
        )
        gains = 250 * 7 / (2 * np.pi**0.5 * freqs[:, None])
        require_close(ours(), call() / gains, 1e-4)
        return call

    return ours, peer


def _coherence(device: str) -> Calls:
    x, y = torch.randn(2, 500, dtype=torch.float64, device=device)
    freqs = (6 + 38**0.5) / (4 * np.pi) / (2 * 2 ** (np.arange(77) / 12))

    def ours() -> Any:
        return timefreq.coherence(x, y, 1, freqs, mode="zero", surrogates=300)

    def peer() -> Call:
        wct = importlib.import_module("pycwt").wct
        call = functools.partial(wct, x.cpu().numpy(), y.cpu().numpy(), 1, 1 / 12, 2, 76)
        # Its smoothing is wider, so only the phases can be compared.
        phases = np.exp(1j * call(sig=False)[1][18:30, 150:-150])
        require_close((1j * ours().phase[18:30, 150:-150]).exp(), phases, 1e-2)
        return functools.partial(call, mc_count=300, progress=False, cache=False)

    return ours, peer


def _synchrosqueeze(device: str) -> Calls:
    data = torch.randn(16 if device == "cuda" else 1, 16384, device=device)
    # ssqueezepy's default for this length: 219 rows at 32 to the octave, and then 50 at 8.
    freqs = 0.5 * 2 ** -np.cumsum([0, *[1 / 32] * 218, *[1 / 8] * 50])

    def ours() -> Any:
        return timefreq.synchrosqueeze(data, 1, freqs, timefreq.Morse(3, 60))

    plain = timefreq.transform(data[-1], 1, freqs, timefreq.Morse(3, 60))
    require_close(timefreq.inverse(ours())[-1], timefreq.inverse(plain), 1e-4)

    def peer() -> Call:
        if data.is_cuda:
            importlib.import_module("cupy")
        os.environ.update(SSQ_GPU=str(int(data.is_cuda)), SSQ_PARALLEL="0")
        library = importlib.import_module("ssqueezepy")
        given = data if data.is_cuda else data.numpy()
        call = functools.partial(library.ssq_cwt, given, library.Wavelet("gmw"), nan_checks=False)
        require_close(float(call()[0].shape[-2]), float(len(freqs)), 0.02)
        return call

    return ours, peer


class Analysis(NamedTuple):
    name: str
    description: str
    peer: str
    calls: Callable[[str], Calls]


ANALYSES = [
    Analysis("timefreq-trials", "mean power of 100x32x750, 40 freqs", "MNE", _trial_power),
    Analysis("timefreq-coherence", "coherence of 500 samples, 300 surrogates", "pycwt", _coherence),
    Analysis("timefreq-squeeze", "synchrosqueezing of {}x16384", "ssqueezepy", _synchrosqueeze),
]


def _milliseconds(call: Call, device: str) -> str:
    seconds = microseconds(call) / 1e6 if device == "cuda" else _once_or_often(call)
    return f"{1e3 * seconds:.1f}" if seconds < 0.1 else f"{1e3 * seconds:.0f}"


def _once_or_often(call: Call) -> float:
    """A call that takes seconds is timed only once."""
    seconds = timeit.timeit(call, number=1)
    return seconds if seconds > 1 else interleaved_seconds({"call": (call, 1)})["call"]


def analyses_table(device: str, chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield "analysis (ms)", "ptwt_fast", "peer", "its time"
    for case in filter(chosen, ANALYSES):
        ours, make_peer = case.calls(device)
        is_offered = device == "cpu" or case.peer == "ssqueezepy"
        peer = _or_why_not(make_peer) if is_offered else "only on the CPU"
        theirs = peer if isinstance(peer, str) else _milliseconds(peer, device)
        description = case.description.format(16 if device == "cuda" else 1)
        yield description, _milliseconds(ours, device), case.peer, theirs
