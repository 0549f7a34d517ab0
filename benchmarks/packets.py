"""Wavelet packets: the stacked pair against the limit, and the trees beside their peers."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pywt
import torch
from torch import Tensor

import ptwt_fast

from . import jobs
from .cases import PLANES, ROWS, Case, neighbours
from .cpu import interleaved_seconds
from .measure import PASSES, PEER_TOLERANCE, TOLERANCES, backward_microseconds, require_close
from .timing import copy_microseconds, microseconds, working_bytes

Chosen = Callable[[Case], bool]
Rows = Iterator[Sequence[str]]

TARGETS = [
    Case("wp-images", (256, 3, 256, 256), PLANES, "haar", "symmetric", 4),
    Case("wp-rows", (32768, 2048), ROWS, "db4", "symmetric", 4),
]
OTHERS = [
    Case("wp-stacked-dwt", (64, 64, 128, 128), PLANES, "haar", "symmetric", 1),
    Case("wp-audio", (4096, 16000), ROWS, "sym5", "reflect", 7),
    Case("wp-photos", (64, 3, 512, 512), PLANES, "db4", "symmetric", 3),
]
CPU = [
    Case("cpu-wp-rows", (1024, 2048), ROWS, "db4", "symmetric", 4),
    Case("cpu-wp-images", (8, 3, 256, 256), PLANES, "haar", "symmetric", 4),
]


def _tree(library: Any, case: Case, data: Any) -> Any:
    kind = library.WaveletPacket if len(case.axes) == 1 else library.WaveletPacket2D
    return kind(data, case.wavelet, mode=case.mode, maxlevel=case.level)


def _expected(case: Case, signal: Tensor, order: str) -> Any:
    """The bands of the last batch item, along the first axis."""
    item = signal[-1].double().cpu().numpy()
    if order == "natural":
        tree = pywt.WaveletPacketND(item, case.wavelet, case.mode, case.level, case.axes)
        nodes = tree.get_level(case.level)
    else:
        nodes = np.array(_tree(pywt, case, item).get_level(case.level, order), object).ravel()
    return np.stack([node.data for node in nodes])


def _checked_pair(
    case: Case, signal: Tensor, order: str = "natural", band_axis: int | None = None
) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor], Tensor]:
    """Analysis, synthesis and the bands."""
    options: dict[str, Any] = {"wavelet": case.wavelet, "mode": case.mode, "axes": case.axes}
    options |= {"order": order, "band_axis": band_axis}
    analyse = functools.partial(ptwt_fast.wpdec, level=case.level, **options)
    synthesise = functools.partial(ptwt_fast.wprec, shape=case.shape[case.axes[0] :], **options)
    bands, expected = analyse(signal), _expected(case, signal, order)
    leading = bands.movedim(case.axes[0] - 1 if band_axis is None else band_axis, 0)
    require_close(leading[:, -1], expected, TOLERANCES[case.dtype])
    # Extrapolation makes coefficients, and so their rounding errors, larger than the signal.
    growth = max(1, abs(expected).max() / float(signal.abs().max()))
    require_close(synthesise(bands), signal, 2 * TOLERANCES[case.dtype] * growth)
    return analyse, synthesise, bands


def _figures(case: Case, **options: Any) -> list[str]:
    signal = case.signal()
    analyse, synthesise, bands = _checked_pair(case, signal, **options)
    limit = copy_microseconds(signal.nbytes + bands.nbytes)
    calls = [lambda: analyse(signal), lambda: synthesise(bands)]
    times = [microseconds(call) for call in calls]
    working_memory = max(working_bytes(call) for call in calls) / signal.nbytes
    times.append(backward_microseconds(lambda x: [analyse(x)], signal))
    times.append(backward_microseconds(lambda x: [synthesise(x)], bands))
    return [f"{limit:.0f}", *(f"{limit / each:.0%}" for each in times), f"{working_memory:.2f}"]


def limit_table(chosen: Chosen) -> Rows:
    yield "case", "shape, wavelet, mode, levels", "limit µs", *PASSES, "working memory"
    for case in filter(chosen, TARGETS + OTHERS):
        yield case.name, str(case), *_figures(case)


def neighbours_table(chosen: Chosen) -> Rows:
    yield "case", "change", *PASSES
    for case in filter(chosen, TARGETS):
        for neighbour in neighbours(case):
            yield case.name, neighbour.name, *_figures(neighbour)[1:-1]
        yield case.name, "frequency order", *_figures(case, order="freq")[1:-1]
        yield case.name, "bands first", *_figures(case, band_axis=0)[1:-1]


def _last_level(library: Any, case: Case, data: Any) -> list[Any]:
    tree = _tree(library, case, data)
    if library.__name__ == "ptwt":
        return [tree[key] for key in tree.get_level(case.level, "natural")]
    return [node.data for node in tree.get_level(case.level)]


def _checked_trees(case: Case, signal: Tensor, peers: Sequence[str]) -> dict[str, Any]:
    """The calls that make a tree's last level, for us and for the peers that are installed."""
    expected = np.stack(_last_level(pywt, case, signal[-1:].double().cpu().numpy()))
    calls: dict[str, Any] = {}
    for name in "ptwt_fast", *peers:
        try:
            library = importlib.import_module(name)
        except ImportError:
            continue
        data = signal.numpy() if library is pywt else signal
        calls[name] = functools.partial(_last_level, library, case, data)
        found = torch.stack([torch.as_tensor(band[-1:]) for band in calls[name]()])
        require_close(found, expected, PEER_TOLERANCE if name == "ptwt" else TOLERANCES[case.dtype])
    return calls


