"""The values, layouts and errors of dtcwt and idtcwt."""

import numpy as np
import pytest
import pywt
import torch

from ptwt_fast import dtcwt, idtcwt
from ptwt_fast._transforms.dualtree.filters import FIRST, QSHIFT, qshift_high_pass

from ..support.oracle import assert_close
from .peers import pytorch_wavelets, table

# test_kernels.py takes the kernels through the emulation.
pytestmark = [pytest.mark.usefixtures("doubles"), pytest.mark.dispatch]


def last(rank):
    return tuple(range(-rank, 0))


@pytest.mark.parametrize(
    ("first", "qshift"),
    [
        ("near_sym_a", "qshift_a"),
        ("near_sym_b", "qshift_b"),
        ("antonini", "qshift_c"),
        ("legall", "qshift_d"),
    ],
)
def test_images_give_the_bands_of_pytorch_wavelets(device, first, qshift):
    for shape in (32, 32), (30, 45), (13, 100):
        images = torch.randn(2, 3, *shape)
        low, highs = pytorch_wavelets.DTCWTForward(first, qshift, 3)(images)
        found = dtcwt(images.to(device), 3, (-2, -1), first=first, qshift=table(qshift))
        assert_close(found, [low, *[torch.view_as_complex(high) for high in highs[::-1]]])


@pytest.mark.parametrize("shape", [(50,), (16, 12, 20)])
def test_signals_and_volumes_give_the_bands_of_torchwavelets(device, shape):
    peer = pytest.importorskip("torchwavelets.dtcwt")
    data = torch.randn(2, 1, *shape)
    low, highs = (peer.dtcwt1d if len(shape) == 1 else peer.dtcwt3d)(data, J=3)
    highs = [high if len(shape) == 1 else high.movedim(-1, 2) for high in highs[::-1]]
    found = dtcwt(data.to(device), 3, last(len(shape)), qshift=table("qshift_a"))
    assert_close(found, [low, *highs])


def test_a_later_level_is_the_periodized_transform_of_a_ring(device):
    signal = torch.randn(48).to(device)
    first_low, (low, high, _) = dtcwt(signal, 1)[0].cpu().numpy(), dtcwt(signal, 2)
    taps = [QSHIFT["quarter10"][::-1], qshift_high_pass(QSHIFT["quarter10"])[::-1]]
    ring = np.concatenate([first_low[::2], first_low[:0:-2]])
    bands = pywt.dwt(ring, pywt.Wavelet("", taps * 2), "periodization")
    assert_close([low[::2], high.imag], [band[:12] for band in bands])
    assert_close([low[1::2], high.real], [band[:11:-1] for band in bands])


