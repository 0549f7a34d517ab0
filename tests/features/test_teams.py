"""The kernels of teams against the composition in float64, on generated problems."""

import random

import pytest
import torch

from ptwt_fast._arguments.modes import PERIODIZATION, SYMMETRIC
from ptwt_fast._runtime.cpu import CpuBackend
from ptwt_fast._runtime.cuda import CudaBackend
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.features.jobs import Features
from ptwt_fast._transforms.features.recipe import Windows, rows_shape, shortest_row

from ..emulation import HOPPER, SMALL, TINY_GRID
from ..support.kernel_checks import dense, exact, offset, random_cascade, strided, with_a_nan
from ..support.marks import more_variants, thorough
from .definitions import ALL
from .problems import every_transform, fused_gradient, fused_table, recipe_of

# Very short rows have bands that are constant but for rounding, which would decide the others.
WELL_CONDITIONED = ("energy", "relative_energy", "mean", "rms")
# In single precision, rounding may also decide a sign, or which coefficient is the largest.
SMOOTH = (*WELL_CONDITIONED, "std", "skew", "kurtosis", "entropy")
TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-4, torch.float16: 2e-3, torch.bfloat16: 1e-2}


def assert_near(found, expected, what):
    """Each value to a share of the largest along the last axis."""
    scale = expected.nan_to_num().abs().amax(-1, keepdim=True).clamp(min=1e-2)
    torch.testing.assert_close(
        exact(found) / scale,
        expected / scale,
        rtol=0,
        atol=TOLERANCES[found.dtype],
        equal_nan=True,
        msg=lambda message: f"{what}\n{message}",
    )


def check(backends, rng, recipe, signal, extras=()):
    leaf = exact(signal).detach().requires_grad_()
    exact_extras = [exact(each) if each.is_floating_point() else each.cpu() for each in extras]
    (table,) = Features(recipe, "reference").compose([leaf], exact_extras)
    probe = strided(rng, table.shape, accumulation_dtype(signal.dtype), signal.device)
    (gradient,) = torch.autograd.grad(table, leaf, exact(probe))
    what = f"{signal.shape}, {signal.stride()}, {recipe._replace(taps=())}"
    for backend in backends:
        found = fused_table(backend, recipe, signal, extras)
        assert_near(found, table.detach(), f"table of {what}")
        found = fused_gradient(backend, recipe, signal, probe, extras)
        assert_near(found, gradient, f"gradient of {what}")


