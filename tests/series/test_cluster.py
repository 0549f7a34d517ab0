"""Two worker processes compute on more data than their memory may hold."""

import numpy as np
import pytest
import torch

import ptwt_fast as pw

from ..support.oracle import assert_close

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

# A worker needs about half of this for the libraries themselves.
MEMORY_LIMIT = (640 if torch.version.cuda is None else 1536) * 2**20
HOP, WINDOW = 1000, 1024
# The recording repeats, so a few periods tell all its results. Chunks are no multiple of the hop.
PERIOD, CHUNK = 8 * HOP, 2**21
PERIODS = 2 * MEMORY_LIMIT // (8 * PERIOD) + 1
PATTERN = np.random.default_rng(0).normal(size=PERIOD)


def test_more_data_than_memory(tmp_path):
    def chunk(block_info):
        ((start, stop),) = block_info[None]["array-location"]
        return np.resize(np.roll(PATTERN, -start), stop - start)

    def pipeline(data):
        return pw.features(data, "haar", level=1, stats="energy", window=WINDOW, hop=HOP)

    def others(data):
        shrunk = pw.shrink(data, "db2", 0.5, level=3)
        denoised = pw.denoise(shrunk, "db2", level=2, method="Minimax", sigma=0.5)
        return pw.cwt(pw.modwt(denoised, "db2", 2)[1], [2, 3], "morl", hop=4)[0]

    chunks = da.core.normalize_chunks(CHUNK, (PERIOD * PERIODS,))
    data = da.map_blocks(chunk, chunks=chunks, meta=np.empty(0))
    assert data.nbytes > 2 * MEMORY_LIMIT
    # A worker that outgrows its limit is killed, which then fails the computation.
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False, "allowed_failures": 0},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        found = pipeline(data).compute()
        assert_close(others(da.from_array(PATTERN, 3000)).compute(), others(PATTERN))
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)

    assert len(counts) == 2
    assert min(counts.values()) > 0
    few, each = pipeline(np.tile(PATTERN, 3)), PERIOD // HOP
    middle = np.tile(few[each : 2 * each], (PERIODS - 2, 1, 1))
    assert_close(found, np.concatenate([few[:each], middle, few[2 * each :]]))
