"""The kernels of both maps and of scattering, against the reference in float64."""

import random

import pytest
import torch

from ptwt_fast._transforms.dualtree import native, reference, steps
from ptwt_fast._transforms.dualtree.scattering import Scatter
from ptwt_fast._transforms.dualtree.tree import Tree, band_shapes, scattered_shape

from .. import emulation
from ..support.kernel_checks import assert_close, dense, exact, offset, strided, with_a_nan
from ..support.marks import more_variants, thorough

# Those of the default filters, whose kernels the other tests build too.
USUAL = 5, 7, 10


def random_tree(rng, rank, kept, lengths=USUAL, has_first=True):
    taps = tuple(rng.gauss(0, 0.4) for _ in range(sum(lengths) + lengths[2]))
    return Tree(rank, tuple(kept), has_first, rng.random() < 0.5, lengths, taps)


def check(backends, device, rng, shape, tree, dtype=torch.float64, make=dense, taps=()):
    what, exact_taps = f"{shape}, {tree._replace(taps=())}", [exact(each) for each in taps]
    signal = [make(rng, shape, dtype, device)]
    bands = [make(rng, each, dtype, device) for each in band_shapes(shape, tree)]
    down = reference.down(exact(signal[0]), tree, exact_taps)
    up = [reference.up([exact(each) for each in bands], shape[-tree.rank :], tree, exact_taps)]
    for backend in backends:
        for is_down, data, wanted in (True, signal, down), (False, bands, up):
            found = native.transform(backend, data, taps, shape, tree, is_down)(data, taps)
            assert_close(found, wanted, dtype, f"{is_down=}, {what}")


def random_shape(rng, rank, most):
    return (*rng.choice([(), (3,), (2, 2)]), *[rng.randint(1, most) for _ in range(rank)])


@pytest.mark.sanitized
@pytest.mark.parametrize(("rank", "most", "count"), [(1, 90, 12), (2, 30, 8), (3, 9, 3)])
def test_small_shapes_in_any_layout(backends_for, device, rank, most, count):
    rng = random.Random(rank)
    for _ in range(count):
        kept = [rng.random() < 0.8 for _ in range(rng.randint(1, 6 if rank == 1 else 3))]
        make = rng.choice([dense, offset, strided, with_a_nan])
        tree = random_tree(rng, rank, kept)
        check(backends_for(), device, rng, random_shape(rng, rank, most), tree, make=make)


@pytest.mark.parametrize(
    "shape",
    [(2, 4098), (1, 3072), (1, 1025), (300, 9), (1, 21, 634), (1, 70, 6), (1, 19, 3, 6)]
    + [thorough(shape) for shape in [(3, 70001), (2, 300, 1400), (1, 9, 70, 330), (2, 50, 40, 36)]],
    ids=str,
)
def test_shapes_of_several_tiles(backends_for, device, shape):
    rng, rank = random.Random(0), len(shape) - 1
    for repeats in False, True:
        tree = random_tree(rng, rank, [True] * (5 if rank == 1 else 2))._replace(repeats=repeats)
        check(backends_for(), device, rng, shape, tree)


@pytest.mark.parametrize(
    "shape", [(2, 3, 2200), more_variants((2, 3, 19, 30)), more_variants((2, 3, 5, 9, 6))]
)
def test_single_precision_with_taps_for_each_channel(backends_for, device, shape):
    rng = random.Random(0)
    tree = random_tree(rng, len(shape) - 2, [True, True])._replace(taps=())
    taps = [dense(rng, (1, 3, tree.tap_count()), torch.float32, device)]
    check(backends_for(emulation.SMALL), device, rng, shape, tree, torch.float32, taps=taps)


@pytest.mark.more_variants
@pytest.mark.parametrize("dtype", [torch.float32, thorough(torch.float64)])
@pytest.mark.parametrize(
    "lengths", [USUAL, (1, 3, 2), (19, 13, 16), thorough((63, 61, 64))], ids=str
)
@pytest.mark.parametrize("shape", [(2, 4500), (2, 38, 330), (1, 21, 6, 10)], ids=str)
def test_filter_lengths(backends_for, device, shape, lengths, dtype):
    rng = random.Random(0)
    tree = random_tree(rng, len(shape) - 1, [True] * 3, lengths)
    check(backends_for()[:1], device, rng, shape, tree, dtype)


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", [torch.float64, more_variants(torch.float32)])
@pytest.mark.parametrize(
    ("order", "shape"),
    [
        (1, (5, 3, 9, 21)),
        (1, (3, 1, 7, 30)),
        (1, (1, 1, 34, 330)),
        (2, (5, 1, 8, 12)),
        (2, (2, 3, 4, 4)),
        (2, (1, 2, 36, 4)),
    ],
    ids=str,
)
def test_scattering_and_its_gradient(backends_for, device, monkeypatch, order, shape, dtype):
    # The gradient then takes most of these batches in pieces, of which the last may be short.
    monkeypatch.setattr(steps, "SAMPLES_PER_PIECE", 200)
    rng = random.Random(0)
    tree = random_tree(rng, 2, [True] * order)._replace(repeats=True)
    data = [dense(rng, each, dtype, device) for each in (shape, scattered_shape(shape, order))]
    data[0][-1, -1] = 0
    for bias in 0.0, 0.5:
        images = exact(data[0]).clone().requires_grad_()
        (result,) = Scatter(tree, bias, "reference").compose([images], [])
        (gradient,) = torch.autograd.grad(result, images, exact(data[1]))
        assert gradient.isfinite().all()
        for backend in backends_for():
            for given, wanted in (data[:1], result.detach()), (data, gradient):
                found = native.scattering(backend, given, [], tree, bias)(given, [])
                assert_close(found, [wanted], dtype, f"{len(given)} tensors, {bias=}")


def test_a_grid_that_is_too_small_leaves_the_call_to_the_reference(backend_for, device):
    if device == "cuda":
        pytest.skip("needs the emulated GPU with a tiny grid")
    tree, signal = random_tree(random.Random(0), 1, [True]), torch.ones(6, 2048)
    backend = backend_for(emulation.TINY_GRID)
    assert native.transform(backend, [signal], [], signal.shape, tree, True) is None
