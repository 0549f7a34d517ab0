"""Checks and times cwt, forward and as a training step, beside its peers and its neighbours."""

import functools
import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pywt
import torch
from torch import Tensor

import ptwt_fast

from .cpu import Call, interleaved_seconds, three_digits
from .jobs import on_one_thread
from .libraries import NotOfferedError
from .measure import WrongResultError, require_close
from .timing import copy_microseconds, microseconds, working_bytes

TOLERANCE = 1e-5
# A peer may round an index into the wavelet's table the other way, which moves values by percents.
PEER_TOLERANCE = 0.1
COMPLEX = "cmor1.5-1.0"
USUAL_SCALES = np.geomspace(2, 128, 64)

# Takes a batch of signals to their transform.
Transform = Callable[[Tensor], Any]


class Case(NamedTuple):
    name: str
    shape: tuple[int, int] = (256, 4096)
    wavelet: str = COMPLEX
    scales: Any = USUAL_SCALES
    output: Literal["coef", "abs", "power"] = "coef"
    dtype: torch.dtype = torch.float32
    hop: int = 1
    method: Literal["conv", "exact"] = "conv"
    data: Literal["noise", "a NaN a row", "a fill value a row", "a quarter zeros"] = "noise"
    learns: bool = False  # whether the scales lie on the device, and get gradients

    def __str__(self) -> str:
        scales = f"{len(self.scales)} from {self.scales[0]:g} to {self.scales[-1]:g}"
        usual = Case("")
        others = [
            f"hop {self.hop}" if name == "hop" else str(getattr(self, name)).removeprefix("torch.")
            for name in ("output", "dtype", "hop", "method", "data")
            if getattr(self, name) != getattr(usual, name)
        ]
        others += ["learnt scales"] * self.learns
        return ", ".join([f"{self.shape[0]}x{self.shape[1]}", self.wavelet, scales, *others])

    def signal(self, device: str) -> Tensor:
        signal = torch.randn(self.shape, dtype=self.dtype, device=device)
        if self.data == "a quarter zeros":
            signal[:, -self.shape[1] // 4 :] = 0
        elif self.data != "noise":
            signal[:, self.shape[1] // 3] = torch.nan if "NaN" in self.data else 1e20
        return signal

    def finished(self, coefs: Tensor) -> Tensor:
        if self.output == "coef":
            return coefs
        return coefs.abs() if self.output == "abs" else coefs.abs().square()


GPU = [
    Case("cwt-complex"),
    Case("cwt-power", output="power"),
    Case("cwt-real", (512, 4096), "mexh"),
    Case("cwt-long", (2, 524288), COMPLEX, np.geomspace(2, 2048, 96)),
    Case("cwt-short", (16384, 128), "morl", np.arange(1, 128)),
    Case("cwt-small-call", (32, 1000), output="abs"),
]
NEIGHBOURS = [
    Case("cwt-3000", (350, 3000)),
    Case("cwt-5000", (210, 5000)),
    Case("cwt-65536", (16, 65536)),
    Case("cwt-ten-times", (2560, 4096)),
    Case("cwt-small-scales", scales=np.geomspace(2, 16, 64)),
    Case("cwt-large-scales", scales=np.geomspace(2, 512, 64)),
    Case("cwt-few-scales", (2048, 4096), scales=np.geomspace(2, 128, 8)),
    Case("cwt-cgau", wavelet="cgau4"),
    Case("cwt-shan", wavelet="shan1.5-1.0"),
    Case("cwt-abs", output="abs"),
    Case("cwt-hop", output="power", hop=8),
    Case("cwt-bfloat16", (512, 4096), "mexh", dtype=torch.bfloat16),
    Case("cwt-float64", (128, 4096), dtype=torch.float64),
    Case("cwt-100", (20000, 100), "morl", np.arange(1, 128)),
    Case("cwt-200", (10000, 200), "morl", np.arange(1, 128)),
    Case("cwt-long-ten-times", (2, 5242880), COMPLEX, np.geomspace(2, 2048, 96)),
    Case("cwt-huge-scales", (1, 1048576), COMPLEX, np.geomspace(2, 32768, 96)),
    Case("cwt-gaps", data="a NaN a row"),
    Case("cwt-fill", data="a fill value a row"),
    Case("cwt-zeros", data="a quarter zeros"),
    Case("cwt-long-gaps", (2, 524288), COMPLEX, np.geomspace(2, 2048, 96), data="a NaN a row"),
    Case("cwt-exact", method="exact"),
    Case("cwt-learnt", method="exact", learns=True),
]
CPU = [
    Case("cwt-cpu-complex", (16, 4096)),
    Case("cwt-cpu", (16, 4096), "morl", np.arange(1, 65)),
    Case("cwt-cpu-short", (256, 128), "morl", np.arange(1, 128)),
]
CPU_SCALES = [
    Case("cwt-cpu-exact", (16, 4096), method="exact"),
    Case("cwt-cpu-learnt", (16, 4096), method="exact", learns=True),
]


def _ours(case: Case, signal: Tensor, scales: Any = None) -> Transform:
    """It is checked against direct sums in float64, at the first 512 samples of the last row."""

    def transform(data: Tensor, scales: Any = case.scales if scales is None else scales) -> Tensor:
        options: Any = {"method": case.method, "hop": case.hop, "output": case.output}
        result: Tensor = ptwt_fast.cwt(data, scales, case.wavelet, **options)[0]
        return result

    chosen = [i for i, scale in enumerate(case.scales) if scale <= 2048][::5]
    reach, count = round(20 * case.scales[chosen[-1]]) + 100, 512 // case.hop
    found = transform(signal)[chosen, -1, :count].detach()
    with ptwt_fast.backend("reference"):
        wanted = transform(signal[-1, : 512 + reach].double(), case.scales[chosen])[:, :count]
    # What a gap or a fill value reaches is tested elsewhere.
    is_clear = wanted.abs() < 1e3
    tolerance = max(TOLERANCE, torch.finfo(case.dtype).eps)
    if case.data == "a fill value a row":
        is_clear &= torch.tensor(8 * case.scales[chosen] < 512, device=signal.device)[:, None]
    require_close(found[is_clear], wanted[is_clear].cpu().numpy(), tolerance)
    return transform


def _tabulated(case: Case, signal: Tensor, transform: Transform) -> Transform:
    """These peers read PyWavelets' table, and are checked against it."""
    row = signal[-1].double().cpu().numpy()
    wanted = torch.from_numpy(pywt.cwt(row, case.scales[:8], case.wavelet, method="fft")[0])
    found = torch.as_tensor(transform(signal))[:8, -1]
    require_close(found, case.finished(wanted).numpy(), PEER_TOLERANCE)
    return transform


def _pywavelets(case: Case, signal: Tensor) -> Transform:
    def transform(data: Tensor) -> Any:
        return pywt.cwt(data.numpy(), case.scales, case.wavelet, method="fft")[0]

    return _tabulated(case, signal, transform)


def _ptwt(case: Case, signal: Tensor) -> Transform:
    cwt = importlib.import_module("ptwt").cwt
    return _tabulated(case, signal, lambda x: case.finished(cwt(x, case.scales, case.wavelet)[0]))


def _own_morlet(case: Case, signal: Tensor, transform: Transform) -> Transform:
    """These peers have a complex Morlet wavelet of their own, so only the size can be checked."""
    if case.wavelet != COMPLEX:
        raise NotOfferedError
    result = transform(signal)
    shape = (len(result), *result[0].shape)
    if shape != (case.shape[0], len(case.scales), case.shape[1]):
        raise WrongResultError(f"shape {shape}")
    return lambda data: case.finished(transform(data))


def _torchcwt(case: Case, signal: Tensor) -> Transform:
    cwt = importlib.import_module("torchcwt").cwt_torch
    band = 1 / case.scales[-1], 1 / case.scales[0], len(case.scales)
    return _own_morlet(case, signal, lambda data: cwt(data, 1.0, *band)[0])


def _ssqueezepy(case: Case, signal: Tensor) -> Transform:
    if signal.is_cuda:
        importlib.import_module("cupy")
    os.environ.update(SSQ_GPU=str(int(signal.is_cuda)), SSQ_PARALLEL="0")
    library = importlib.import_module("ssqueezepy")
    wavelet = library.Wavelet(("morlet", {"dtype": "float32"}))

    def transform(data: Tensor) -> Any:
        given = data if data.is_cuda else data.numpy()
        return library.cwt(given, wavelet, case.scales, nan_checks=False)[0]

    return _own_morlet(case, signal, transform)


def _mne(case: Case, signal: Tensor) -> Transform:
    morlet = importlib.import_module("mne.time_frequency").tfr_array_morlet
    # So many cycles give the bell of COMPLEX.
    options = {"n_cycles": 2 * np.pi * 0.75**0.5, "output": "complex", "verbose": False}
    return _own_morlet(
        case, signal, lambda data: morlet(data.numpy()[None], 1.0, 1 / case.scales, **options)[0]
    )


def _fcwt(case: Case, signal: Tensor) -> Transform:
    cwt = importlib.import_module("fcwt").cwt
    band = 1 / case.scales[-1], 1 / case.scales[0], len(case.scales)
    return _own_morlet(
        case, signal, lambda data: [cwt(row, 1, *band, scaling="log")[1] for row in data.numpy()]
    )


Library = Callable[[Case, Tensor], Transform]
PEERS: dict[str, Library] = {"ptwt": _ptwt, "torchcwt": _torchcwt, "ssqueezepy": _ssqueezepy}
# jaxwavelets is left out: XLA takes minutes to compile its transform of a batch.
CPU_PEERS: dict[str, Library] = {"PyWavelets": _pywavelets, **PEERS, "MNE": _mne, "fCWT": _fcwt}


def _or_why_not(make: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return make(*arguments)
    except NotOfferedError:
        return "not offered"
    except ImportError:
        return "not installed"
    except WrongResultError:
        return "wrong result"
    except (RuntimeError, ValueError):
        return "fails"


def _step(transform: Transform, signal: Tensor, *others: Tensor) -> Call:
    """A forward and a backward pass, from a random gradient."""
    leaf = signal.clone().requires_grad_()
    result = transform(leaf)
    if not result.requires_grad:
        raise NotOfferedError
    gradient = torch.randn_like(result)
    return lambda: torch.autograd.grad(transform(leaf), (leaf, *others), gradient)


def _our_cells(case: Case) -> tuple[Tensor, list[str]]:
    signal = case.signal("cuda")
    learnt = [torch.tensor(case.scales, device="cuda", requires_grad=True)] if case.learns else []
    transform = _ours(case, signal, *learnt)
    result_bytes = transform(signal).nbytes
    limit = copy_microseconds(signal.nbytes + result_bytes)
    # A job that is not linear reads its input once more.
    step_limit = limit * (
        2 + (case.output != "coef") * signal.nbytes / (signal.nbytes + result_bytes)
    )
    forward = microseconds(lambda: transform(signal))
    both = _step(transform, signal, *learnt)
    step, alone = microseconds(both), f"{step_limit / on_one_thread(both):.0%}"
    working = working_bytes(lambda: transform(signal)) / result_bytes
    shares = f"{limit / forward:.0%} / {step_limit / step:.0%}"
    return signal, [str(case), f"{forward:.0f} / {step:.0f}", shares, alone, f"{working:.2f}"]


COLUMNS = "µs", "share of the limit", "step on one thread", "working memory / result"
_OUR_COLUMNS = "shape, wavelet, scales", *COLUMNS


def gpu_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield *_OUR_COLUMNS, *PEERS
    for case in filter(chosen, GPU):
        signal, cells = _our_cells(case)
        for library in PEERS.values():
            transform = _or_why_not(library, case, signal)
            if isinstance(transform, str):
                cells.append(transform)
                continue
            forward = microseconds(lambda: transform(signal))  # noqa: B023
            step = _or_why_not(lambda: microseconds(_step(transform, signal)))  # noqa: B023
            cells.append(f"{forward:.0f} / {step if isinstance(step, str) else round(step)}")
        yield cells


def neighbours_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield _OUR_COLUMNS
    for case in filter(chosen, NEIGHBOURS):
        yield _our_cells(case)[1]


def cpu_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, scales (ms)", "ptwt_fast", "times a memcpy", "its step", *CPU_PEERS
    for case in filter(chosen, CPU):
        signal = case.signal("cpu")
        ours = _ours(case, signal)
        source = torch.randn((signal.nbytes + ours(signal).nbytes) // 8)
        target = torch.empty_like(source)
        found = {name: _or_why_not(library, case, signal) for name, library in CPU_PEERS.items()}
        calls: dict[str, Call] = {
            name: lambda transform=transform, signal=signal: transform(signal)
            for name, transform in ({"ours": ours} | found).items()
            if callable(transform)
        }
        calls |= {"step": _step(ours, signal), "copy": lambda: target.copy_(source)}  # noqa: B023
        times = interleaved_seconds({name: (call, 1) for name, call in calls.items()})
        cells = {name: three_digits(1e3 * time) for name, time in times.items()}
        peers = [cells.get(name, why) for name, why in found.items()]
        ratio = f"{times['ours'] / times['copy']:.1f}"
        yield str(case), cells["ours"], ratio, cells["step"], *peers


def _step_and_move(step: Call, scales: Tensor) -> None:
    """As under an optimizer, no step has the scales of the one before."""
    step()
    scales.mul_(1.00001)


def cpu_scales_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, scales", "ms a step"
    steps = {}
    for case in filter(chosen, CPU_SCALES):
        signal, scales = case.signal("cpu"), torch.tensor(case.scales, requires_grad=True)
        learnt = [scales] if case.learns else []
        step = _step(_ours(case, signal, *learnt), signal, *learnt)
        steps[str(case)] = functools.partial(_step_and_move, step, scales.detach())
    times = interleaved_seconds({name: (step, 1) for name, step in steps.items()})
    for name, time in times.items():
        yield name, three_digits(1e3 * time)
