"""The stationary kernels against the float64 reference."""

import random
import re

import pytest
import torch

from ptwt_fast._arguments.modes import PERIODIZATION, ZERO
from ptwt_fast._cascade import reference
from ptwt_fast._runtime.cuda.compiler import Compiler
from ptwt_fast._runtime.cuda.sources import included_headers
from ptwt_fast._runtime.dtypes import accumulation_dtype

from .. import emulation
from ..cuda.machines import nvrtc_of
from ..support import native_calls
from ..support.kernel_checks import (
    assert_close,
    channels_last,
    check,
    dense,
    exact,
    random_cascade,
    strided,
    with_a_nan,
)

MODES = (PERIODIZATION, PERIODIZATION, ZERO)


def stationary(rng, axes, filter_lengths, levels, modes=MODES, starts=(0, 0, 0, 1, 2, 3, 5, 37)):
    cascade = random_cascade(rng, axes, [rng.choice(modes) for _ in axes], filter_lengths, levels)
    return cascade._replace(start_level=rng.choice(starts))


def test_every_short_row(backends_for, device):
    backends, rng = backends_for(), random.Random(1)
    for length in [*range(1, 21), 32, 64, 100] * 2:
        cascade = stationary(rng, [1], [6], rng.randint(1, 4))
        shape = (rng.choice([1, 3]), length)
        check(backends, device, rng, shape, cascade, make=rng.choice([dense, strided, with_a_nan]))
    # So many that a block takes several.
    check(backends, device, rng, (530, 12), stationary(rng, [1], [6], 2, starts=[0]))


@pytest.mark.parametrize("gpu", [emulation.HOPPER, emulation.SMALL])
def test_rows_in_segments(backends_for, device, gpu):
    backends, rng = backends_for(gpu), random.Random(2)
    for length, levels, start_level in [
        (4096, 4, 0),
        (8192, 13, 0),
        (9001, 2, 0),
        (6002, 5, 1),
        (7000, 3, 2),
        (5401, 2, 11),
    ]:
        for mode in PERIODIZATION, ZERO:
            cascade = stationary(rng, [0], [6], levels, [mode], [start_level])
            check(backends, device, rng, (length,), cascade, make=rng.choice([dense, with_a_nan]))


def test_lanes(backends_for, device):
    backends, rng = backends_for(), random.Random(3)
    for lanes in 2, 3, 4, 20, 33:
        for length in 7, 6400 // min(lanes, 16):
            cascade = stationary(rng, [1], [6], rng.randint(1, 4))
            check(backends, device, rng, (1, length, lanes), cascade)
    for length in 6, 9, 3000:
        check(backends, device, rng, (2, length), stationary(rng, [1], [6], 3), torch.complex64)


def test_planes(backends_for, device):
    backends, rng = backends_for(), random.Random(4)
    for _ in range(14):
        cascade = stationary(rng, [1, 2], [4, 6], rng.randint(1, 3), [PERIODIZATION])
        shape = (rng.choice([1, 3]), rng.randint(1, 20), rng.randint(1, 20))
        check(backends, device, rng, shape, cascade, make=rng.choice([dense, strided, with_a_nan]))
    wrapping = stationary(rng, [1, 2], [4, 6], 2, [PERIODIZATION], starts=[0])
    for shape, start_level in ((1, 37, 530), 0), ((1, 70, 300), 3), ((270, 3, 5), 0):
        check(backends, device, rng, shape, wrapping._replace(start_level=start_level))
    check(backends, device, rng, (1, 9, 40), wrapping, torch.complex64)
    check(backends, device, rng, (1, 11, 9, 40), wrapping._replace(axes=(2, 3)), make=channels_last)


def test_any_axes(backends_for, device):
    backends, rng = backends_for(emulation.TINY_GRID), random.Random(5)
    for count in 2, 2, 3, 3, 4:
        cascade = stationary(rng, rng.sample(range(4), count), [6] * count, rng.randint(1, 2))
        shape = [rng.randint(1, 6) for _ in range(4)]
        check(backends, device, rng, shape, cascade, make=rng.choice([dense, strided]))
    check(backends, device, rng, (25000,), stationary(rng, [0], [6], 1, starts=[1]))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64], ids=str)
def test_dtypes(backends_for, device, dtype):
    backends, rng = backends_for(), random.Random(6)
    for shape, axes in ((2, 64), [1]), ((5301,), [0]), ((2, 19, 12), [1, 2]):
        cascade = stationary(rng, axes, [2] * len(axes), 2, [PERIODIZATION])
        check(backends, device, rng, shape, cascade, dtype)


def test_a_filter_too_long_for_the_fused_kernels(backends_for, device):
    backends, rng = backends_for(), random.Random(7)
    for mode in PERIODIZATION, ZERO:
        check(backends, device, rng, (2, 150), stationary(rng, [1], [130], 2, [mode], [0]))


def test_the_taps_of_a_long_filter_do_not_crowd_the_registers():
    nvrtc = nvrtc_of(13)
    source = '#include "cascade/cuda/stationary/stationary_rows.cuh"\n'
    _, log = nvrtc.compile(
        source,
        "ptwt::stationary_rows_up<float, ptwt::Filter<62, 5, false>>",
        included_headers(source),
        (*Compiler(nvrtc, 90).options(), "--ptxas-options=-v"),
    )
    assert re.findall(r"(\d+) bytes spill stores", log) == ["0"]
    assert int(re.search(r"(\d+) registers", log)[1]) <= 80


def test_tap_tensors_and_their_gradient(backends_for, device):
    backends, rng = backends_for(), random.Random(8)
    for shape, axis, batch in [
        ((2, 3, 33), 2, (1, 3)),
        ((2, 9, 5), 1, (2, 1)),
        ((1, 40000, 1), 1, (1, 1)),
        ((3, 2, 4), 0, (2, 4)),
    ]:
        cascade = stationary(rng, [axis], [10], 2)._replace(taps=((),))
        taps = dense(rng, (*batch, 2, 10), accumulation_dtype(torch.float32), device)
        check(backends, device, rng, shape, cascade, tap_tensors=[taps])

        step = cascade._replace(levels=1)
        signal, *bands = (strided(rng, shape, torch.float32, device) for _ in range(3))
        exact_bands = [exact(band) for band in bands]
        expected = reference.correlate(exact(signal), exact_bands, step, taps.shape)
        for backend in backends:
            found = native_calls.correlate(backend, signal, bands, step, taps.shape)
            assert_close([found], [expected], torch.float32, f"correlate, {shape}")
