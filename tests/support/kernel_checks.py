"""Random cascades and tensors, and the comparison of native kernels with the float64 reference."""

import math

import torch

from ptwt_fast import _native
from ptwt_fast._arguments.modes import ANTIREFLECT, REFLECT
from ptwt_fast._cascade import reference
from ptwt_fast._cascade.cascade import Cascade, band_shapes
from ptwt_fast._runtime.cpu import CpuBackend

from . import native_calls

MODES = range(10)
# Of the largest value. Half types are rounded once per launch.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def cpu_backends():
    return [CpuBackend(name) for name in _native.instruction_sets()]


def random_cascade(rng, axes, modes, filter_lengths, levels):
    taps = tuple(tuple(rng.gauss(0, f**-0.5) for _ in range(2 * f)) for f in filter_lengths)
    return Cascade(tuple(axes), tuple(modes), tuple(filter_lengths), taps, levels)


def is_defined(shape, cascade):
    """The two reflecting modes need two samples at every level."""
    inputs = [shape, *band_shapes(shape, cascade)[2 ** len(cascade.axes) :]]
    return not any(
        mode in (REFLECT, ANTIREFLECT) and each[axis] == 1
        for each in inputs
        for axis, mode in zip(cascade.axes, cascade.modes, strict=True)
    )


def dense(rng, shape, dtype, device):
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    return torch.randn(shape, dtype=dtype, generator=generator).to(device)


def offset(rng, shape, dtype, device):
    return dense(rng, (1 + math.prod(shape),), dtype, device)[1:].view(shape)


def strided(rng, shape, dtype, device):
    """Axes in any order, with gaps, offsets and now and then a stride of 0."""
    order = rng.sample(range(len(shape)), len(shape))
    steps = [rng.choice([1, 1, 2]) for _ in shape]
    starts = [rng.choice([0, 1]) for _ in shape]
    whole = dense(rng, [shape[a] * steps[a] + starts[a] for a in order], dtype, device)
    view = whole.permute([order.index(a) for a in range(len(shape))])
    view = view[tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))]
    return (
        view.narrow(rng.randrange(len(shape)), 0, 1).expand(shape) if rng.random() < 0.2 else view
    )


def channels_last(rng, shape, dtype, device):
    memory_format = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
    return dense(rng, shape, dtype, device).contiguous(memory_format=memory_format)


def with_a_nan(rng, shape, dtype, device):
    tensor = dense(rng, shape, dtype, device)
    if rng.random() < 0.7:
        near_an_end = [rng.choice([1, -1]) * rng.randrange(9) % size for size in shape]
        tensor[tuple(near_an_end)] = torch.nan
    return tensor


def exact(tensor):
    return tensor.cpu().to(torch.complex128 if tensor.is_complex() else torch.float64)


def assert_close(actual, expected, dtype, what):
    scale = max(each.nan_to_num().abs().max().item() for each in expected)
    for i, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        torch.testing.assert_close(
            exact(ours),
            theirs,
            rtol=0,
            atol=TOLERANCES[dtype.to_real()] * scale,
            equal_nan=True,
            msg=lambda message, i=i: f"result {i} of {what}\n{message}",
        )


def check(backends, device, rng, shape, cascade, dtype=torch.float32, make=dense, tap_tensors=()):
    if not is_defined(shape, cascade):
        return
    what = f"{shape}, {cascade._replace(taps=())}"
    exact_taps = [exact(each) for each in tap_tensors]

    signal = make(rng, shape, dtype, device)
    expected = reference.down(exact(signal), cascade, exact_taps)
    for backend in backends:
        assert_close(
            native_calls.down(backend, signal, cascade, tap_tensors),
            expected,
            dtype,
            f"down, {what}",
        )

    bands = [make(rng, each, dtype, device) for each in band_shapes(shape, cascade)]
    expected = reference.up([exact(each) for each in bands], shape, cascade, exact_taps)
    for backend in backends:
        actual = native_calls.up(backend, bands, shape, cascade, tap_tensors)
        assert_close([actual], [expected], dtype, f"up, {what}")
