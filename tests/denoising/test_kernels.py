"""The chains of shrink, denoise and the loss against their compositions, on generated problems."""

import logging
import random

import pytest
import torch

import ptwt_fast
from ptwt_fast._arguments.modes import PERIODIZATION, SYMMETRIC
from ptwt_fast._cascade.chains import program
from ptwt_fast._transforms.denoising.rules import KINDS
from ptwt_fast._transforms.loss.penalties import PENALTIES

from ..emulation import HOPPER, SMALL, TINY_GRID
from ..support.kernel_checks import channels_last, dense, offset, strided, with_a_nan
from .checks import MODES, cascade_for, check, kernels_of, loss, shrinkage, table_for

METHODS = ("BayesShrink", "VisuShrink")


@pytest.fixture
def planned(caplog):
    """A function that returns the names of the CUDA kernels that the test has planned so far."""
    caplog.set_level(logging.DEBUG, "ptwt_fast")
    return lambda: kernels_of(caplog)


def check_shrink(backends, rng, signal, cascade, kind="soft"):
    job = shrinkage(rng, cascade, kind)
    check(backends, rng, job, signal, [table_for(rng, job, signal)])


def check_denoise(backends, rng, signal, cascade, kind="soft"):
    for method in METHODS:
        check(backends, rng, shrinkage(rng, cascade, kind, method, estimates=True), signal)
    job = shrinkage(rng, cascade, kind, "BayesShrink")
    check(backends, rng, job, signal, [table_for(rng, job, signal)])


# Rows.


def test_whole_rows_of_any_length(device, backends_for, planned):
    backends, rng = backends_for(), random.Random(0)
    for mode in MODES:
        for shape in (3, 1), (2, 2), (5, 3), (70, rng.randint(4, 30)), (5, rng.randint(200, 999)):
            signal = rng.choice([dense, with_a_nan])(rng, shape, torch.float64, device)
            check_shrink(backends, rng, signal, cascade_for(rng, [1], 4, rng.randint(1, 3), mode))
    assert planned() <= {"rows_shrink", "rows_gradient+", "totals"}


def test_segments(device, backends_for, planned):
    backends, rng = backends_for(), random.Random(1)
    for mode in MODES:
        shape = (2, rng.randint(2600, 6000))
        signal = rng.choice([dense, with_a_nan])(rng, shape, torch.float64, device)
        check_shrink(backends, rng, signal, cascade_for(rng, [1], 4, rng.randint(1, 5), mode))
    assert planned() <= {"rows_shrink", "rows_gradient+", "totals"}


@pytest.mark.more_variants
def test_full_blocks_on_each_device(device, backends_for):
    rng = random.Random(2)
    for gpu, dtype, shape, filter_length in [
        (HOPPER, torch.float64, (900, 100), 4),
        (TINY_GRID, torch.float64, (27, 512), 4),
        (SMALL, torch.float32, (17, 1024), 8),
        (SMALL, torch.float32, (1, 6001), 8),
    ]:
        signal = dense(rng, shape, dtype, device)
        check_shrink(backends_for(gpu), rng, signal, cascade_for(rng, [1], filter_length, 4))


@pytest.mark.more_variants
def test_a_long_row_with_many_levels_takes_a_larger_block(device, backends_for):
    rng = random.Random(4)
    signal = dense(rng, (2, 9001), torch.bfloat16, device)
    check_shrink(backends_for(), rng, signal, cascade_for(rng, [1], 4, 8, PERIODIZATION), "garrote")


@pytest.mark.more_variants
def test_rows_with_lanes_and_any_strides(device, backends_for):
    backends, rng = backends_for(), random.Random(5)
    for mode, length, lanes in (1, 37, 3), (PERIODIZATION, 1501, 3), (4, 2200, 3), (6, 90, 11):
        signal = dense(rng, (2, length, lanes), torch.float64, device)
        check_shrink(backends, rng, signal, cascade_for(rng, [1], 4, 2, mode))
    signal = dense(rng, (3, 3, 3, 3, 44), torch.float64, device)[1:, 1:, 1:, 1:, ::2]
    check_shrink(backends, rng, signal.transpose(0, 2), cascade_for(rng, [4], 4, 2))
    # These rows are too long for a block of two lanes.
    signal = dense(rng, (1, 6768, 3), torch.float64, device)
    check_shrink(backends, rng, signal, cascade_for(rng, [1], 4, 6, PERIODIZATION))


