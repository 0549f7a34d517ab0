"""A kernel may start before the one ahead of it has ended, and must then wait for it by itself."""

import re

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE

from .. import emulation
from .machines import check_kernels, connect, kernel_sources, limit_nvrtc


def test_every_kernel_waits_first():
    text = re.sub(r"//.*", "", "".join(kernel_sources().values()))
    first_statements = re.findall(r"^PTWT_KERNEL\([^{]*\{\s*(.*)", text, re.MULTILINE)
    assert set(first_statements) == {"wait_for_earlier_kernels();", "const Turn turn(a.overlap);"}
    # Loads through the read-only path could overtake the wait.
    assert not re.search(r"__ldg|__restrict|\.nc\b", text)


def early_starts(device):
    check_kernels(device)
    return {each.starts_early for each in NATIVE[device].gpu(0).functions.values()}


@pytest.mark.parametrize("nvrtc_knows_the_gpu", [True, False])
def test_only_code_that_waits_starts_early(machine, monkeypatch, nvrtc_knows_the_gpu):
    if not nvrtc_knows_the_gpu:
        limit_nvrtc(monkeypatch, lambda each: each < 90)
    device = connect(machine)
    gpu = NATIVE[device].gpu(0).device
    is_possible = gpu.architecture >= 90 and gpu.driver_version >= 12030
    assert early_starts(device) == {is_possible and nvrtc_knows_the_gpu}


@pytest.mark.parametrize(
    ("ordinal", "driver_version"), [(emulation.SMALL, 13000), (emulation.HOPPER, 12020)]
)
def test_old_gpus_and_drivers_start_nothing_early(monkeypatch, ordinal, driver_version):
    monkeypatch.setattr(emulation.stub_state(), "driver_version", driver_version)
    monkeypatch.setitem(NATIVE, "cpu", emulation.emulated_backend(ordinal))
    assert early_starts("cpu") == {False}


@pytest.mark.parametrize(
    ("shape", "wavelet"),
    [
        ((4, 64), "db2"),
        ((512, 4096), "db4"),
        ((3, 256, 512), "haar"),
        ((3, 256, 512), "db4"),
        ((1, 64, 64, 64), "db2"),
    ],
)
def test_a_chain_of_calls_gives_what_separate_calls_do(cuda, shape, wavelet):
    """Each launch reads what the last one wrote, and writes to memory that it has just read."""
    start, axes = torch.randn(shape, device=cuda), tuple(range(1, len(shape)))

    def chain(between=lambda: None):
        data = start
        for _ in range(40):
            bands = ptwt_fast.wavedecn(data, wavelet, "periodization", 3, axes)
            del data
            between()
            # With another wavelet, the data is new in every turn.
            data = ptwt_fast.waverecn(bands, "db3", "periodization", axes)
            del bands
            between()
        return data

    expected = chain(torch.cuda.synchronize)
    torch.cuda._sleep(100_000_000)  # the launches queue up behind this
    assert torch.equal(chain(), expected)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = chain()
    graph.replay()
    assert torch.equal(result, expected)
