"""The CPU kernels on generated problems. Filter lengths and dtypes cost them no compilation.

`make test` runs these under AddressSanitizer and UBSan as well.
"""

import random

import pytest
import torch

from ptwt_fast._arguments.modes import ANTIREFLECT, PERIODIZATION, SMOOTH
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._runtime.dtypes import DTYPES

from ..support import native_calls
from ..support.kernel_checks import MODES, check, cpu_backends, dense, random_cascade, strided

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_shapes_strides_and_filter_lengths(dtype, count):
    backends, rng = cpu_backends(), random.Random(f"{dtype} {count}")
    for _ in range(25):
        rank = count + rng.randint(0, 2)
        axes = rng.sample(range(rank), count)
        longest = {1: 300, 2: 70, 3: 14}[count]
        shape = [rng.randint(1, longest if axis in axes else 5) for axis in range(rank)]
        modes = [rng.choice(MODES) for _ in axes]
        # Half types cannot hold what a long extrapolation comes to.
        most_pairs = 3 if dtype.itemsize == 2 and {SMOOTH, ANTIREFLECT} & {*modes} else 24 // count
        filter_lengths = [2 * rng.randint(1, most_pairs) for _ in axes]
        cascade = random_cascade(rng, axes, modes, filter_lengths, rng.randint(1, 2))
        check(backends, "cpu", rng, tuple(shape), cascade, dtype, rng.choice([dense, strided]))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((70001,), [0]),
        ((2, 1500, 70), [1]),
        ((3001, 23), [0, 1]),
        ((301, 250), [1, 0]),
        ((403, 9, 11), [0, 1, 2]),
    ],
)
def test_segments_and_stages(mode, shape, axes):
    rng = random.Random(f"{mode} {shape}")
    for levels, make in [(2, strided), (7, dense)]:
        filter_lengths = [rng.choice([2, 4, 6, 10]) for _ in axes]
        cascade = random_cascade(rng, axes, [mode] * len(axes), filter_lengths, levels)
        check(cpu_backends()[:1], "cpu", rng, shape, cascade, torch.float64, make)


@pytest.mark.parametrize("step", [1, 3], ids=["contiguous", "strided"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_every_half_value_is_converted_as_torch_does(dtype, step):
    values = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    # Each value is followed by a zero, and then scaled by the first tap: exactly, to a tie, or not.
    signal = torch.stack([values, torch.zeros_like(values)], 1).flatten()
    signal = signal.repeat_interleave(step)[::step]
    for backend in cpu_backends():
        for scales in [(1.0, 0.5), (1.5, 1.0009765625), (0.3, 700.1)]:
            cascade = Cascade((0,), (0,), (2,), ((scales[0], 0.0, scales[1], 0.0),), 1)
            for band, scale in zip(
                native_calls.down(backend, signal, cascade, ()), scales, strict=True
            ):
                expected = (values.float() * torch.tensor(scale)).to(dtype)
                torch.testing.assert_close(band, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_types_are_rounded_only_at_the_end(dtype):
    signal = (torch.randn(300000) * 0.05 + 10).to(dtype)
    cascade = random_cascade(random.Random(0), [0], [PERIODIZATION], [8], 6)
    backend = cpu_backends()[0]
    bands = native_calls.down(backend, signal, cascade, ())
    for band, wide in zip(
        bands, native_calls.down(backend, signal.float(), cascade, ()), strict=True
    ):
        assert torch.equal(band, wide.to(dtype))
    wide = native_calls.up(backend, [band.float() for band in bands], signal.shape, cascade, ())
    assert torch.equal(native_calls.up(backend, bands, signal.shape, cascade, ()), wide.to(dtype))