def test_denoised_rows(device, backends_for, planned):
    backends, rng = backends_for(), random.Random(6)
    for mode in MODES:
        shape = (2, rng.choice([rng.randint(8, 30), rng.randint(100, 1000)]))
        signal = rng.choice([dense, with_a_nan])(rng, shape, torch.float64, device)
        check_denoise(backends, rng, signal, cascade_for(rng, [1], 4, rng.randint(1, 3), mode))
    assert not planned() or "rows_denoise" in planned()


@pytest.mark.more_variants
@pytest.mark.parametrize("length", [3001, 9000, 31000])
def test_denoised_rows_of_larger_blocks_and_of_none(device, backends_for, length):
    rng = random.Random(length)
    signal = dense(rng, (1, length), torch.float64, device)
    check_denoise(backends_for(), rng, signal, cascade_for(rng, [1], 4, 5))


# Images and volumes.


def test_images(device, backends_for, planned):
    backends, rng = backends_for(), random.Random(7)
    for mode, shape in (SYMMETRIC, (1, 83, 481)), (PERIODIZATION, (1, 72, 68)), (0, (3, 67, 70)):
        signal = rng.choice([offset, with_a_nan])(rng, shape, torch.float32, device)
        check_shrink(backends, rng, signal, cascade_for(rng, [2, 1], 4, 3, mode))
    assert not planned() or {"planes_down+", "strips_down+"} <= planned()


def test_denoised_images(device, backends_for, planned):
    backends, rng = backends_for(), random.Random(8)
    signal = with_a_nan(rng, (1, 83, 261), torch.float32, device)
    job = shrinkage(
        rng, cascade_for(rng, [1, 2], 4, 3, SYMMETRIC), "soft", METHODS[0], estimates=True
    )
    check(backends, rng, job, signal)
    assert not planned() or {"planes_down+", "planes_up+", "strips_up+"} <= planned()


@pytest.mark.more_variants
@pytest.mark.parametrize("mode", MODES)
def test_images_in_every_mode(device, backends_for, mode):
    backends, rng = backends_for(), random.Random(mode)
    for width in 4 * rng.randint(17, 30), rng.randint(290, 600):
        signal = dense(rng, (2, 4 * rng.randint(17, 25), width), torch.float32, device)
        cascade = cascade_for(rng, [1, 2], 4, rng.randint(2, 3), mode)
        check_shrink(backends, rng, signal, cascade)
        check(backends, rng, loss(rng, cascade), signal)
        job = shrinkage(rng, cascade, "soft", rng.choice(METHODS), estimates=True)
        check(backends, rng, job, signal, with_gradients=False)


@pytest.mark.more_variants
def test_blocks_with_several_images(device, backends_for):
    backends, rng = backends_for(SMALL), random.Random(9)
    for levels in 1, 2:
        signal = dense(rng, (21, 96, 68), torch.float32, device)
        cascade = cascade_for(rng, [1, 2], 4, levels, SYMMETRIC)
        check_shrink(backends, rng, signal, cascade)
        job = shrinkage(rng, cascade, method="BayesShrink")
        check(backends, rng, job, signal, with_gradients=False)


@pytest.mark.more_variants
@pytest.mark.parametrize("channels", [3, 11])
def test_channels_last(device, backends_for, channels):
    backends, rng = backends_for(), random.Random(channels)
    signal = channels_last(rng, (2, channels, 21, 38), torch.float64, device)
    cascade = cascade_for(rng, [2, 3], 4, 2, SYMMETRIC)
    check_shrink(backends, rng, signal, cascade)
    check(backends, rng, shrinkage(rng, cascade), signal * 1j)
    check_denoise(backends, rng, signal, cascade)
    check(backends, rng, loss(rng, cascade), signal)


