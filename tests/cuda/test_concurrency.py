"""Threads, and the worker processes of a DataLoader."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils.data import DataLoader, Dataset

import ptwt_fast
from ptwt_fast._runtime import NATIVE

from ..support.oracle import assert_close, pywavelets
from .machines import check_kernels, compilations, connect
from .processes import in_fresh_process


def test_eight_threads_get_the_serial_results(machine):
    device = connect(machine)
    jobs = [(wavelet, length) for wavelet in ("db2", "db3") for length in (50, 333, 1000)]
    signals = [[torch.randn(3, length).to(device) for _, length in jobs] for _ in range(8)]
    barrier = threading.Barrier(8, timeout=60)

    def work(thread):
        results = []
        with ptwt_fast.backend("native"):
            for (wavelet, _), signal in list(zip(jobs, signals[thread], strict=True)) * 5:
                bands = ptwt_fast.wavedec(signal.requires_grad_(), wavelet, level=2)
                results += [*bands, *torch.autograd.grad(bands, signal, bands)]
        return torch.cat([each.detach().flatten() for each in results]).cpu()

    def work_at_once(thread):
        on_gpu = device == "cuda"
        with torch.cuda.stream(torch.cuda.Stream()) if on_gpu else contextlib.nullcontext():
            barrier.wait()
            return work(thread)

    if device == "cuda":
        torch.cuda.synchronize()
    # The threads go first, so that they also race to open the GPU, plan, compile and load.
    with compilations() as kernels, ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work_at_once, range(8)))
    assert len(kernels) == len(set(kernels)) > 0
    for thread, result in enumerate(results):
        assert torch.equal(result, work(thread))
    check_kernels(device)


@contextlib.contextmanager
def another_thread_compiling(data):
    """Keeps a thread in the middle of building a kernel, with whatever locks that takes."""
    compiler = NATIVE[data.device.type].gpu(0).compiler
    build, started, may_finish = compiler.build, threading.Event(), threading.Event()

    def stall(*arguments):
        started.set()
        may_finish.wait()
        return build(*arguments)

    compiler.build = stall
    with ThreadPoolExecutor(1) as pool:
        bands = pool.submit(ptwt_fast.wavedec, data, "db3", level=2)
        try:
            assert started.wait(60)
            yield
        finally:
            may_finish.set()
    assert_close(bands.result(), pywavelets("wavedec", data, "db3", level=2))


def test_a_loaded_kernel_does_not_wait_for_a_compilation(machine):
    device = connect(machine)
    check_kernels(device, wavelet="db2", level=2)
    data = torch.randn(3, 100).to(device)
    # Another wavelet of four taps needs a new plan, but no new kernel.
    with ThreadPoolExecutor(1) as pool, another_thread_compiling(data):
        bands = pool.submit(ptwt_fast.wavedec, data, "bior3.1", level=2).result(30)
    assert_close(bands, pywavelets("wavedec", data, "bior3.1", level=2))


class Transformed(Dataset):
    """Transforms on ``machine``, or by default wherever the signals lie."""

    def __init__(self, signals, machine=None, wavelet="db2"):
        self.signals, self.machine, self.wavelet = signals, machine, wavelet

    def __len__(self):
        return len(self.signals)

    def __getitem__(self, index):
        signal = self.signals[index]
        if self.machine:
            signal = signal.to(connect(self.machine))
        with ptwt_fast.backend("native" if self.machine else "auto"):
            return [band.cpu() for band in ptwt_fast.wavedec(signal, self.wavelet, level=2)]


def check_loader(dataset, method):
    loader = DataLoader(dataset, None, num_workers=2, multiprocessing_context=method, timeout=90)
    expected = [pywavelets("wavedec", each, dataset.wavelet, level=2) for each in dataset.signals]
    assert_close(list(loader), expected)


def kernels_in_workers(machine, method):
    if method == "spawn":  # only then may the parent have used the GPU
        check_kernels(connect(machine))
    check_loader(Transformed(list(torch.randn(4, 3, 100)), machine), method)
    check_kernels(connect(machine))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_run_the_kernels(machine, method):
    in_fresh_process(kernels_in_workers, machine, method)


def cpu_tensors_in_forked_workers():
    with another_thread_compiling(torch.randn(3, 100).to(connect("gpu"))):
        check_loader(Transformed(list(torch.randn(4, 3, 100))), "fork")


def test_forked_workers_transform_cpu_tensors_while_the_parent_compiles(cuda):
    in_fresh_process(cpu_tensors_in_forked_workers)


def device_tensors_in_forked_workers(machine):
    data = torch.randn(3, 100).to(connect(machine))
    with another_thread_compiling(data), pytest.raises(RuntimeError, match="'spawn' start method"):
        check_loader(Transformed([data], wavelet="db3"), "fork")


def test_a_worker_forked_while_the_parent_compiles_raises_and_does_not_hang(machine):
    in_fresh_process(device_tensors_in_forked_workers, machine)
