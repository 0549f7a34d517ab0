"""The modules of pytorch_wavelets."""

import copy
import pickle

import numpy as np
import pytest
import pywt
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map

from ptwt_fast._ops.dispatch import run
from ptwt_fast.compat import pytorch_wavelets as ours
from ptwt_fast.compat.pytorch_wavelets._buffers import TapTensors
from ptwt_fast.compat.pytorch_wavelets.dwt.transform1d import DWT1DForward
from ptwt_fast.compat.pytorch_wavelets.dwt.transform2d import DWTForward, DWTInverse

from ..support.marks import more_variants
from ..support.oracle import assert_close, pywavelets
from .originals import assert_same, randn
from .originals import pytorch_wavelets as theirs

MODES = ("zero", "symmetric", "reflect", "periodic", "periodization", "per")


@pytest.fixture
def _doubles():
    """The originals round their taps to the default dtype."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def like_pywavelets(data, wavelet, mode, level):
    low, *details = pywavelets("wavedec2", data, wavelet, mode, level)
    return low, [np.stack(triple, -3) for triple in reversed(details)]


def test_names():
    for name in theirs.__all__[1:]:
        original, replacement = getattr(theirs, name), getattr(ours, name)
        assert replacement.__module__ == f"ptwt_fast.compat.{original.__module__}"
        assert replacement.__name__ == original.__name__


@pytest.mark.usefixtures("_doubles")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("suffix", "shape"), [("1D", (2, 3, 37)), ("2D", (2, 2, 25, 28))])
def test_values_and_layout(suffix, shape, mode):
    data = randn(*shape)
    # Only these have right gradients in the original, and only for an orthogonal wavelet.
    inputs = [data] if mode == "zero" else []
    for wave in ("db3", pywt.Wavelet("bior2.2")):
        found, wanted = [
            getattr(lib, f"DWT{suffix}")(2, wave, mode)(data) for lib in (ours, theirs)
        ]
        assert_same(found, wanted, inputs)
        bands = tree_map(lambda band: randn(*band.shape), found)
        found, wanted = [getattr(lib, f"IDWT{suffix}")(wave, mode)(bands) for lib in (ours, theirs)]
        assert_same(found, wanted, tree_leaves(bands) if inputs else [])


@pytest.mark.usefixtures("_doubles")
def test_custom_filters_absent_details_and_no_levels():
    data = randn(1, 2, 18, 22)
    first, second = np.random.default_rng(0).normal(size=(2, 4)), np.arange(12.0).reshape(2, 6, 1)
    for wave in (tuple(first), first.tolist(), (*first, *second)):
        found, wanted = [lib.DWT(2, wave)(data) for lib in (ours, theirs)]
        assert_same(found, wanted)
        low, (fine, coarse) = wanted
        for details in ([fine, coarse], [None, coarse], [fine, None], [None, None], []):
            assert_same(*[lib.IDWT(wave)((low, details)) for lib in (ours, theirs)])
    assert_same(ours.DWT(0)(data), theirs.DWT(0)(data))
    low, details = ours.DWT1D(2, first)(data[0])
    assert_same(*[lib.IDWT1D(first)((low, [None, details[1]])) for lib in (ours, theirs)])


@pytest.mark.usefixtures("_doubles")
@pytest.mark.parametrize("mode", MODES[:-1])
def test_filters_with_an_odd_number_of_taps(mode):
    three, four, five = [np.random.default_rng(0).normal(size=(2, taps)) for taps in (3, 4, 5)]
    for suffix, shape, wave in [
        ("1D", (2, 1, 24), tuple(five)),
        ("1D", (2, 1, 23), tuple(three)),
        ("2D", (1, 2, 21, 24), tuple(five)),
        ("2D", (1, 2, 20, 19), (*three, *four)),
        ("2D", (1, 2, 20, 19), (*four, *five)),
    ]:
        data = randn(*shape)
        found, wanted = [
            getattr(lib, f"DWT{suffix}")(2, wave, mode)(data) for lib in (ours, theirs)
        ]
        assert_same(found, wanted)
        low, details = tree_map(lambda band: randn(*band.shape), found)
        for bands in [(low, details), (low, [details[0], None])]:
            assert_same(
                *[getattr(lib, f"IDWT{suffix}")(wave, mode)(bands) for lib in (ours, theirs)]
            )


def test_legalls_five_taps_reconstruct_with_periodization(device):
    filters = [taps[1:] for taps in pywt.Wavelet("bior2.2").filter_bank]
    model = nn.Sequential(DWTForward(2, filters[:2], "per"), DWTInverse(filters[2:], "per"))
    data = torch.randn(1, 2, 16, 20).to(device).requires_grad_()
    restored = model.to(device)(data)
    assert_close(restored, data)
    assert_close(torch.autograd.grad(restored, data, data.detach())[0], data)


def model_of(library, wave):
    images = library.DWT(2, wave), library.IDWT(wave)
    return nn.Sequential(*images, nn.Flatten(2), library.DWT1D(2, wave), library.IDWT1D(wave))


def test_checkpoints_load_both_ways_and_their_taps_count():
    data = torch.randn(1, 2, 16, 16)
    for source, target in [(theirs, ours), (ours, theirs)]:
        saved, loaded = model_of(source, "bior2.2"), model_of(target, "db3")
        for buffer in saved.buffers():
            buffer.add_(torch.rand_like(buffer) / 8)
        loaded.load_state_dict(saved.state_dict(), strict=True)
        assert_same(loaded(data), saved(data))
    assert_same(*[dict(model_of(lib, "bior2.2").state_dict()) for lib in (ours, theirs)])


def test_edits_to_the_buffers_count():
    data, modules = torch.randn(1, 1, 12, 12), [lib.DWT(1, "db2") for lib in (ours, theirs)]
    edits = [
        lambda module: module.h0_col.data.mul_(2),
        lambda module: setattr(module, "h1_row", module.h1_row.flip(-1)),
        lambda module: setattr(module, "J", 2),
        lambda module: setattr(module, "mode", "symmetric"),
    ]
    for edit in edits:
        for module in modules:
            module(data)
            edit(module)
        assert_same(*[module(data) for module in modules])


def test_buffers_that_were_made_parameters_get_gradients():
    module, data = DWT1DForward(2, "db2").double(), randn(1, 2, 12)

    def bands(taps):
        return tuple(tree_leaves(torch.func.functional_call(module, {"h0": taps}, data)))

    assert torch.autograd.gradcheck(
        bands, module.h0.clone().requires_grad_(), check_forward_ad=True
    )


def test_casts_and_checkpoints_do_not_round_the_taps_as_they_do_the_originals():
    data = randn(1, 2, 20, 21)
    wanted = like_pywavelets(data, "sym4", "zero", 1)
    module = DWTForward(1, "sym4")
    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        twin = copy.deepcopy(module).to(dtype)
        assert twin.h0_col.dtype == dtype
        assert_close(twin(data), wanted)
        assert_close(pickle.loads(pickle.dumps(twin.double()))(data), wanted)
        assert twin(data.to(dtype))[0].dtype == dtype
    original = theirs.DWTForward(1, "sym4")
    module.double().load_state_dict(original.state_dict())
    assert_close(module(data), wanted)
    assert np.abs(original.double()(data)[0].detach().numpy() - wanted[0]).max() > 1e-9


@pytest.mark.usefixtures("_doubles")
def test_gradients_are_exact_where_the_originals_are_not():
    def error(library, mode):
        module, data = library.DWT(1, "db3", mode), randn(1, 1, 10, 10)
        jacobian = module(torch.eye(100).view(100, 1, 10, 10))[0].flatten(1)
        probe = torch.randn(jacobian.shape[1])
        (gradient,) = torch.autograd.grad(module(data)[0].flatten(), data, probe)
        return (gradient.flatten() - jacobian @ probe).norm() / (jacobian @ probe).norm()

    assert all(error(ours, mode) < 1e-12 for mode in MODES)
    assert error(theirs, "symmetric") > 0.1

    for library, has_gradient in [(ours, True), (theirs, False)]:
        details = randn(1, 1, 3, 4, 4)
        library.IDWT()((torch.randn(1, 1, 4, 4), [details])).sum().backward()
        assert (details.grad is not None) == has_gradient


def test_the_kernels_read_the_buffers(device):
    data, wavelets = (
        torch.randn(2, 2, 20, 21).to(device),
        [pywt.Wavelet(n) for n in ("db2", "rbio3.1")],
    )
    analysis = DWTForward(1, [*wavelets[0].filter_bank[:2], *wavelets[1].filter_bank[:2]]).to(
        device
    )
    analysis.h0_row.neg_()
    analysis.h1_row.neg_()
    assert_close(analysis(data), like_pywavelets(-data, wavelets[::-1], "zero", 1))


@pytest.mark.parametrize("dtype", [torch.bfloat16, more_variants(torch.float64)], ids=str)
def test_the_kernel_gives_rounded_taps_their_digits_back_and_no_others(device, dtype):
    filters = [taps for name in ("db2", "coif17") for taps in pywt.Wavelet(name).filter_bank[2:]]
    module = DWTInverse(filters).to(device, dtype)
    buffers = list(module.buffers())
    read = TapTensors("the buffers", module._exact_taps, torch.float32, 0, False, "auto")
    found = run(read, buffers)
    assert torch.equal(torch.cat(found, 1)[0].cpu(), torch.tensor(filters[0] + filters[2]))
    assert torch.equal(torch.cat(found, 1)[1].cpu(), torch.tensor(filters[1] + filters[3]))
    buffers[3].view(-1)[-1] = 1
    edited = torch.cat([each.flatten() for each in run(read, buffers)])
    assert torch.equal(edited, torch.cat([each.flatten() for each in buffers]).float())


def test_a_filter_longer_than_the_image_where_the_original_is_wrong():
    data = torch.randn(1, 1, 8, 8)
    wanted = like_pywavelets(data, "db6", "periodization", 1)
    assert_close(DWTForward(1, "db6", "periodization")(data), wanted)
    assert np.abs(theirs.DWT(1, "db6", "periodization")(data)[0].numpy() - wanted[0]).max() > 0.01


def test_devices_autocast_and_inference():
    model, data = model_of(ours, "coif3"), randn(1, 2, 12, 12, dtype=torch.float32)
    with torch.inference_mode():
        wanted = model(data)
    with torch.autocast("cpu", torch.bfloat16):
        found = model(data)
    assert torch.equal(found, wanted)
    found.sum().backward()
    assert_close(data.grad, torch.ones_like(data), scale=10)

    with torch.device("meta"):
        lazy = model_of(ours, "coif3")
    assert lazy(data.to("meta")).is_meta
    with pytest.raises(ValueError, match="on the data's device"):
        lazy(data)
    lazy.to_empty(device="cpu").load_state_dict(model.state_dict())
    assert torch.equal(lazy(data), wanted)


@pytest.mark.usefixtures("fresh_compiler")
def test_compile_and_export():
    model, data = model_of(ours, "db2")[:2], randn(2, 3, 21, 22)
    model[0].h1_row.mul_(3)
    compiled = torch.compile(model, fullgraph=True, backend="eager")
    assert_same(compiled(data), model(data), [data])
    assert_same(torch.export.export(model, (data,)).module()(data), model(data), [data])
    model[1].g0_col.data.neg_()
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_same(compiled(data), model(data))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "one length", lambda x: DWTForward(1, ([1, 2, 1], [1, -1]))),
        (ValueError, "wave must be", lambda x: DWT1DForward(1, pywt.Wavelet("db2").filter_bank)),
        (ValueError, "unknown", lambda x: DWTForward(1, "db99")),
        (ValueError, "mode must be", lambda x: DWTForward(mode="wrap")(x)),
        (TypeError, "x must be a tensor", lambda x: DWTForward()(x.numpy())),
        (ValueError, "must be a pair", lambda x: DWTInverse()(x)),
        (ValueError, r"\(..., 3, H, W\)", lambda x: DWTInverse()((x, [x]))),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(torch.zeros(1, 2, 8, 8))