@pytest.mark.more_variants
def test_volumes(device, backends_for):
    backends, rng = backends_for(), random.Random(10)
    signal = with_a_nan(rng, (2, 21, 19, 22), torch.float32, device)
    cascade = cascade_for(rng, [3, 1, 2], 4, 2, SYMMETRIC)
    check_shrink(backends, rng, signal, cascade)
    check_denoise(backends, rng, signal, cascade)
    check(
        backends, rng, loss(rng, cascade, "square"), dense(rng, signal.shape, signal.dtype, device)
    )


# The actions.


@pytest.mark.more_variants
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_every_rule(device, backends_for, kind, dtype):
    backends, rng = backends_for(), random.Random(11)
    for shape, axes in ((3, 50), [1]), ((2, 66, 9), [1, 2]):
        signal = with_a_nan(rng, shape, dtype, device)
        cascade = cascade_for(rng, axes, 4, 2, SYMMETRIC)
        check_shrink(backends, rng, signal, cascade, kind)
        check_denoise(backends, rng, signal, cascade, kind)


@pytest.mark.more_variants
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_every_penalty(device, backends_for, penalty, dtype):
    rng = random.Random(12)
    signal = dense(rng, (2, 66, 9), dtype, device)
    signal[0, :30] = 0
    check(
        backends_for(), rng, loss(rng, cascade_for(rng, [1, 2], 4, 2, SYMMETRIC), penalty), signal
    )


def test_the_loss_of_images_stores_no_band(device, backends_for, planned):
    rng = random.Random(13)
    signal = dense(rng, (2, 70, 75), torch.float32, device)
    check(backends_for(), rng, loss(rng, cascade_for(rng, [1, 2], 4, 2, SYMMETRIC)), signal)
    assert planned() <= {"planes_down+", "planes_up", "totals"}


@pytest.mark.more_variants
def test_the_stationary_loss(device, backends_for):
    rng = random.Random(14)
    for shape, axes in ((3, 37), [1]), ((2, 21, 18), [1, 2]):
        cascade = cascade_for(rng, axes, 4, 2, PERIODIZATION)._replace(start_level=0)
        check(backends_for(), rng, loss(rng, cascade), dense(rng, shape, torch.float64, device))


# The batch.


@pytest.mark.slow
def test_generated_layouts(device, backends_for):
    backends, rng = backends_for()[:1], random.Random(15)
    for turn in range(12 if device == "cuda" else 60):
        shape = [rng.randint(2, 9) for _ in range(rng.randint(1, 4))]
        axes = rng.sample(range(len(shape)), rng.randint(1, min(len(shape), 3)))
        dtype = rng.choice([torch.float64, torch.float64, torch.complex128])
        signal = (channels_last if len(shape) == 4 and turn % 2 else strided)(
            rng, shape, dtype, device
        )
        cascade = cascade_for(rng, axes, 4, rng.randint(1, 2))
        check_shrink(backends, rng, signal, cascade, rng.choice(KINDS))
        check(backends, rng, loss(rng, cascade, rng.choice(PENALTIES[1:])), signal)
        job = shrinkage(rng, cascade, "soft", rng.choice(METHODS), estimates=True)
        check(backends, rng, job, signal, with_gradients=False)


def test_chunks_of_the_batch(device, backends_for, monkeypatch):
    monkeypatch.setattr(program, "_SCRATCH_BYTES_PER_THREAD", 3000)
    monkeypatch.setattr(program, "_SCRATCH_BYTES_OF_GPU", (8000, 8000))
    rng = random.Random(16)
    signal = dense(rng, (7, 45), torch.float64, device)
    check_denoise(backends_for(), rng, signal, cascade_for(rng, [1], 4, 2))


def test_autograd_keeps_only_the_inputs(device):
    saved = []
    signal = torch.randn(4, 300, dtype=torch.float64, device=device, requires_grad=True)
    threshold = torch.rand(4, dtype=torch.float64, device=device, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        ptwt_fast.shrink(signal, "db2", threshold, level=3)
        ptwt_fast.denoise(signal, "db2")
    assert {each.data_ptr() for each in saved} == {signal.data_ptr(), threshold.data_ptr()}
