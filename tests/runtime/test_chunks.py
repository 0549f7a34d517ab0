"""Going through the batch in chunks changes no result and no derivative, and bounds the memory."""

import tracemalloc

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

from ptwt_fast import FilterBank, denoise, estimate_sigma, features, shrink
from ptwt_fast._ops import job

from ..support.conformance import with_gradients
from ..support.oracle import assert_close

CALLS = {
    "dwt": lambda x, t: features(x * t[0], "db2", axis=0, stats=("relative_energy", "skew")),
    "windows": lambda x, t: features(x * t[0], "db2", axis=0, window=8, hop=3),
    "packet": lambda x, t: features(x * t[0], "haar", level=2, axis=0, transform="packet"),
    "modwt": lambda x, t: features(x * t[0], "haar", axis=0, transform="modwt", window=4, hop=9),
    "shrink": lambda x, t: shrink(x, "db2", [t, t[0, 0]], level=2, axes=0),
    "shrink2": lambda x, t: shrink(x, "haar", t[0], level=1, axes=(0, 1)),
    "denoise": lambda x, t: denoise(x, "db2", axes=0, sigma=t[:, :1]),
}


@pytest.mark.parametrize("name", CALLS)
def test_chunks_give_the_values_and_derivatives_of_the_whole(monkeypatch, name):
    signal = torch.randn(21, 2, 3, dtype=torch.float64, requires_grad=True)
    values = torch.rand(2, 3, dtype=torch.float64, requires_grad=True)

    def derivatives():
        result = CALLS[name](signal, values)
        first = torch.autograd.grad(result.sin().sum(), (signal, values), create_graph=True)
        probes = torch.stack([result.cos(), result.sin()]).detach()
        batched = torch.autograd.grad(result, signal, probes, True, is_grads_batched=True)
        return result, batched, with_gradients(lambda *_: first)(signal, values)

    whole = derivatives()
    for room in 200, 700:
        monkeypatch.setattr(job, "CHUNK_BYTES_PER_THREAD", room)
        assert_close(derivatives(), whole)


@pytest.mark.parametrize("room", [200, 2**20])
def test_an_input_that_plays_no_part_has_a_gradient_of_zero(monkeypatch, room):
    monkeypatch.setattr(job, "CHUNK_BYTES_PER_THREAD", room)
    signal = torch.randn(3, 21, dtype=torch.float64, requires_grad=True)
    taps = torch.randn(4, 2, dtype=torch.float64, requires_grad=True)
    features(signal, FilterBank(*taps), level=0, stats="energy").sum().backward()
    assert_close(signal.grad, 2 * signal.detach())
    assert taps.grad is None or not taps.grad.any()


@pytest.mark.parametrize("room", [200, 2**20])
def test_a_composed_backward_pass_may_run_in_inference_mode(monkeypatch, room):
    monkeypatch.setattr(job, "CHUNK_BYTES_PER_THREAD", room)
    signal = torch.randn(3, 21, dtype=torch.float64, requires_grad=True)
    sigma = estimate_sigma(signal).sum()
    expected = torch.autograd.grad(sigma, signal, retain_graph=True)
    with torch.inference_mode():
        found = torch.autograd.grad(sigma, signal)
    assert expected[0].any()
    assert_close(found, expected)


def test_overlapping_windows_are_never_held_at_once(monkeypatch):
    monkeypatch.setattr(job, "CHUNK_BYTES_PER_THREAD", 2**18)
    signal = torch.randn(1400, requires_grad=True)
    saved = []
    with torch.profiler.profile(profile_memory=True) as profile:
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
            table = features(signal, "haar", level=1, stats="std", window=1024, hop=1)
        table.sum().backward()
    assert [each.data_ptr() for each in saved] == [signal.data_ptr()]
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) <= 2**19


def test_a_half_gradient_is_summed_over_many_chunks_without_stalling(monkeypatch):
    monkeypatch.setattr(job, "CHUNK_BYTES_PER_THREAD", 1)
    signal = torch.full((256,), 1.1, dtype=torch.bfloat16, requires_grad=True)
    table = features(signal, "haar", level=0, stats="energy", window=128, hop=1)
    (gradient,) = torch.autograd.grad(table.sum(), signal)
    assert gradient[128] == 2 * 128 * signal[128]


def test_a_read_only_view_of_windows_is_read_in_place():
    signal = np.random.default_rng(0).normal(size=2000)
    expected = features(signal, "haar", level=1, window=1024, hop=1)
    windows = sliding_window_view(signal, 1024)
    tracemalloc.start()
    try:
        found = features(windows, "haar", level=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < windows.nbytes / 20
    assert_close(found, expected)
