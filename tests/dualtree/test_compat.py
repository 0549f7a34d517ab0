"""The four modules of pytorch_wavelets, against the originals with their checkpoints."""

import copy
import itertools
import pickle

import pytest
import torch

from ptwt_fast.compat import pytorch_wavelets as ours

from ..compat.originals import assert_same, randn
from ..support.oracle import assert_close
from .peers import pytorch_wavelets as theirs

pytestmark = pytest.mark.usefixtures("doubles")
# Other tests emulate the kernels. These concern what lies above them.
dispatch = pytest.mark.dispatch


def pair(name, *arguments, **options):
    original = getattr(theirs, name)(*arguments, **options)
    module = getattr(ours, name)(*arguments, **options)
    assert list(module.state_dict()) == list(original.state_dict())
    assert len(list(module.parameters())) == len(list(original.parameters()))
    module.load_state_dict(original.state_dict(), strict=True)
    return module, original


def assert_like_the_original(name, shape, device="cpu", **options):
    (module, original), images = pair(name, **options), randn(*shape)
    found = module.to(device)(images.to(device))
    found = torch.utils._pytree.tree_map(torch.Tensor.cpu, found)
    assert_same(found, original(images), [images])


@dispatch
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"biort": "near_sym_b", "qshift": "qshift_d", "J": 2},
        {"biort": "antonini", "qshift": "qshift_06", "o_dim": 1, "ri_dim": 2},
        {"J": 1, "mode": "zero"},
    ],
    ids=str,
)
def test_the_transform_and_its_inverse(device, options):
    inverse, original = pair("DTCWTInverse", **{k: v for k, v in options.items() if k != "J"})
    for shape in (2, 3, 16, 24), (1, 2, 29, 10):
        assert_like_the_original("DTCWTForward", shape, device, **options)
        low, highs = theirs.DTCWTForward(**options)(torch.zeros(shape))
        low, *highs = bands = [randn(*band.shape) for band in (low, *highs)]
        found = inverse.to(device)((low.to(device), [high.to(device) for high in highs]))
        assert_same(found.cpu(), original((low, highs)), bands)


@pytest.mark.parametrize(
    ("skipped", "included"),
    [(True, False), ([True, False, True], [True, False, False]), (False, True)],
)
def test_bands_that_are_left_out(skipped, included):
    module, original = pair("DTCWTForward", skip_hps=skipped, include_scale=included)
    images = torch.randn(1, 2, 20, 13)
    assert_same(module(images), original(images))


def test_every_layout_inverts():
    images = torch.randn(2, 1, 6, 10)
    wanted = ours.DTCWTForward(J=1)(images)[1][0]
    for places in itertools.permutations(range(6), 2):
        layout = {"o_dim": places[0], "ri_dim": places[1] - 6}
        low, (high,) = ours.DTCWTForward(J=1, **layout)(images)
        assert high.is_contiguous()
        assert torch.equal(high.movedim(places, (2, 5)), wanted)
        assert_close(ours.DTCWTInverse(**layout)((low, [high])), images)


@pytest.mark.parametrize("absent", [None, torch.zeros(()), torch.tensor([])], ids=str)
def test_an_absent_band_is_zeros(absent):
    inverse = ours.DTCWTInverse()
    for size, place in (100, 0), (100, 2), (100, 3), (32, 1), (30, 1):
        low, highs = ours.DTCWTForward()(torch.randn(1, 1, size, size))
        given = [absent if i == place else band for i, band in enumerate((low, *highs))]
        zeros = [band * (i != place) for i, band in enumerate((low, *highs))]
        shape = (30, 30) if size == 30 else None
        assert_close(inverse((given[0], given[1:]), shape), inverse((zeros[0], zeros[1:])))


def test_no_levels():
    images = torch.randn(1, 1, 4, 4)
    assert ours.DTCWTForward(J=0)(images) == (images, None)
    assert ours.DTCWTInverse()((images, None)) is images


