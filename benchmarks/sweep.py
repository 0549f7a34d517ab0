"""Looks for cliffs: one thing at a time changes about a problem of each rank."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pywt
import torch

from .cases import PLANES, ROWS, VOLUMES, Case
from .measure import PASSES, measure, measure_peer
from .timing import rough_microseconds

# A problem, and odd or prime sizes to try in place of its own.
BASES = [
    (Case("sweep-1d", (32768, 1024), ROWS, "db4", "symmetric", 3), (127, 1021, 1025, 100003)),
    (Case("sweep-2d", (128, 512, 512), PLANES, "db4", "symmetric", 2), (31, 509, 513, 2053)),
    (Case("sweep-3d", (16, 128, 128, 128), VOLUMES, "db4", "symmetric", 2), (31, 127, 129, 307)),
]
WAVELETS = [*(f"db{order}" for order in range(1, 11)), "db20", "coif17"]
DTYPES = [torch.float16, torch.bfloat16, torch.float64]
# ptwt's convolutions do not separate the axes. It gets as many items as come to this many
# multiply-adds, or one that comes to 20 times as many.
PEER_WORK = 3e10


def points(base: Case, sizes: Sequence[int]) -> list[Case]:
    batch, size, *_ = base.shape
    rank = len(base.axes)

    def shaped(name: str, batch: float, size: int) -> Case:
        return replace(base, name=name, shape=(max(round(batch), 1), *[size] * rank))

    return [
        *(replace(base, name=f"{pywt.Wavelet(w).dec_len} taps", wavelet=w) for w in WAVELETS),
        *(replace(base, name=mode, mode=mode) for mode in pywt.Modes.modes if mode != base.mode),
        *(shaped(f"size {each}", batch * (size / each) ** rank, each) for each in sizes),
        shaped("batch of 1", 1, size),
        shaped("size 8, huge batch", batch * (size / 8) ** rank / 4, 8),
        shaped("10 times the batch", 10 * batch, size),
        *(replace(base, name=str(each).removeprefix("torch."), dtype=each) for each in DTYPES),
    ]


def over_ptwt(case: Case, times: Sequence[float]) -> str:
    """How many times as long ptwt takes. For a part of the batch, that is a lower bound."""
    batch, *sizes = case.shape
    taps = pywt.Wavelet(case.wavelet).dec_len
    work = math.prod(taps * (size + taps) for size in sizes)
    if work > 20 * PEER_WORK:
        return "too slow to time"
    items = max(min(batch, int(PEER_WORK / work)), 1)
    peer = measure_peer(replace(case, shape=(items, *sizes)), "ptwt", rough_microseconds)
    if isinstance(peer, str):
        return peer
    return f"{'over ' * (items < batch)}{peer[0] / times[0]:.0f} / {peer[1] / times[1]:.0f}"


def sweep_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield "base", "change", *PASSES, "times ptwt's speed"
    for base, sizes in BASES:
        for case in points(base, sizes) if chosen(base) else ():
            figures = measure(case)
            shares = [f"{share:.0%}" for share in figures.shares]
            yield str(base), case.name, *shares, over_ptwt(case, figures.times)


# torch's own start, and that of its CUDA context, are left out.
_FIRST_CALL = """
import json, sys, time, torch, ptwt_fast
shape, axes, wavelet, level = json.loads(sys.argv[1])
signal = torch.randn(shape, device="cuda")
torch.cuda.synchronize()
start = time.perf_counter()
ptwt_fast.wavedecn(signal, wavelet, level=level, axes=axes)
torch.cuda.synchronize()
print(time.perf_counter() - start)
"""


def start_table(chosen: Callable[[Case], bool]) -> Iterator[Sequence[str]]:
    yield "shape, wavelet, mode, levels", "empty cache, s", "warm cache, s"
    torch.cuda.empty_cache()  # earlier tables may have left no memory for another process
    for base in filter(chosen, [base for base, _ in BASES]):
        for case in base, replace(base, wavelet="db10"):
            problem = json.dumps([case.shape, case.axes, case.wavelet, case.level])
            command = [sys.executable, "-c", _FIRST_CALL, problem]
            with tempfile.TemporaryDirectory() as cache:
                environment = {**os.environ, "PTWT_FAST_CACHE_DIR": cache}
                times = [subprocess.check_output(command, env=environment) for _ in range(2)]
            yield str(case), *(f"{float(each):.2f}" for each in times)
