"""transform="dtcwt" of shrink, denoise and WaveletLoss."""

import pickle

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import denoise, dtcwt, idtcwt, nn, shrink
from ptwt_fast._ops import job
from ptwt_fast._transforms.dualtree.as_option import DualTree

from ..support.oracle import assert_close

pytestmark = pytest.mark.usefixtures("doubles")
TREE = {"transform": "dtcwt"}


@pytest.mark.dispatch
@pytest.mark.parametrize(
    ("axes", "kind"), [((1,), "soft"), ((2, 1), "hard"), ((1, 2, 3), "garrote")]
)
def test_shrink_thresholds_the_magnitudes(device, monkeypatch, axes, kind):
    # Each item of the batch is then a chunk of its own.
    monkeypatch.setattr(job, "CHUNK_BYTES_PER_THREAD", 8)
    data, sizes = torch.randn(2, 9, 6, 5).to(device), [(2, 9, 6, 5)[axis] for axis in axes]
    low, coarse, fine = dtcwt(data, 2, axes, qshift="quarter14")
    of_sample = torch.tensor([0.5, 1.5]).to(device)
    limits = [of_sample.view(2, *[1] * (fine.ndim - 1)), 0.3]
    highs = [ptwt_fast.threshold(*each, kind) for each in zip((coarse, fine), limits, strict=True)]
    thresholds = [of_sample.view(2, 1, 1, 1), 0.3]
    found = shrink(data, "quarter14", thresholds, level=2, axes=axes, kind=kind, **TREE)
    assert_close(found, idtcwt([low, *highs], axes, qshift="quarter14", shape=sizes))


def test_a_threshold_may_vary_along_the_axes():
    data, right = torch.randn(20, 64), (torch.arange(32) >= 16).view(1, 32)
    found = shrink(data, "legall", 100.0 * right, level=1, axes=(0, 1), **TREE)
    assert_close(found[:, :24], data[:, :24])
    assert_close(found[:, 40:], shrink(data, "legall", 100, level=1, axes=(0, 1), **TREE)[:, 40:])


def test_the_data_and_the_thresholds_get_gradients():
    leaves = torch.randn(2, 8, 7, requires_grad=True), torch.tensor([0.2, 0.4], requires_grad=True)
    for function in (
        lambda x, t: shrink(x, "near_sym_a", t, level=2, axes=(1, 2), **TREE),
        lambda x, t: denoise(x, "near_sym_a", level=2, axes=(1, 2), sigma=t, **TREE),
    ):
        assert torch.autograd.gradcheck(function, leaves, fast_mode=True)


