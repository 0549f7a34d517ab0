"""The kernels of a bank of filters against direct sums, on seeded random problems."""

import random
from unittest import mock

import numpy as np
import pytest
import torch

from ptwt_fast._transforms.continuous import extension, groups, native

from .. import emulation
from ..support import kernel_checks
from ..support.oracle import TOLERANCE, assert_close, inner_product, widened
from . import direct

# The dtype of the signal, and whether the filters are complex.
KINDS = {
    "paired": (torch.float32, False),
    "complex_filters": (torch.float32, True),
    "complex_data": (torch.complex128, False),
}


@pytest.fixture
def window_size():
    """Gives every group windows of one size, whatever they cost. A CPU keeps its own choice."""

    def choose(size):
        def windows(reach, extent):
            if extent.costs is groups.CPU:
                return best_windows(reach, extent)
            is_whole = extent.is_one_window(reach, size)
            return 1, size, extent.results(reach) if is_whole else (size - 2 * reach) // 16 * 16

        native._layout.cache_clear()
        patched.side_effect = windows

    best_windows = groups._best_windows
    with mock.patch.object(groups, "_best_windows") as patched:
        yield choose
    native._layout.cache_clear()


def filtered(backend, source, data, length, dtype, is_down, gradient=(), **more):
    call = native.Filtering(is_down, length, dtype, len(source.spans()), source.is_complex, **more)
    return native.of_known_filters(backend, call, source, data, gradient)([data], gradient)[0]


def coefficient_dtype(dtype, is_complex):
    return torch.promote_types(dtype, torch.complex64) if is_complex else dtype