@dispatch
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ScatLayer", {}),
        ("ScatLayer", {"mode": "zero", "magbias": 0.3}),
        ("ScatLayer", {"biort": "near_sym_b_bp", "combine_colour": True}),
        ("ScatLayerj2", {}),
        ("ScatLayerj2", {"biort": "legall", "combine_colour": True}),
        ("ScatLayerj2", {"biort": "near_sym_b_bp", "qshift": "qshift_b_bp"}),
    ],
    ids=str,
)
def test_scattering(device, name, options):
    for shape in (2, 3, 16, 24), (1, 3, 13, 10):
        assert_like_the_original(name, shape, device, **options)


@pytest.mark.parametrize("name", ["ScatLayer", "ScatLayerj2"])
def test_scattering_has_higher_derivatives_and_batches(name):
    layer, images = getattr(ours, name)("legall", magbias=0.5), randn(1, 1, 8, 8)
    assert torch.autograd.gradcheck(layer, images, fast_mode=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(layer, images, fast_mode=True)
    stack = torch.randn(3, 1, 2, 8, 8)
    assert_close(torch.func.vmap(layer)(stack)[:, 0], layer(stack[:, 0]))
    empty = layer(randn(0, 2, 8, 8))
    assert empty.shape[1:] == layer(stack[0]).shape[1:]
    empty.sum().backward()


@pytest.mark.thorough
@pytest.mark.usefixtures("fresh_compiler")
def test_the_modules_compile_whole():
    layers = ours.DTCWTForward(J=2), ours.DTCWTInverse(), ours.ScatLayerj2()
    model, images = torch.nn.Sequential(*layers), randn(1, 2, 10, 8)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    assert_same(compiled(images), model(images), [images])


@pytest.mark.parametrize(("qshift", "most"), [("qshift_06", 1e-12), ("qshift_a", 0.02)])
def test_without_a_checkpoint_the_values_are_near(qshift, most):
    images = torch.randn(1, 1, 64, 64)
    found, wanted = [each.DTCWTForward(qshift=qshift)(images) for each in (ours, theirs)]
    assert_close(found[1][0], wanted[1][0])
    assert (found[1][1] - wanted[1][1]).norm() < most * wanted[1][1].norm()
    assert_close(ours.DTCWTInverse(qshift=qshift)(found), images)
    theirs.DTCWTForward(qshift=qshift).load_state_dict(ours.DTCWTForward().state_dict())


@pytest.mark.parametrize(
    ("name", "filters"),
    [("ScatLayer", ["near_sym_b_bp"]), ("ScatLayerj2", ["near_sym_b_bp", "qshift_b_bp"])],
)
@pytest.mark.filterwarnings("error:the band-pass filters")
def test_a_layer_warns_while_it_lacks_its_band_pass_filters(name, filters):
    layer, original = getattr(ours, name)(*filters), getattr(theirs, name)(*filters)
    plain = getattr(ours, name)(*[each.removesuffix("_bp") for each in filters])
    images, stand_ins = torch.randn(1, 1, 8, 8), copy.deepcopy(layer.state_dict())
    for state in {}, stand_ins:
        layer.load_state_dict(state, strict=False)
        with pytest.warns(UserWarning, match="44% off"):
            assert_close(layer(images), plain(images))
        layer.load_state_dict(original.state_dict())
        assert_close(pickle.loads(pickle.dumps(layer))(images), original(images))


@pytest.mark.usefixtures("fresh_compiler")
def test_a_compiled_layer_warns_of_its_band_pass_filters_too():
    layer = torch.compile(ours.ScatLayer("near_sym_b_bp"), backend="eager", fullgraph=True)
    with pytest.warns(UserWarning, match="44% off"):
        layer(torch.randn(1, 1, 8, 8))


@pytest.mark.parametrize("way", ["export", pytest.param("compile", marks=pytest.mark.thorough)])
@pytest.mark.usefixtures("fresh_compiler")
def test_a_dynamic_program_of_the_second_order_pads_new_sizes(way):
    layer, images = ours.ScatLayerj2(), torch.randn(2, 3, 32, 37)
    if way == "export":
        sizes = dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC)
        program = torch.export.export(layer, (images,), dynamic_shapes=(sizes,)).module()
    else:
        program = torch.compile(layer, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_close(program(images), layer(images))
    with torch.compiler.set_stance("fail_on_recompile"):
        for size in range(17, 25):
            images = torch.randn(2, 3, size, 49 - size)
            assert_close(program(images), layer(images))


def test_custom_filters():
    tables = theirs.dtcwt.coeffs
    h0o, g0o, h1o, g1o = tables.biort("legall")
    h0a, h0b, g0a, g0b, h1a, h1b, g1a, g1b = tables.qshift("qshift_b")
    images, filters = torch.randn(1, 1, 12, 12), ((h0o, h1o), (h0a, h0b, h1a, h1b))
    bands = ours.DTCWTForward(*filters)(images)
    assert_same(bands, theirs.DTCWTForward(*filters)(images))
    assert_close(ours.DTCWTInverse((g0o, g1o), (g0a, g0b, g1a, g1b))(bands), images)


def test_casts_and_copies_keep_the_digits_of_the_taps():
    layer, images = ours.ScatLayerj2(), torch.randn(1, 1, 8, 8)
    rounded = pickle.loads(pickle.dumps(copy.deepcopy(layer).bfloat16()))
    assert_close(rounded(images), layer(images))
    assert rounded(images.half()).dtype == torch.float16


@pytest.mark.parametrize("name", ["ScatLayer", "DTCWTInverse"])
def test_the_kernel_joins_filters_of_unequal_lengths(device, name):
    module, data = getattr(ours, name)(), torch.ones(1, dtype=torch.float32)
    wanted = torch.cat([getattr(module, each).flatten() for each in module._names(1)]).float()
    (found,) = module.to(device, torch.bfloat16)._filters(data.to(device)).tensors
    assert torch.equal(found.cpu().flatten(), wanted)


def test_filters_that_train_stay_those_of_a_dual_tree():
    layer = ours.ScatLayerj2("legall").requires_grad_()
    layer(torch.randn(1, 1, 8, 8)).square().sum().backward()
    assert all(each.grad.abs().min() > 0 for each in layer.parameters())
    for each in layer.parameters():
        each.data -= 0.01 * each.grad
    ours.ScatLayerj2("legall").load_state_dict(layer.state_dict())


def _lopsided():
    state = ours.DTCWTForward().state_dict()
    ours.DTCWTForward().load_state_dict(state | {"h1a": -state["h1a"]})


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "biort must be one of", lambda x: ours.DTCWTForward("db2")),
        (ValueError, "qshift must be one of", lambda x: ours.DTCWTInverse(qshift="farras")),
        (ValueError, "the filters h0a, h0b", lambda x: ours.DTCWTForward(qshift=[[1, 1]])),
        (ValueError, "h0o .* symmetric", lambda x: ours.ScatLayer(([1, 2, 3], [1]))),
        (ValueError, "h1a .* h1b backwards", lambda x: _lopsided()),
        (ValueError, "two of the six axes", lambda x: ours.DTCWTForward(o_dim=5)),
        (ValueError, "an entry for each", lambda x: ours.DTCWTForward(skip_hps=[True])),
        (ValueError, "more than one level", lambda x: ours.ScatLayerj2(mode="zero")),
        (ValueError, "mode must be one of", lambda x: ours.ScatLayer(mode="reflect")),
        (ValueError, "needs qshift", lambda x: ours.ScatLayerj2("near_sym_b_bp")),
        (ValueError, "3 channels", lambda x: ours.ScatLayer(combine_colour=True)(x)),
        (ValueError, "3 x 3 pixels", lambda x: ours.ScatLayerj2()(x[:, :, :2])),
        (ValueError, r"\(N, C, H, W\)", lambda x: ours.DTCWTForward()(x[0])),
        (TypeError, "must be real", lambda x: ours.DTCWTForward()(x * 1j)),
        (ValueError, "6 for a high band", lambda x: ours.DTCWTInverse()((x, [x]))),
        (ValueError, "at least one band", lambda x: ours.DTCWTInverse()((None, [None]))),
        (
            ValueError,
            r"coeffs\[0\] does not fit",
            lambda x: ours.DTCWTInverse()((x, ours.DTCWTForward()(x)[1])),
        ),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(torch.zeros(1, 2, 8, 8))