def trees_table(chosen: Chosen) -> Rows:
    yield "shape, wavelet, mode, levels (µs)", "wpdec", "ptwt_fast's tree", "ptwt's tree"
    for whole in filter(chosen, TARGETS):
        case = replace(whole, shape=(whole.shape[0] // 4, *whole.shape[1:]))
        signal = case.signal()
        calls = {"wpdec": functools.partial(_checked_pair(case, signal)[0], signal)}
        calls |= _checked_trees(case, signal, ["ptwt"])
        times = {name: f"{microseconds(call):.0f}" for name, call in calls.items()}
        yield str(case), *(times.get(n, "not installed") for n in ("wpdec", "ptwt_fast", "ptwt"))


def cpu_table(chosen: Chosen) -> Rows:
    trees = "ptwt_fast's tree", "PyWavelets' tree", "ptwt's tree"
    yield "shape, wavelet, mode, levels (ms)", "wpdec", "wprec", *trees
    for case in filter(chosen, CPU):
        signal = case.signal("cpu")
        analyse, synthesise, bands = _checked_pair(case, signal)
        calls = {
            "wpdec": functools.partial(analyse, signal),
            "wprec": functools.partial(synthesise, bands),
            **_checked_trees(case, signal, ["pywt", "ptwt"]),
        }
        seconds = interleaved_seconds({name: (call, 1) for name, call in calls.items()})
        times = {name: f"{1e3 * each:.3g}" for name, each in seconds.items()}
        names = "wpdec", "wprec", "ptwt_fast", "pywt", "ptwt"
        yield str(case), *(times.get(name, "not installed") for name in names)


def _by_levels_in_ptwt(data: Tensor, wavelet: str, level: int) -> Tensor:
    """All bands of a level go through ptwt as one batch, which is faster than its trees."""
    import ptwt

    bands = data.float().unsqueeze(2)  # ptwt takes no half types
    for _ in range(level):
        if data.ndim == 4:
            low, (high_y, high_x, both) = ptwt.wavedec2(bands, wavelet, mode="symmetric", level=1)
            children = [low, high_x, high_y, both]
        else:
            low, details = ptwt.wavedec3(bands, wavelet, mode="symmetric", level=1)
            children = [low, *(details[key] for key in sorted(details))]
        bands = torch.stack(children, 3).flatten(2, 3)
    return bands.to(data.dtype)


def _job(
    name: str, shape: tuple[int, ...], dtype: torch.dtype, wavelet: str, level: int
) -> jobs.Job:
    sizes = "x".join(map(str, shape)) + (" bfloat16" if dtype == torch.bfloat16 else "")
    return jobs.Job(
        name,
        f"`wpdec`, {sizes}, {wavelet}, {level} levels",
        lambda device: [torch.randn(shape, dtype=dtype, device=device)],
        lambda x: ptwt_fast.wpdec(x, wavelet, level=level, axes=tuple(range(2, len(shape)))),
        lambda x: _by_levels_in_ptwt(x, wavelet, level),
        is_linear=True,
        error_growth=1,
    )


JOBS = [
    _job("packets-2d-db4", (64, 3, 512, 512), torch.float32, "db4", 3),
    _job("packets-3d-haar", (16, 3, 16, 512, 512), torch.bfloat16, "haar", 2),
]
CPU_JOBS = [
    _job("packets-2d-db4", (4, 4, 512, 512), torch.float32, "db4", 3),
    _job("packets-3d-haar", (1, 4, 16, 256, 256), torch.float32, "haar", 2),
]
