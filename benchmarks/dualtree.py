"""Checks and times the dual tree and its scattering layers, beside the two PyTorch peers.

The peers have tables of filters that we may not hold. To check their results, we read their taps
where they are installed.
"""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast.compat import pytorch_wavelets as our_modules

from .cpu import SLOW_ROUNDS, Call, interleaved_seconds, three_digits
from .jobs import GPU_COLUMNS, Function, Job, check, gpu_cells, step
from .libraries import import_pytorch_wavelets
from .measure import PEER_TOLERANCE, require_close
from .timing import microseconds

LEVELS = 3
PEERS = "pytorch_wavelets", "torchwavelets"


class Row(NamedTuple):
    """``kind`` is "dtcwt", "idtcwt" or the name of a scattering layer."""

    name: str
    kind: str
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape) - 2

    def job(self, qshift: Any = "quarter10") -> Job:
        axes, size = tuple(range(-self.rank, 0)), "x".join(map(str, self.shape))

        def signal(device: str) -> list[Tensor]:
            return [torch.randn(self.shape, device=device)]

        def analyse(data: Tensor) -> Any:
            return ptwt_fast.dtcwt(data, LEVELS, axes, qshift=qshift)

        def synthesise(*bands: Tensor) -> Any:
            return ptwt_fast.idtcwt(bands, axes, qshift=qshift)

        def bands(device: str) -> Any:
            return [band.detach().clone() for band in analyse(*signal(device))]

        call = f"`{self.kind}`, {size}"
        if self.kind.startswith("Scat"):
            return Job(self.name, call, signal, _on_any_device(getattr(our_modules, self.kind)))
        tensors, ours = (signal, analyse) if self.kind == "dtcwt" else (bands, synthesise)
        return Job(self.name, f"{call}, {LEVELS} levels", tensors, ours, is_linear=True)


def _rows(shapes: Sequence[tuple[int, ...]], images: tuple[int, ...]) -> list[Row]:
    rows = [Row(f"{k}-{len(s) - 2}d", k, s) for s in shapes for k in ("dtcwt", "idtcwt")]
    return [*rows, Row("scatter-1", "ScatLayer", images), Row("scatter-2", "ScatLayerj2", images)]


GPU = _rows([(256, 3, 65536), (64, 3, 512, 512), (8, 1, 128, 128, 128)], (128, 3, 256, 256))
CPU = _rows([(8, 3, 65536), (2, 3, 512, 512), (2, 1, 64, 64, 64)], (8, 3, 256, 256))


def _on_any_device(make: Callable[[], torch.nn.Module]) -> Function:
    on = functools.cache(lambda device: make().to(device))
    return lambda data: on(tree_leaves(data)[0].device)(data)


class Peer(NamedTuple):
    """A peer's function, and what turns our tensors into its arguments and its results."""

    function: Function
    arguments: Callable[[Sequence[Tensor]], Sequence[Tensor]] = list
    results: Callable[[Any], Any] = lambda results: results


def _peer(name: str, row: Row) -> Peer | None:
    """Each peer gets and gives its own layout, so that it is timed without a copy."""
    if name == "torchwavelets":
        module: Any = importlib.import_module("torchwavelets")
    elif row.rank == 2:
        module = import_pytorch_wavelets()
    else:
        return None
    if row.kind.startswith("Scat"):
        return Peer(_on_any_device(getattr(module, row.kind)))

    def theirs(bands: Sequence[Tensor]) -> list[Tensor]:
        highs = [band.movedim(2, -1).contiguous() if row.rank == 3 else band for band in bands[1:]]
        if name == "pytorch_wavelets":
            highs = list(map(torch.view_as_real, highs))
        return [bands[0], *highs[::-1]]

    if name == "torchwavelets":
        functions = importlib.import_module("torchwavelets.dtcwt")
        function = getattr(functions, f"{row.kind}{row.rank}d")
    else:
        function = _on_any_device(module.DTCWT if row.kind == "dtcwt" else module.IDTCWT)
    if row.kind == "dtcwt":
        return Peer(function, results=theirs)
    return Peer(lambda low, *highs: function((low, list(highs))), theirs)


def _with_their_taps(row: Row) -> Function:
    original = import_pytorch_wavelets()
    if not row.kind.startswith("Scat"):
        return row.job(original.dtcwt.coeffs.qshift("qshift_a")[0]).ours

    def make() -> torch.nn.Module:
        layer: torch.nn.Module = getattr(our_modules, row.kind)()
        layer.load_state_dict(getattr(original, row.kind)().state_dict())
        return layer

    return _on_any_device(make)


def _peer_passes(name: str, row: Row, tensors: Sequence[Tensor]) -> tuple[Call, Call] | str:
    """A peer's forward pass and step once its result has been checked, or why there are none."""
    try:
        peer, wanted = _peer(name, row), _with_their_taps(row)(*tensors)
    except ImportError:
        return "not installed"
    if peer is None:
        return "not offered"
    arguments = peer.arguments(tensors)
    found = peer.function(*arguments)
    if row.kind.startswith("Scat"):
        # torchwavelets has the channels in another order.
        found, wanted = [each.sort(1).values for each in (found, wanted)]
    for pair in zip(tree_leaves(found), tree_leaves(peer.results(wanted)), strict=True):
        require_close(*pair, PEER_TOLERANCE)
    return lambda: peer.function(*arguments), step(peer.function, arguments)


def gpu_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield *GPU_COLUMNS, *[f"{p} µs" for p in PEERS]
    for row in filter(chosen, GPU):
        cells, tensors = gpu_cells(row.job(), with_peer=False), row.job().tensors("cuda")
        for name in PEERS:
            passes = _peer_passes(name, row, tensors)
            if not isinstance(passes, str):
                passes = " / ".join(f"{microseconds(call):.0f}" for call in passes)
            cells.append(passes)
        yield cells


def cpu_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    yield "case", "call", "ms", *[f"{peer} ms" for peer in PEERS], "gain over the faster"
    for row in filter(chosen, CPU):
        job = row.job()
        tensors = job.tensors("cpu")
        check(job, tensors)
        ours = functools.partial(job.ours, *tensors), step(job.ours, tensors)
        passes = [ours, *[_peer_passes(name, row, tensors) for name in PEERS]]
        calls = [call for each in passes if not isinstance(each, str) for call in each]
        times = interleaved_seconds({call: (call, 1) for call in calls}, SLOW_ROUNDS)
        cells = [
            each
            if isinstance(each, str)
            else " / ".join(three_digits(times[c] * 1e3) for c in each)
            for each in passes
        ]
        gains = [
            f"{min(times[call] for call in calls[2 + i :: 2]) / times[calls[i]]:.0f}x"
            for i in range(2 if calls[2:] else 0)
        ]
        yield job.name, job.description, *cells, " / ".join(gains)
