"""Recordings in files: the memory that integers take, and the scaling of Dask's workers."""

import functools
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

import ptwt_fast

CHANNELS, CHUNK, CHUNKS = 4, 2**20, 48
MEMORY_SHAPES = (1, 2**24), (1, 2**26), (64, 2**20)
ROUNDS = 3
SCALES = np.geomspace(2, 64, 16)


class Task(NamedTuple):
    name: str
    description: str
    function: Callable[[Any], Any]
    needs_whole_signals: bool = False


def _features(data: Any) -> Any:
    return ptwt_fast.features(data, "db4", level=4, window=1024, hop=512)


def _whole_features(data: Any) -> Any:
    return ptwt_fast.features(data, "db4")


def _denoise(data: Any) -> Any:
    return ptwt_fast.denoise(data, "db4")


def _shrink(data: Any) -> Any:
    return ptwt_fast.shrink(data, "db4", 100, level=6)


def _modwt(data: Any) -> Any:
    return ptwt_fast.modwt(data, "db4", 4)[1]


def _cwt(data: Any) -> Any:
    return ptwt_fast.cwt(data, SCALES, "cmor1.5-1.0", hop=64, output="power")[0]


FEATURES = Task("series-features", "`features`, windows of 1024 every 512", _features)
DENOISE = Task("series-denoise", "`denoise`", _denoise, needs_whole_signals=True)
WHOLE = Task("series-whole", "`features` of whole signals", _whole_features)
SHRINK = Task("series-shrink", "`shrink`", _shrink)
MODWT = Task("series-modwt", "`modwt`, 4 levels", _modwt)
CWT = Task("series-cwt", "`cwt`, the power at 16 scales, `hop=64`", _cwt)


def _recording(*shape: int) -> Any:
    return np.random.default_rng(0).integers(-500, 500, shape, np.int16)


def _working_bytes(task: Task, shape: tuple[int, ...]) -> int:
    """How far the peak of a new process's memory lies above its data and its result."""
    import resource

    torch.set_num_threads(1)
    task.function(_recording(1, 2**14))
    data = _recording(*shape)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result = task.function(data)
    return 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) - result.nbytes


def memory_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    shapes = MEMORY_SHAPES
    yield "working memory in MB, for int16", *[f"{rows}x{length}" for rows, length in shapes]
    for task in filter(chosen, [FEATURES, WHOLE, CWT, DENOISE]):
        # Each figure needs a clean process. A plain fork would reuse, uncounted, the memory that
        # earlier tables have freed, and a spawned process would inherit this one's peak.
        with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
            sizes = [pool.apply(_working_bytes, (task, shape)) for shape in shapes]
        yield task.description, *[f"{max(size, 0) / 2**20:.0f}" for size in sizes]


def _seconds(task: Task, data: Any, client: Any) -> tuple[float, float]:
    """The time that the sum of the results takes, with the making of its graph, and that sum."""
    start = time.perf_counter()
    total = client.compute(task.function(data).sum()).result()
    return time.perf_counter() - start, float(total)


def scaling_table(chosen: Callable[[Any], bool]) -> Iterator[Sequence[str]]:
    """Each worker is a process with one thread, and maps the files of its chunks."""
    import dask.array as da
    from distributed import Client, LocalCluster

    yield "call", "int16 data", "chunks", "one worker, s", "two workers, s", "speed-up"
    cluster = functools.partial(
        LocalCluster, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        cluster(n_workers=1) as one,
        cluster(n_workers=2) as two,
        Client(one, set_as_default=False) as alone,
        Client(two, set_as_default=False) as together,
    ):
        block = da.from_array(_recording(CHANNELS, CHUNK), -1)
        for axis in 0, 1:
            da.to_npy_stack(f"{folder}/{axis}", da.concatenate([block] * CHUNKS, axis), axis)
        for task in filter(chosen, [FEATURES, DENOISE, SHRINK, MODWT, CWT]):
            data = da.from_npy_stack(f"{folder}/{0 if task.needs_whole_signals else 1}")
            times: dict[Any, list[float]] = {alone: [], together: []}
            totals = []
            for client, found in times.items():
                # The workers import the package and make their plans.
                _seconds(task, data.blocks[:2, :2], client)
                for _ in range(ROUNDS):
                    seconds, total = _seconds(task, data, client)
                    found.append(seconds)
                    totals.append(total)
            np.testing.assert_allclose(totals, totals[0], rtol=1e-9)
            slow, fast = map(statistics.median, times.values())
            sizes = ["x".join(map(str, each)) for each in (data.shape, data.chunksize)]
            yield task.description, *sizes, f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.2f}x"