@pytest.mark.parametrize("shape", [(1,), (2,), (37,), (1, 1), (30, 7), (3, 10, 13)], ids=str)
def test_the_inverse_is_exact_at_any_size(device, shape):
    data, axes = torch.randn(2, *shape).to(device), last(len(shape))
    for level in 1, 4:
        bands = dtcwt(data, level, axes)
        assert bands[1].shape[-len(shape) :] == tuple(-(-size // 2**level) for size in shape)
        assert_close(idtcwt(bands, axes, shape=shape), data)
        longer = np.pad(data.cpu(), [(0, 0), *[(0, size % 2) for size in shape]], "edge")
        assert_close(idtcwt(bands, axes), longer)


@pytest.mark.parametrize("first", FIRST)
def test_the_inverse_is_exact_with_every_filter(first):
    data = torch.randn(75)
    for qshift in QSHIFT:
        filters = {"first": first, "qshift": qshift}
        assert_close(idtcwt(dtcwt(data, 3, **filters), shape=75, **filters), data)


@pytest.mark.parametrize("shape", [(100,), (30, 100), (6, 5, 10)], ids=str)
def test_none_is_a_band_of_zeros(device, shape):
    axes = last(len(shape))
    bands = dtcwt(torch.randn(shape).to(device), 3, axes)
    for absent in {0}, {1}, {2}, {3}, {1, 2, 3}, {0, 1, 3}:
        given = [None if i in absent else band for i, band in enumerate(bands)]
        zeros = [band * (i not in absent) for i, band in enumerate(bands)]
        assert_close(idtcwt(given, axes, shape=shape), idtcwt(zeros, axes, shape=shape))


@pytest.mark.parametrize(
    ("axes", "shape"), [(1, (2, 5, 7, 3)), ((1, 2), (2, 6, 5, 4, 3)), ((2, 0), (6, 1, 9, 4, 3))]
)
def test_any_axes(device, axes, shape):
    data, named = torch.randn(2, 9, 7, 3).to(device), np.atleast_1d(axes).tolist()
    low, high = dtcwt(data, 1, axes)
    assert high.shape == shape
    moved = dtcwt(data.movedim(named, last(len(named))).contiguous(), 1, last(len(named)))
    assert_close(low.movedim(named, last(len(named))), moved[0])
    assert_close(idtcwt([low, high], axes, shape=[data.shape[axis] for axis in named]), data)


def test_orientations_turn_by_30_degrees():
    rows, columns = torch.meshgrid(torch.arange(64.0), torch.arange(64.0), indexing="ij")
    for orientation, angle in enumerate(np.radians(range(15, 180, 30))):
        # Stripes that rise to the right at this angle, in an image whose first row is the top.
        stripes = torch.cos(1.2 * (rows * np.cos(angle) + columns * np.sin(angle)))
        assert dtcwt(stripes, 2, (0, 1))[1].abs().sum((1, 2)).argmax() == orientation


@pytest.mark.parametrize("shape", [(13,), (7, 10), (3, 6, 5)], ids=str)
def test_gradients_are_the_transposes(device, shape):
    data, axes = torch.randn(shape).to(device).requires_grad_(), last(len(shape))
    assert torch.autograd.gradcheck(lambda x: dtcwt(x, 3, axes), data, fast_mode=True)
    bands = [band.detach().requires_grad_() for band in dtcwt(data, 3, axes)]
    assert torch.autograd.gradcheck(lambda *b: idtcwt(b, axes, shape=shape), bands, fast_mode=True)


def test_filters_may_be_tensors_and_get_gradients(device):
    data = torch.randn(2, 9, 10).to(device)
    filters = [torch.tensor(taps).to(device) for taps in (*FIRST["legall"], QSHIFT["quarter10"])]

    def both(h0, g0, h0a):
        bands = dtcwt(data, 2, (1, 2), first=(h0, g0), qshift=h0a)
        return *bands, idtcwt([None, *bands[1:]], (1, 2), first=(h0, g0), qshift=h0a)

    assert_close(both(*filters), both(*FIRST["legall"], QSHIFT["quarter10"]))
    batched = torch.func.vmap(both)(*[torch.stack([taps, 2 * taps]) for taps in filters])
    assert_close([each[1] for each in batched], list(both(*[2 * taps for taps in filters])))
    assert torch.autograd.gradcheck(both, [t.requires_grad_() for t in filters], fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_give_single_precision(device, dtype):
    data = torch.randn(3, 40).to(device, dtype).requires_grad_()
    low, high = dtcwt(data, 1)
    assert (low.dtype, high.dtype) == (torch.float32, torch.complex64)
    assert_close([low, high], dtcwt(data.double(), 1))
    assert torch.autograd.grad(high.abs().sum(), data)[0].dtype == dtype


def test_repeated_calls_are_like_the_first():
    data = torch.randn(3, 3, 3)
    # Bands of a cube fit several choices of axes.
    for axes in (1, 2), (2, 1), (0, 1), -1:
        first = dtcwt(data, 1, axes)
        for _ in range(3):
            assert_close(dtcwt(data, 1, axes), first)
            assert_close(dtcwt(data.numpy(), 1, axes), [band.numpy() for band in first])
            assert_close(idtcwt(first, axes)[:3, :3, :3], data)
            assert_close(
                idtcwt([first[0].float(), first[1]], axes)[:3, :3, :3].float(), data.float()
            )
    with pytest.raises(ValueError, match="If it holds channels"):
        dtcwt(data, 1)
    with pytest.raises(TypeError):
        dtcwt(data, 1.0, -1)


def test_default_levels_and_level_zero():
    assert [len(dtcwt(np.ones(size))) - 1 for size in (5, 35, 36, 512)] == [1, 1, 2, 5]
    data = torch.randn(8)
    (only,) = dtcwt(data, 0)
    assert only is not data
    assert_close(idtcwt([only]), data)


def test_bad_data_is_refused():
    with pytest.raises(TypeError, match="data must be real"):
        dtcwt(torch.ones(8) * 1j)
    with pytest.raises(ValueError, match="axes must name 1 to 3 axes"):
        dtcwt(torch.ones(2, 2, 2, 2), 1, None)
    with pytest.raises(ValueError, match="must have 1 to 536870912 samples"):
        dtcwt(torch.ones(3, 0), 1)
    with pytest.raises(ValueError, match="must have 1 to 536870912 samples"):
        dtcwt(torch.ones(1).expand(2**29 + 1), 1)
    with pytest.raises(ValueError, match="If it holds channels"):
        dtcwt(torch.ones(100, 3))


def test_bands_that_do_not_fit_are_refused():
    low, coarse, fine = dtcwt(torch.ones(3, 20, 30), 2, (1, 2))
    for coeffs, options, error, message in [
        ([low, fine, coarse], {}, ValueError, r"coeffs\[1\] must have the shape \(3, 6, 3, 4\)"),
        ([low[:2], coarse, fine], {}, ValueError, r"coeffs\[0\] must have the shape \(3, 10, 16\)"),
        ([low, coarse, fine[:, :5]], {}, ValueError, r"coeffs\[2\] must have the shape \(3, 6, "),
        ([low, coarse, fine], {"shape": (20, 31)}, ValueError, r"signal of shape \(3, 20, 31\)"),
        ([low, coarse, fine], {"shape": 20}, ValueError, "one size for each of the 2 axes"),
        ([low, coarse, fine], {"axes": -1}, ValueError, "Pass the axes that dtcwt had"),
        ([low, coarse, None], {}, ValueError, "shape must be given if the finest band"),
        ([fine, coarse, low], {}, TypeError, "low band and must be real"),
        ((low, [fine, coarse]), {}, TypeError, "one flat list"),
        (low, {}, TypeError, "coeffs must be the list"),
        ([None, None], {}, ValueError, "at least one band"),
    ]:
        with pytest.raises(error, match=message):
            idtcwt(coeffs, **{"axes": (1, 2), **options})


def test_schemas_stay_as_saved_programs_know_them():
    shared = (
        "Tensor[] tap_tensors, int rank, int[] kept, bool has_first, bool repeats, "
        "int[] filter_lengths, float[] taps, str backend"
    )
    for name, schema in {
        "dtcwt_down": f"(Tensor signal, {shared}) -> Tensor[]",
        "dtcwt_up": f"(Tensor[] bands, SymInt[] lengths, {shared}) -> Tensor",
    }.items():
        assert (
            str(getattr(torch.ops.ptwt_fast, name).default._schema) == f"ptwt_fast::{name}{schema}"
        )