def check_random(backends, rng, device, transform, mode, shape, filter_length=4, **given):
    """Draws all that is not given: levels, statistics, gaps, lengths, windows and the layout."""
    dtype, levels = given.get("dtype", torch.float64), given.get("levels", rng.randint(0, 4))
    windows = given.get("windows")
    rows = rows_shape(shape, windows)
    shortest = least = shortest_row(mode, filter_length, levels)
    if rows[-1] < shortest:
        return

    extras = []
    if has_lengths := rng.random() < 0.5:
        least = max(shortest, rng.choice([1, rows[-1] // 2]))
        sizes = [rng.choice([1, size, size]) for size in rows[:-1]]
        lengths = torch.empty(sizes, dtype=torch.int64)
        choices = [0, -3, rows[-1] + 1, 2**40, rows[-1], least]
        lengths.apply_(lambda _: rng.choice([*choices, *[rng.randint(least, rows[-1])] * 20]))
        extras.append(lengths.to(device))
    usable = ALL if dtype == torch.float64 else SMOOTH
    if (least if has_lengths else rows[-1]) < 2 << levels:
        usable = WELL_CONDITIONED
    recipe = recipe_of(
        random_cascade(rng, [0], [mode], [filter_length], levels),
        transform,
        rng.sample(usable, rng.choice([1, 2, 3, len(usable)])),
        order=rng.choice(["natural", "freq"]) if transform == "packet" else "natural",
        omits=rng.random() < 0.4,
        windows=windows,
        has_lengths=has_lengths,
    )
    if given.get("has_tap_tensor"):
        sizes = (*[rng.choice([1, size]) for size in rows[:-1]], 2, filter_length)
        extras.append(dense(rng, sizes, accumulation_dtype(dtype), device) / filter_length**0.5)
        recipe = recipe._replace(taps=())
    # Where NaN is not omitted, the composition's gradient multiplies it by zeros in more places.
    makers = [with_a_nan] if recipe.omits else [dense, offset, strided]
    signal = rng.choice(makers)(rng, shape, dtype, device)
    if signal.stride(-1) != 0:
        check(backends, rng, recipe, signal, extras)


@every_transform
def test_every_mode_at_any_length(device, backends_for, transform):
    backends, rng = backends_for(), random.Random(0)
    for mode in range(9):
        for shape in (3, rng.randint(1, 5)), (2, 5, rng.randint(6, 70)), (2, rng.randint(99, 700)):
            check_random(backends, rng, device, transform, mode, shape)


@every_transform
def test_windows_add_up_their_gradients(device, backends_for, transform):
    backends, rng = backends_for(TINY_GRID), random.Random(1)
    for length, hop in (40, 40), (33, 7), (36, 50), (95, 1):
        options = {"windows": Windows(length, hop), "levels": 2}
        check_random(backends, rng, device, transform, SYMMETRIC, (2, 101), **options)


@every_transform
def test_teams_of_several_warps_and_more_bands_than_threads(device, backends_for, transform):
    backends, rng = backends_for(), random.Random(2)
    check_random(backends, rng, device, transform, 8, (1, 2300), levels=3)
    check_random(backends, rng, device, transform, 4, (9, 70), levels=6)


@pytest.mark.parametrize("transform", ["packet", more_variants("dwt"), more_variants("modwt")])
def test_rows_beyond_shared_memory(device, backends_for, transform):
    shape = (3, 40000) if device == "cuda" else (2, 3500)
    check_random(backends_for(SMALL), random.Random(3), device, transform, 1, shape, levels=3)


@pytest.mark.parametrize(
    ("transform", "dtype", "filter_length", "has_tap_tensor"),
    [
        ("modwt", torch.bfloat16, 2, True),
        more_variants("packet", torch.float32, 8, False),
        more_variants("modwt", torch.float32, 8, False),
        more_variants("dwt", torch.float16, 6, True),
        more_variants("packet", torch.float64, 2, True),
        more_variants("dwt", torch.float32, 40, False),
        more_variants("modwt", torch.float32, 18, False),
    ],
    ids=str,
)
def test_dtypes_and_filters(device, backends_for, transform, dtype, filter_length, has_tap_tensor):
    backends, rng = backends_for(), random.Random(4)
    for mode, shape, windows in [
        (SYMMETRIC, (3, 512), None),
        (PERIODIZATION, (2, 2, 301), None),
        (0, (2, 200), Windows(90, 25)),
    ]:
        options = {"dtype": dtype, "has_tap_tensor": has_tap_tensor, "windows": windows}
        check_random(backends, rng, device, transform, mode, shape, filter_length, **options)


@pytest.mark.parametrize("seed", [thorough(seed) for seed in range(5, 9)])
@every_transform
def test_many_more_problems(device, backends_for, transform, seed):
    rng = random.Random(seed)
    for _ in range(40):
        backends = backends_for(rng.choice([HOPPER, TINY_GRID]))
        shape = (
            *[rng.randint(1, 4) for _ in range(rng.randint(0, 3))],
            int(2 ** rng.uniform(0, 11)),
        )
        windows = Windows(rng.randint(1, shape[-1]), rng.randint(1 + shape[-1] // 9, shape[-1] + 1))
        options = {"windows": rng.choice([None, None, windows]), "levels": rng.randint(0, 6)}
        check_random(backends, rng, device, transform, rng.randrange(9), shape, **options)


@every_transform
def test_gradients_do_not_depend_on_the_unit(device, backends_for, transform):
    rng = random.Random(9)
    recipe = recipe_of(random_cascade(rng, [0], [SYMMETRIC], [4], 2), transform, ALL[1:])
    units = torch.tensor(
        [[2.0**exponent] for exponent in (-900, -260, 0, 900)], dtype=torch.float64
    )
    signal = dense(rng, (4, 90), torch.float64, device)
    # An offset makes the deviance of the approximation cancel.
    signal[::2] += 1000
    check(backends_for(), rng, recipe, signal * units.to(device))


@every_transform
def test_nan_spoils_the_gradient_of_its_own_row_alone(device, backends_for, transform):
    rng = random.Random(10)
    signal = dense(rng, (3, 120), torch.float64, device)
    signal[1, 60] = torch.nan
    for names in ("energy",), ("std", "entropy"), ("max_abs",):
        recipe = recipe_of(random_cascade(rng, [0], [0], [4], 2), transform, names)
        check(backends_for(), rng, recipe, signal)


def test_what_does_not_fit_is_left_to_the_composition(device, backends_for):
    rng = random.Random(11)
    signal = dense(rng, (1, 50), torch.float32, device)
    too_deep = recipe_of(random_cascade(rng, [0], [SYMMETRIC], [4], 20), "modwt")
    too_long = recipe_of(random_cascade(rng, [0], [SYMMETRIC], [130], 1))
    for backend in backends_for():
        assert fused_table(backend, too_deep, signal) is None
        assert (fused_table(backend, too_long, signal) is None) == isinstance(backend, CudaBackend)


@every_transform
@pytest.mark.sanitized
def test_threads_share_a_long_row_and_change_no_bit(transform):
    rng, backend = random.Random(12), CpuBackend()
    signal = with_a_nan(rng, (1, 2**18 + 3), torch.float64, "cpu")
    levels = 3 if transform == "packet" else 1
    recipe = recipe_of(random_cascade(rng, [0], [SYMMETRIC], [4], levels), transform, omits=True)

    def step():
        table = fused_table(backend, recipe, signal)
        return table, fused_gradient(backend, recipe, signal, table)

    alone = step()
    torch.set_num_threads(3)
    try:
        torch.testing.assert_close(step(), alone, rtol=0, atol=0)
    finally:
        torch.set_num_threads(1)
    check([backend], rng, recipe, signal)
