"""How the CPU kernels use threads."""

import errno
import os
import subprocess
import sys
import textwrap
import threading
import time

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import filter_bank


def run_python(script, modules="torch, ptwt_fast"):
    prelude = f"import os, numpy as np, {modules}\ntorch.set_num_threads(3)\n"
    environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    try:
        subprocess.run(command, env=environment, check=True, timeout=120)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        pytest.skip("QEMU cannot start its guest's Python unless binfmt_misc is set up")


@pytest.mark.parametrize("mode", ["symmetric", "periodization", "smooth"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((300001,), (0,)), ((301, 1000), (1,)), ((701, 500), (0, 1)), ((70, 71, 72), (0, 1, 2))],
)
def test_results_do_not_depend_on_the_thread_count(mode, shape, axes):
    data = torch.randn(shape, requires_grad=True)
    bank = filter_bank("db3", dtype=torch.float32, requires_grad=True)

    def results(threads):
        torch.set_num_threads(threads)
        try:
            bands = ptwt_fast.wavedecn(data, "db3", mode, 3, axes)
            restored = ptwt_fast.waverecn(bands, bank, mode, axes)
            gradients = torch.autograd.grad(restored, [data, bank.rec_lo], restored)
            return tree_leaves([bands, restored, gradients])
        finally:
            torch.set_num_threads(1)

    serial = results(1)
    for threads in (2, 5):
        assert all(map(torch.equal, results(threads), serial))


def test_the_threads_of_torchs_runtime_share_the_work():
    run_python("""
        import time
        data = np.ones((2000, 2000))
        ptwt_fast.dwt2(data, "coif17")
        start, own_start = time.process_time(), time.thread_time()
        for _ in range(3):
            ptwt_fast.dwt2(data, "coif17")
        own, total = time.thread_time() - own_start, time.process_time() - start
        assert own < 0.8 * total, (own, total)
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the libraries in /proc")
def test_no_openmp_runtime_is_loaded_but_torchs():
    script = """
        import re
        loaded = lambda: set(re.findall(r"\\S*/lib[gi]?omp\\S*", open("/proc/self/maps").read()))
        before = loaded()
        import ptwt_fast
        ptwt_fast.wavedec2(np.ones((1024, 1024)), "db4")
        assert before and loaded() == before
    """
    run_python(script, modules="torch")


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_only_large_calls_start_threads_and_they_are_torchs():
    run_python("""
        count = lambda: len(os.listdir("/proc/self/task"))
        before = count()
        ptwt_fast.wavedec(np.ones((32, 1024)), "db4")
        assert count() == before
        ptwt_fast.wavedec2(np.ones((1024, 1024)), "db4")
        assert count() == before + 2
        torch.ones(2**22).sin()
        assert count() == before + 2
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    run_python("""
        data = np.random.default_rng(0).normal(size=(1024, 1024))
        expected = ptwt_fast.dwt2(data, "db4")[0]
        if os.fork() == 0:
            __import__("signal").alarm(60)
            # These call torch's operators too.
            image = data[:512, :512]
            ptwt_fast.denoise(image, "db2"), ptwt_fast.estimate_sigma(image)
            ptwt_fast.shrink(image, "db2", 0.5), ptwt_fast.cwt(image, [2, 4], "morl")
            os._exit(int((ptwt_fast.dwt2(data, "db4")[0] != expected).any()))
        assert os.wait()[1] == 0
        assert torch.get_num_threads() == 3
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="an earlier fork is seen in /proc")
def test_a_forked_child_may_be_the_first_to_import_the_package():
    script = """
        torch.ones(2**22).sin()
        if os.fork() == 0:
            __import__("signal").alarm(60)
            low, _ = __import__("ptwt_fast").dwt2(np.ones((1024, 1024)), "db4")
            __import__("ptwt_fast").denoise(np.random.rand(512, 512), "db2")
            os._exit(int(not np.allclose(low, 2)))
        assert os.wait()[1] == 0
    """
    run_python(script, modules="torch")


@pytest.mark.parametrize("as_array", [False, True])
def test_the_gil_is_released(as_array):
    data = torch.randn(2000, 2000, dtype=torch.float64)
    data = data.numpy() if as_array else data
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.perf_counter())

    thread = threading.Thread(target=tick)
    thread.start()
    start = time.perf_counter()
    ptwt_fast.dwt2(data, "coif17")
    length = time.perf_counter() - start
    done.set()
    thread.join()
    assert any(0.25 < (each - start) / length < 0.75 for each in ticks)