@pytest.mark.parametrize(("rank", "size", "levels"), [(1, 256, 4), (2, 36, 2), (3, 12, 1)])
def test_the_gains_are_those_of_white_noise(rank, size, levels):
    # The gradient of a coefficient is its filter.
    data = torch.zeros([size] * rank, requires_grad=True)
    tree = DualTree("legall", "qshift_06", levels, tuple(range(rank)))
    for band, gains in zip(tree.down(data)[1:], tree.noise_gains(), strict=True):
        centres = band[(..., *[band.shape[-1] // 2] * rank)].reshape(-1)
        for centre, gain in zip(centres, gains, strict=True):
            parts = [
                torch.autograd.grad(p, data, retain_graph=True)[0]
                for p in (centre.real, centre.imag)
            ]
            assert float(torch.stack(parts).norm()) == pytest.approx(gain, rel=1e-9)


@pytest.mark.parametrize("method", ["BayesShrink", "VisuShrink", "Minimax", "SURE", "FDR"])
def test_denoise_leaves_less_error_than_in_the_plain_transform(method):
    for clean, axes in (
        (torch.tensor(pywt.data.ascent()[200:328, 200:327] / 255), (0, 1)),
        (torch.tensor(pywt.data.demo_signal("Blocks", 1001) / 4).expand(4, -1), -1),
    ):
        noisy = clean + 0.1 * torch.randn(clean.shape)
        plain = denoise(noisy, "sym4", level=4, axes=axes, method=method)
        found = denoise(noisy, "near_sym_a", level=4, axes=axes, method=method, **TREE)
        assert (found - clean).norm() < 0.97 * (plain - clean).norm()


@pytest.mark.parametrize("method", ["BayesShrink", "SURE", "FDR"])
def test_gaps_flat_regions_and_units(method):
    noisy = torch.randn(2000)
    noisy[:1000], noisy[1900] = 0, torch.nan
    found = denoise(noisy, "near_sym_a", level=3, method=method, **TREE)
    assert found[:1750].isfinite().all()
    assert not found[:900].any()
    assert found[1100:1700].std() < 0.6
    assert_close(denoise(noisy * 1e-30, "near_sym_a", level=3, method=method, **TREE) * 1e30, found)


@pytest.mark.thorough
@pytest.mark.usefixtures("fresh_compiler")
def test_they_compile_whole():
    loss, data = nn.WaveletLoss("legall", level=2, axes=(0, 1), **TREE), torch.randn(12, 10)

    def function(data):
        return loss(
            denoise(shrink(data, "legall", 0.1, level=1, **TREE), "legall", axes=(0, 1), **TREE),
            data,
        )

    assert_close(torch.compile(function, backend="aot_eager", fullgraph=True)(data), function(data))


def test_whole_numbers_and_volumes():
    counts = np.random.default_rng(0).poisson(50, (12, 10, 14)).astype(np.uint16)
    found = denoise(counts, "near_sym_a", axes=None, **TREE)
    assert_close(found, denoise(counts.astype(found.dtype), "near_sym_a", axes=None, **TREE))
    assert found.std() < 0.6 * counts.std()


@pytest.mark.dispatch
@pytest.mark.parametrize("axes", [(2,), (1, 2)])
def test_the_loss_is_a_weighted_sum_of_mean_magnitudes(device, axes):
    first, second = torch.randn(2, 3, 10, 13).to(device)
    loss = nn.WaveletLoss("near_sym_a", axes=axes, weights=[1, 2, 3], **TREE)
    means = [band.abs().mean() for band in dtcwt(first - second, 2, axes)]
    assert_close(
        pickle.loads(pickle.dumps(loss))(first, second), means[0] + 2 * means[1] + 3 * means[2]
    )


def test_the_normed_loss_has_the_unit_of_the_data():
    for level in range(4):
        loss = nn.WaveletLoss("near_sym_a", level=level, axes=(0, 1), norm=True, **TREE)
        assert float(loss(torch.full((16, 16), 3.0), torch.zeros(16, 16))) == pytest.approx(3)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "near_sym_a.*'db4'", lambda x: denoise(x, "db4", **TREE)),
        (ValueError, "research only", lambda x: denoise(x, "qshift_a", **TREE)),
        (ValueError, "symmetric", lambda x: denoise(x, "legall", "zero", **TREE)),
        (ValueError, "global", lambda x: denoise(x, "legall", noise="level", **TREE)),
        (TypeError, "must be real", lambda x: shrink(x * 1j, "legall", 1, **TREE)),
        (TypeError, "not tensors", lambda x: shrink(x, ("legall", x[0, :2]), 1, **TREE)),
        (ValueError, "each of the 2", lambda x: shrink(x, "legall", [1], level=2, **TREE)),
        (ValueError, "share", lambda x: shrink(x, "legall", [(1, 2, 3)], level=1, **TREE)),
        (ValueError, r"level 1 .*\(8, 16\)", lambda x: shrink(x, "legall", x, level=1, **TREE)),
        (ValueError, "near_sym_a", lambda x: nn.WaveletLoss("db2", **TREE)),
        (
            ValueError,
            "one number a level",
            lambda x: nn.WaveletLoss("legall", axes=(0, 1), weights=[1, (1, 2, 3)], **TREE),
        ),
    ],
)
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=message):
        call(torch.ones(8, 32))
