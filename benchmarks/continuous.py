"""Checks and times cwt beside its peers and a cached float32 matrix product."""

import functools
import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pywt
import torch
from torch import Tensor

import ptwt_fast

from .cpu import Call, interleaved_seconds
from .libraries import NotOfferedError
from .measure import WrongResultError, require_close
from .timing import copy_microseconds, microseconds, working_bytes

TOLERANCE = 1e-5
# A peer may round an index into the wavelet's table the other way, which moves values by percents.
PEER_TOLERANCE = 0.1
LONGEST_MATRIX = 512


class Case(NamedTuple):
    name: str
    shape: tuple[int, int]
    wavelet: str
    scales: Any

    def __str__(self) -> str:
        scales = f"{len(self.scales)} from {self.scales[0]:g} to {self.scales[-1]:g}"
        return f"{self.shape[0]}x{self.shape[1]}, {self.wavelet}, {scales}"

    def checked(self, call: Call, signal: Tensor, tolerance: float, axis: int = 1) -> Call:
        """Compares the last signal's coefficients with PyWavelets'. ``axis`` is the batch's."""
        expected = pywt.cwt(signal[-1].double().cpu().numpy(), self.scales, self.wavelet)[0]
        require_close(torch.as_tensor(call()).select(axis, -1), expected, tolerance)
        return call


GPU = [
    Case("cwt-long", (256, 4096), "cmor1.5-1.0", np.geomspace(2, 128, 64)),
    Case("cwt-short", (45000, 128), "morl", np.arange(1, 128)),
]
CPU = [
    Case("cwt-cpu", (16, 4096), "morl", np.arange(1, 65)),
    Case("cwt-cpu-complex", (16, 4096), "cmor1.5-1.0", np.geomspace(2, 128, 64)),
    Case("cwt-cpu-short", (256, 128), "morl", np.arange(1, 128)),
]


def _ours(case: Case, signal: Tensor, method: str = "conv") -> Call:
    def call() -> Tensor:
        return ptwt_fast.cwt(signal, case.scales, case.wavelet, method=method)[0]

    return case.checked(call, signal, TOLERANCE)


def _pywavelets(case: Case, signal: Tensor) -> Call:
    def call() -> Any:
        return pywt.cwt(signal.numpy(), case.scales, case.wavelet, method="fft")[0]

    return case.checked(call, signal, PEER_TOLERANCE)


def _matmul(case: Case, signal: Tensor) -> Call:
    """The transform of the identity, as one matrix. Any NaN spoils its whole row."""
    length = case.shape[1]
    if length > LONGEST_MATRIX or pywt.ContinuousWavelet(case.wavelet).complex_cwt:
        raise NotOfferedError
    responses = torch.from_numpy(pywt.cwt(np.eye(length), case.scales, case.wavelet)[0])
    matrix = responses.transpose(0, 1).flatten(1).to(signal)
    # Subnormal entries would slow a CPU down.
    matrix[matrix.abs() < 1e-20] = 0
    return case.checked(lambda: (signal @ matrix).unflatten(1, (-1, length)), signal, TOLERANCE, 0)


def _ptwt(case: Case, signal: Tensor) -> Call:
    cwt = importlib.import_module("ptwt").cwt
    return case.checked(lambda: cwt(signal, case.scales, case.wavelet)[0], signal, PEER_TOLERANCE)


def _own_morlet(case: Case, call: Call) -> Call:
    """These peers have a complex Morlet wavelet of their own, so only the size can be checked."""
    if not pywt.ContinuousWavelet(case.wavelet).complex_cwt:
        raise NotOfferedError
    shape = tuple(torch.as_tensor(call()).shape)
    if shape != (case.shape[0], len(case.scales), case.shape[1]):
        raise WrongResultError(f"shape {shape}")
    return call


def _torchcwt(case: Case, signal: Tensor) -> Call:
    cwt = importlib.import_module("torchcwt").cwt_torch
    band = 1 / case.scales[-1], 1 / case.scales[0], len(case.scales)
    return _own_morlet(case, lambda: cwt(signal, 1.0, *band)[0])


def _ssqueezepy(case: Case, signal: Tensor) -> Call:
    if signal.is_cuda:
        importlib.import_module("cupy")
    os.environ.update(SSQ_GPU=str(int(signal.is_cuda)), SSQ_PARALLEL="0")
    library = importlib.import_module("ssqueezepy")
    wavelet = library.Wavelet(("morlet", {"dtype": "float32"}))
    data = signal if signal.is_cuda else signal.numpy()
    return _own_morlet(case, lambda: library.cwt(data, wavelet, case.scales, nan_checks=False)[0])


Library = Callable[[Case, Tensor], Call]
OURS: dict[str, Library] = {
    "ptwt_fast": _ours,
    'with "fft"': functools.partial(_ours, method="fft"),
}
PEERS: dict[str, Library] = {
    "matmul": _matmul,
    "ptwt": _ptwt,
    "torchcwt": _torchcwt,
    "ssqueezepy": _ssqueezepy,
}
# jaxwavelets is left out: XLA takes minutes to compile its transform of a batch.
CPU_PEERS: dict[str, Library] = {"PyWavelets": _pywavelets, **PEERS}


def _peer(library: Library, case: Case, signal: Tensor) -> Call | str:
    """The call, or why there is none."""
    try:
        return library(case, signal)
    except NotOfferedError:
        return "not offered"
    except ImportError:
        return "not installed"
    except WrongResultError:
        return "wrong result"
    except (RuntimeError, ValueError):
        return "fails"


def gpu_table(chosen: Callable[[Any], bool], device: str = "cuda") -> Iterator[Sequence[str]]:
    yield "shape, wavelet, scales (µs)", "limit", *OURS, "backward", *PEERS, "working memory"
    for case in filter(chosen, GPU):
        signal = torch.randn(case.shape, device=device)
        calls = [library(case, signal) for library in OURS.values()]
        times = [microseconds(call) for call in calls]

        leaf = signal.clone().requires_grad_()
        coefs = ptwt_fast.cwt(leaf, case.scales, case.wavelet)[0]
        backward = functools.partial(torch.autograd.grad, coefs, leaf, coefs, retain_graph=True)
        times.append(microseconds(backward))
        result_bytes = coefs.nbytes
        del coefs, backward

        cells = [
            f"{time:.0f}" for time in (copy_microseconds(signal.nbytes + result_bytes), *times)
        ]
        for library in PEERS.values():
            call = _peer(library, case, signal)
            cells.append(call if isinstance(call, str) else f"{microseconds(call):.0f}")
        yield str(case), *cells, f"{working_bytes(calls[0]) / result_bytes:.2f} of the result"


def cpu_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, scales (ms)", "ptwt_fast", *CPU_PEERS, "over PyWavelets' fft"
    for case in filter(chosen, CPU):
        signal = torch.randn(case.shape)
        calls: dict[str, Call | str] = {"ptwt_fast": _ours(case, signal)}
        calls |= {name: _peer(library, case, signal) for name, library in CPU_PEERS.items()}
        times = interleaved_seconds({name: (f, 1) for name, f in calls.items() if callable(f)})
        cells = [f"{1e3 * times[name]:.3g}" if callable(f) else f for name, f in calls.items()]
        yield str(case), *cells, f"{times['PyWavelets'] / times['ptwt_fast']:.1f}x"


GPU_TABLES = {"cwt": gpu_table}
CPU_TABLES = {"cpu-cwt": cpu_table}