def check_both_maps(backends, device, rng, kind, batch, length, spans, hop=1, spoil=lambda x: x):
    """Errors are measured against the largest value under each result's own filter."""
    dtype, is_complex = KINDS[kind]
    source, ones = direct.RandomFilters(spans, is_complex), direct.Magnitudes(spans, False)
    make = rng.choice([kernel_checks.dense, kernel_checks.strided])
    signal = spoil(make(rng, (*batch, length), dtype, device))
    shape = (*batch, len(spans), -(-length // hop))
    coefficients = spoil(make(rng, shape, coefficient_dtype(dtype, is_complex), device))

    back = direct.up(coefficients, source, length, hop)
    cases = [
        (signal, direct.down(signal, source, hop), direct.down(_squares(signal), ones, hop)),
        (
            coefficients,
            back if dtype.is_complex else back.real,
            direct.up(_squares(coefficients), ones, length, hop),
        ),
    ]
    for backend in backends:
        for is_down, (data, wanted, squares) in zip((True, False), cases, strict=True):
            found = widened(filtered(backend, source, data, length, dtype, is_down, hop=hop))
            np.testing.assert_array_equal(np.isnan(found), np.isnan(wanted))
            # A lone value under a filter may be as small as the kernels' ratio allows.
            bound = TOLERANCE[dtype] * np.sqrt(squares) * np.where(squares < 1, 100, 1)
            assert not (abs(found - wanted) > bound).any(), (is_down, length, spans, hop)


def _squares(tensor):
    return abs(widened(tensor)) ** 2


def with_gaps_and_fill_values(rng):
    def spoil(tensor):
        tensor = tensor.clone()
        values = [np.nan, np.inf, -np.inf, 1e20, -9.97e36, -99999.0, 0.0, 0.0, 1e-20]
        for value in rng.sample(values, 4):
            row = tensor[tuple(rng.randrange(size) for size in tensor.shape[:-1])]
            start = rng.choice([0, len(row) - 1, rng.randrange(len(row))])
            row[start : start + rng.choice([1, 1, 3, len(row) // 3 + 1])] = value
        if rng.random() < 0.3:
            tensor[..., tensor.shape[-1] // 4 : -1] *= rng.choice([0, 1e-6])
        return tensor

    return spoil


@pytest.mark.sanitized
@pytest.mark.parametrize("kind", KINDS)
def test_generated_problems(device, backends_for, window_size, kind):
    window_size(256)
    backends = backends_for()
    for seed in range(12):
        rng = random.Random(seed)
        batch = rng.choice([(), (3,), (2, 3), (2, 1, 2, 2)])
        spans = tuple(rng.randrange(rng.choice([4, 40, 200])) for _ in range(rng.randint(1, 5)))
        length, hop = rng.choice([1, 2, 17, 128, 255, 700]), rng.choice([1, 1, 2, 7, 300])
        spoil = with_gaps_and_fill_values(rng) if seed % 2 else lambda x: x
        check_both_maps(backends, device, rng, kind, batch, length, spans, hop, spoil)


@pytest.mark.parametrize(
    "size",
    [
        pytest.param(512, marks=pytest.mark.thorough),
        1024,
        pytest.param(2048, marks=pytest.mark.thorough),
        4096,
    ],
)
def test_every_size_of_short_window(device, backends_for, window_size, size):
    window_size(size)
    rng, backends = random.Random(size), backends_for(emulation.TINY_GRID)
    for spoil in lambda x: x, with_gaps_and_fill_values(rng):
        spans = (size // 2, size // 5, 77)
        check_both_maps(backends, device, rng, "complex_filters", (2,), size + 99, spans, 1, spoil)


@pytest.mark.parametrize("kind", ["paired", "complex_filters"])
def test_windows_that_keep_at_most_a_quarter(device, backends_for, window_size, kind):
    window_size(512)
    for length in 97, 128:
        rng = random.Random(length)
        for spoil in lambda x: x, with_gaps_and_fill_values(rng):
            check_both_maps(backends_for(), device, rng, kind, (3,), length, (250, 33, 7), 1, spoil)


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("paired", 8192),
        pytest.param("complex_data", 65536, marks=pytest.mark.thorough),
        pytest.param("complex_filters", 16384, marks=pytest.mark.thorough),
    ],
)
def test_long_windows_and_their_repair(device, backends_for, window_size, kind, size):
    window_size(size)
    backends, spans = backends_for(emulation.SMALL), (4500, 2301, 3000)
    for seed, hop in enumerate([1, 1, 3, 1]):
        rng = random.Random(seed)
        spoil = with_gaps_and_fill_values(rng) if seed else lambda x: x
        check_both_maps(backends, device, rng, kind, (2,), 9000, spans, hop, spoil)


@pytest.mark.parametrize(
    "kind", ["paired", pytest.param("complex_data", marks=pytest.mark.more_variants)]
)
def test_groups_that_are_cut_into_pieces(device, backend_for, kind):
    def cut(*arguments):
        return tuple(group._replace(is_cut=True) for group in grouped(*arguments))

    backends, grouped = [backend_for(emulation.SMALL)], groups.grouped
    with mock.patch.object(groups, "grouped", side_effect=cut) as patched:
        for seed, hop in enumerate([1, 1, 3]):
            rng = random.Random(seed)
            spoil = with_gaps_and_fill_values(rng) if seed else lambda x: x
            check_both_maps(backends, device, rng, kind, (2,), 5001, (4600, 31, 3000), hop, spoil)
    native._layout.cache_clear()
    assert patched.called


@pytest.mark.parametrize("is_complex", [False, True])
def test_the_endings(device, backends_for, window_size, is_complex):
    window_size(256)
    source, rng = direct.RandomFilters((9, 30, 4), is_complex), random.Random(0)
    # The squares of the last two rows lie outside the range of float32.
    units = torch.tensor([1, 0, 1e25, 1e-25], device=device)[:, None]
    signal = kernel_checks.dense(rng, (4, 300), torch.float32, device) * units
    values = direct.down(signal, source, 2)
    real, any_kind = (
        kernel_checks.strided(rng, values.shape, dtype, device)
        for dtype in (torch.float32, coefficient_dtype(torch.float32, is_complex))
    )
    endings = {
        "abs": ((), abs(values)),
        "power": ((), abs(values) ** 2),
        "direction": ((), values / np.where(values == 0, 1, abs(values))),
        "abs_gradient": ([real], widened(real) * values / np.where(values == 0, 1, abs(values))),
        "power_gradient": ([real], 2 * widened(real) * values),
        "inner_product": ([any_kind], (widened(any_kind).conj() * values).real),
    }
    for backend in backends_for():
        for ending, (gradient, wanted) in endings.items():
            arguments = backend, source, signal, 300, torch.float32, True, gradient
            found = filtered(*arguments, hop=2, ending=ending)
            for row in range(2 if ending == "power" else 4):
                # The direction of a coefficient near 0 is as uncertain as the coefficient is small.
                is_clear = abs(values[row]) >= 0.05 * abs(values[row]).max()
                assert_close(found[row].cpu()[is_clear], wanted[row][is_clear])


@pytest.mark.parametrize(
    "dtype", [torch.float16, pytest.param(torch.bfloat16, marks=pytest.mark.thorough)], ids=str
)
def test_half_types_are_read_and_written_directly(device, backends_for, window_size, dtype):
    window_size(256)
    source, rng = direct.RandomFilters((9, 30, 4), False), random.Random(0)
    for backend in backends_for():
        for make in kernel_checks.dense, kernel_checks.strided:
            signal = make(rng, (3, 300), dtype, device)
            found = filtered(backend, source, signal, 300, dtype, True)
            assert found.dtype == dtype
            assert_close(found, direct.down(signal, source))
            back = filtered(backend, source, found, 300, torch.float32, False)
            assert_close(back, direct.up(found, source, 300))


@pytest.mark.parametrize(("mode", "name"), [("reflect", "reflect"), ("periodic", "wrap")])
def test_a_signal_that_is_extended(device, backends_for, window_size, mode, name):
    window_size(256)
    source, rng = direct.RandomFilters((9, 101, 4), True), random.Random(0)
    for backend in backends_for():
        # The short signals have periods, odd and even, on both sides of a filter's length.
        for length, hop in (2, 1), (9, 1), (20, 1), (51, 1), (101, 2), (400, 3):
            call = native.Filtering(True, length, torch.float32, 3, True, hop)
            signal = kernel_checks.dense(rng, (2, length), torch.float32, device)
            (found,) = extension.extended(backend, call, source, mode)([signal], ())
            padded = np.pad(widened(signal), [(0, 0), (60, 60)], name)
            assert_close(found, direct.down(padded, source)[..., 60:-60:hop])
            up = extension.extended(backend, call._replace(is_down=False), source, mode)
            (back,) = up([found], ())
            assert inner_product(back, signal) == pytest.approx(inner_product(found, found), 1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loud_scale", [None, 0, 2])
def test_margins_get_only_what_their_filters_cover(
    device, backends_for, window_size, kind, loud_scale
):
    window_size(256)
    (dtype, is_complex), spans, margin = KINDS[kind], (4, 9, 101), 400
    source, ones = direct.RandomFilters(spans, is_complex), direct.Magnitudes(spans, False)
    values = kernel_checks.dense(
        random.Random(0), (2, 3, 300), coefficient_dtype(*KINDS[kind]), device
    )
    if loud_scale is not None:
        values[:, loud_scale, :2] = 1e20
    padded = np.pad(widened(values), [(0, 0), (0, 0), (margin, margin)])
    wanted, sizes = (
        direct.up(padded, source, 1100),
        np.sqrt(direct.up(abs(padded) ** 2, ones, 1100)),
    )
    wanted = wanted if dtype.is_complex else wanted.real
    for backend in backends_for():
        found = filtered(backend, source, values, 300, dtype, False, margin=margin)
        assert (abs(widened(found) - wanted) <= 2**8 * TOLERANCE[dtype] * sizes).all()


@pytest.mark.parametrize("size", [256, 8192])
@pytest.mark.parametrize("hop", [1, 700])
def test_each_group_makes_only_the_margins_that_it_reaches(device, backends_for, size, hop):
    # Plans are kept, so each size has a margin of its own.
    spans, margin = (9, 30, 101), 600 + size // 256
    source = direct.RandomFilters(spans, False)
    # The first group has one window for a row, if its size allows that.
    chosen = (
        groups.Group(((0, 1),), 16, size, 332 if size > 332 else 224),
        groups.Group(((2, -1),), 56, 256, 144),
    )
    values = kernel_checks.dense(random.Random(0), (3, 3, -(-300 // hop)), torch.float32, device)
    spread = np.zeros((3, 3, 300 + 2 * margin))
    spread[..., margin:-margin:hop] = widened(values)
    wanted = direct.up(spread, source, 300 + 2 * margin)
    for backend in backends_for():
        native._layout.cache_clear()
        with mock.patch.object(groups, "grouped", return_value=chosen):
            found = filtered(
                backend, source, values, 300, torch.float32, False, hop=hop, margin=margin
            )
        native._layout.cache_clear()
        assert_close(found, wanted)
        assert not found[:, : margin - 56].any()
        assert not found[:, 56 - margin :].any()


@pytest.mark.parametrize(("size", "spans"), [(256, (4, 9, 101)), (8192, (1500, 2400))])
@pytest.mark.parametrize("loud", [None, (0, 0), (0, -40), (-1, 1), (-1, 70), (-1, -1300)])
def test_a_mirrored_margin_is_as_exact_as_the_samples_that_it_joins(
    device, backends_for, window_size, size, spans, loud
):
    window_size(size)
    margin, length = spans[-1] // 2 + 20, 3000
    source, ones = direct.RandomFilters(spans, False), direct.Magnitudes(spans, False)
    values = kernel_checks.dense(random.Random(0), (1, len(spans), length), torch.float32, device)
    values[..., 0] = values[..., -1] = 1e-6
    if loud is not None:
        values[0][loud] = 1e20
    padded = np.pad(widened(values), [(0, 0), (0, 0), (margin, margin)])

    def folded(extended):
        total = np.zeros(length)
        np.add.at(total, np.pad(np.arange(length), margin, "reflect"), extended[0].real)
        return total

    wanted = folded(direct.up(padded, source, length + 2 * margin))
    sizes = np.sqrt(folded(direct.up(padded**2, ones, length + 2 * margin)))
    for backend in backends_for():
        options = {"margin": margin, "is_mirrored": True}
        found = filtered(backend, source, values, length, torch.float32, False, **options)
        errors = abs(folded(widened(found)) - wanted)
        assert (errors <= 2**8 * TOLERANCE[torch.float32] * sizes).all()


@pytest.mark.slow
def test_the_windows_that_the_costs_choose(device, backends_for):
    spans = (3, 16, 100, 401, 900, 2000, 3100, 9001, 40000, 90000)
    for kind in KINDS:
        rng = random.Random(0)
        for batch, length in ((40,), 130), ((1,), 21000):
            for spoil in lambda x: x, with_gaps_and_fill_values(rng):
                own = spans if kind == "paired" or length < 1000 else spans[:-3]
                check_both_maps(backends_for(), device, rng, kind, batch, length, own, 1, spoil)
