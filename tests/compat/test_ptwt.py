"""ptwt's names, and its transforms that pad."""

import importlib
import inspect
import io
import pickle
import pkgutil
import types

import numpy as np
import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves, tree_map

from ptwt_fast.compat import ptwt

from ..support.oracle import assert_close, pywavelets
from . import originals
from .originals import assert_same, randn, repacked

PUBLIC_MODULES = [m.name for m in pkgutil.iter_modules(originals.ptwt.__path__) if m.name[0] != "_"]


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, p.default) for p in listed if p.kind is not p.VAR_KEYWORD]


@pytest.mark.parametrize("path", ["", *PUBLIC_MODULES])
def test_every_public_name_is_there_with_its_signature(path):
    theirs, ours = [
        importlib.import_module(f"{package.__name__}.{path}".rstrip("."))
        for package in (originals.ptwt, ptwt)
    ]
    names = {name for name in getattr(theirs, "__all__", []) if name[0] != "_"}
    for name, value in vars(theirs).items():
        if name[0] != "_" and (not path or getattr(value, "__module__", "") == theirs.__name__):
            names.add(name)
    assert names
    for name in names:
        wanted, found = getattr(theirs, name), getattr(ours, name)
        if inspect.isfunction(wanted):
            assert parameters(found) == parameters(wanted), name
        elif inspect.isclass(wanted) and name not in ("Wavelet", "BaseMatrixWaveDec"):
            assert parameters(found) == parameters(wanted), name
            for member, value in vars(wanted).items():
                if member[0] != "_" or member == "__call__":
                    assert hasattr(found, member), (name, member)
                    if inspect.isfunction(value):
                        assert parameters(getattr(found, member)) == parameters(value)


@pytest.mark.parametrize(
    ("name", "shape", "axes"),
    [
        ("wavedec", (29, 2, 30), {"axis": 0}),
        ("wavedec2", (13, 7, 16), {"axes": (2, 0)}),
        ("fswavedec2", (13, 7, 16), {"axes": (2, 0)}),
        ("wavedec3", (12, 7, 6, 13), {"axes": (3, 0, 1)}),
        ("fswavedec3", (12, 7, 6, 13), {"axes": (3, 0, 1)}),
    ],
)
def test_values_gradients_and_containers(name, shape, axes):
    data = randn(*shape)
    cases = [("db2", {}), ("bior2.2", {"level": 1, **axes}), ("haar", {"level": 2, **axes})]
    cases += [("db2", {"mode": m, **axes}) for m in ("zero", "constant", "symmetric", "periodic")]
    for wavelet, options in cases:
        found, wanted = [
            getattr(library, name)(data, wavelet, **options) for library in (ptwt, originals.ptwt)
        ]
        assert_same(found, wanted, [data])

        bands = tree_map(lambda band: randn(*band.shape), wanted)
        chosen = [options[key] for key in axes if key in options]
        found, wanted = [
            getattr(library, name.replace("dec", "rec"))(repacked(bands), wavelet, *chosen)
            for library in (ptwt, originals.ptwt)
        ]
        assert_same(found, wanted, tree_leaves(bands))


def test_the_inverses_leave_the_dicts_alone_which_ptwts_do_not():
    for library, count in [(ptwt, 7), (originals.ptwt, 8)]:
        coeffs = library.fswavedec3(randn(1, 4, 4, 4), "haar", level=2)
        library.fswaverec3(coeffs, "haar")
        assert len(coeffs[-1]) == count
        coeffs = library.MatrixWavedec3("haar", 2)(randn(1, 4, 4, 4))
        library.MatrixWaverec3("haar")(coeffs)
        assert len(coeffs[-1]) == count


def round_trip(library, data, wavelet):
    bands = library.wavedec2(data, wavelet, level=2)
    stationary = library.swt(data, wavelet, 2)
    return bands, library.waverec2(bands, wavelet), stationary, library.iswt(stationary, wavelet)


def test_every_form_of_wavelet():
    data, filters = randn(2, 12, 16), [randn(4) for _ in range(4)]
    numbers = [taps.tolist() for taps in filters]
    wanted = round_trip(originals.ptwt, data, originals.ptwt.WaveletTensorTuple(*filters))
    for wavelet in (pywt.Wavelet("mine", numbers), types.SimpleNamespace(filter_bank=numbers)):
        assert_same(round_trip(ptwt, data, wavelet), wanted, [data])
    for wavelet in (tuple(filters), ptwt.WaveletTensorTuple(*filters)):
        assert_same(round_trip(ptwt, data, wavelet), wanted, [data, *filters])

    bank = ptwt.WaveletTensorTuple.from_wavelet(pywt.Wavelet("db3"), torch.float64)
    assert (bank.dec_len, bank.rec_len) == (6, 6)
    assert_same(ptwt.wavedec(data.float(), bank), originals.ptwt.wavedec(data.float(), "db3"))
    # The filters follow the data.
    assert all(band.is_meta for band in tree_leaves(round_trip(ptwt, data.to("meta"), bank)))


@pytest.mark.parametrize("name", ["ProductFilter", "SoftOrthogonalWavelet"])
def test_learnable_filters(name):
    module = importlib.import_module("ptwt.wavelets_learnable")
    for length in (5, 6):
        theirs = getattr(module, name)(*torch.randn(4, length, dtype=torch.float64))
        ours = getattr(ptwt.wavelets_learnable, name)(*torch.zeros(4, length).double())
        ours.load_state_dict(theirs.state_dict(), strict=True)
        ours = pickle.loads(pickle.dumps(ours))
        for key, parameter in theirs.named_parameters():
            setattr(ours, key, parameter)
        assert len(ours) == length
        for loss in [each for each in dir(theirs) if each.endswith("_loss")]:
            found, wanted = getattr(ours, loss)(), getattr(theirs, loss)()
            assert_same(found, wanted)
            assert_same(tree_leaves(found)[0], tree_leaves(wanted)[0], ours.filter_bank)
    data = randn(12, 16)
    found, wanted = round_trip(ptwt, data, ours), round_trip(originals.ptwt, data, theirs)
    assert_same(found, wanted, [data, *ours.filter_bank])


@pytest.mark.parametrize(("length", "level"), [(24, None), (23, 3), (10, 0)])
def test_stationary_transform(length, level):
    data = randn(length, 3)
    wanted = originals.ptwt.swt(data, "db3", level, 0)
    assert_same(ptwt.swt(data, "db3", level, 0), wanted, [data])
    bands = [randn(length, 3) for _ in wanted]
    assert_same(ptwt.iswt(bands, "db3", 0), originals.ptwt.iswt(bands, "db3", 0), bands)


def test_a_short_stationary_transform_inverts_where_ptwts_does_not():
    data = torch.tensor([4.0, 1, 7, 2, 5], dtype=torch.float64)
    assert_close(ptwt.iswt(ptwt.swt(data, "db2", 3), "db2"), data)
    assert (originals.ptwt.iswt(originals.ptwt.swt(data, "db2", 3), "db2") - data).norm() > 0.01


@pytest.mark.parametrize("wavelet", ["mexh", "cgau2", "shan1.5-0.5", "db2", "sym4"])
def test_continuous_transform(wavelet):
    data = randn(2, 50)
    for scales in (np.arange(1, 9), torch.tensor([2.5, 40], dtype=torch.float64), 3):
        found, wanted = [lib.cwt(data, scales, wavelet, 0.1, 10) for lib in (ptwt, originals.ptwt)]
        assert_same(found[0], wanted[0], [data])
        assert isinstance(found[1], np.ndarray)
        np.testing.assert_allclose(found[1], wanted[1], rtol=1e-12)
    assert ptwt.cwt(data[:0], [1, 2], wavelet)[0].shape == (2, 0, 50)


@pytest.mark.parametrize(
    ("name", "start"),
    [("_ShannonWavelet", "shan1.5-0.5"), ("_ComplexMorletWavelet", "cmor2.0-1.0")],
)
def test_learnable_continuous_wavelets(name, start):
    data, results = randn(2, 40), []
    for library in (ptwt, originals.ptwt):
        wavelet = getattr(library.continuous_transform, name)(start)
        roots = {"bandwidth_par": torch.tensor(0.9), "center_par": torch.tensor(1.1)}
        wavelet.load_state_dict(roots, strict=True)
        coefs, frequencies = library.cwt(data, np.arange(1, 6), wavelet)
        gradients = torch.autograd.grad(coefs.abs().sum(), [data, *wavelet.parameters()])
        results.append([coefs, torch.from_numpy(frequencies), *gradients])
    assert_same(*results)


def test_cwt_of_float32_is_float32_and_closer_to_float64_than_ptwts():
    data, scales = torch.randn(200), np.arange(1, 40)
    wanted = originals.ptwt.cwt(data.double(), scales, "shan1.5-0.5")[0]
    found = ptwt.cwt(data, scales, "shan1.5-0.5")[0]
    assert found.dtype == torch.complex64
    assert_close(found, wanted)
    assert (originals.ptwt.cwt(data, scales, "shan1.5-0.5")[0] - wanted).abs().max() > 0.01


@pytest.mark.parametrize("wavelet", ["morl", "cmor800-1", "cmor2-0.9549", "shan1.5-1.0"])
def test_cwt_keeps_ptwts_table_bounds_and_frequencies_by_default(wavelet):
    data, scales = randn(60), np.array([1, 3.1, 300])
    found, wanted = [library.cwt(data, scales, wavelet) for library in (ptwt, originals.ptwt)]
    assert_same(found[0], wanted[0])
    np.testing.assert_allclose(found[1], wanted[1], rtol=1e-12)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace")
@pytest.mark.parametrize(
    "wavelet", ["db2", "morl", ptwt.continuous_transform._ShannonWavelet("shan1.5-0.5")]
)
def test_a_traced_cwt_serves_other_shapes(wavelet):
    class Scalogram(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.wavelet = wavelet

        def forward(self, data):
            return ptwt.cwt(data, np.arange(1, 4), self.wavelet)[0]

    traced = torch.jit.trace(Scalogram(), randn(2, 20))
    for data in (randn(2, 20), randn(3, 200)):
        assert_same(traced(data), Scalogram()(data), [data])


def test_results_load_with_weights_only():
    data, file = torch.randn(4, 4, 4), io.BytesIO()
    names = ["wavedec", "wavedec2", "wavedec3", "fswavedec2", "fswavedec3", "swt"]
    results = [getattr(ptwt, name)(data, "haar") for name in names]
    results += [getattr(ptwt, f"MatrixWavedec{suffix}")("haar")(data) for suffix in ("", "2", "3")]
    results += [ptwt.WaveletTensorTuple.from_wavelet(pywt.Wavelet("db2"), torch.float32)]
    trees = [ptwt.WaveletPacket(data, "haar"), ptwt.WaveletPacket2D(data, "haar", separable=True)]
    torch.save((results, trees), file)
    file.seek(0)
    loaded, loaded_trees = torch.load(file, weights_only=True)
    assert_same(loaded, results)
    assert_same([loaded_trees[0]["ad"], loaded_trees[1]["hv"]], [trees[0]["ad"], trees[1]["hv"]])


def test_a_volume_without_levels_keeps_its_shape_which_ptwts_round_trip_does_not():
    data = torch.randn(3, 4, 5)
    assert_close(list(ptwt.wavedec3(data, "db4")), [data])
    assert originals.ptwt.waverec3(originals.ptwt.wavedec3(data, "db4"), "db4").shape != data.shape


def test_what_ptwt_refuses():
    short = torch.tensor([4, 1, 7, 2])
    assert_close(
        ptwt.wavedec(short, "db6", level=1), pywavelets("wavedec", short, "db6", "reflect", 1)
    )
    with pytest.raises(RuntimeError):
        originals.ptwt.wavedec(short.float(), "db6", level=1)
    low, high = ptwt.wavedec(torch.randn(3, 16).bfloat16(), "db2", level=1)
    assert low.dtype == torch.bfloat16
    assert_close(ptwt.waverec([low, None], "db2"), ptwt.waverec([low, 0 * high], "db2"))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "mode must be one of", lambda x: ptwt.wavedec(x, "db2", mode="periodization")),
        (ValueError, "data must be a tensor", lambda x: ptwt.wavedec(x.numpy(), "db2")),
        (ValueError, "axis must be one axis", lambda x: ptwt.wavedec(x, "db2", axis=(0, 1))),
        (TypeError, "axis must be an integer", lambda x: ptwt.waverec([x, x], "db2", "zero")),
        (ValueError, "level must be", lambda x: ptwt.wavedec(x, "db2", level=-1)),
        (ValueError, "even number of taps", lambda x: ptwt.wavedec(x, tuple(torch.ones(4, 5)))),
        (TypeError, "wavelet must be", lambda x: ptwt.wavedec(x, None)),
        (ValueError, "coeffs must be a list", lambda x: ptwt.waverec2(x, "db2")),
        (ValueError, "continuous or orthogonal", lambda x: ptwt.cwt(x, [1], "bior2.2")),
        (ValueError, "scales must be", lambda x: ptwt.cwt(x, [0.1], "db2")),
        (ValueError, "scales must be", lambda x: ptwt.cwt(x, [1e10], "db2")),
        (ValueError, "entries", lambda x: ptwt.cwt(x, range(1, 10**9), "db2")),
        (ValueError, "of memory", lambda x: ptwt.cwt(x.expand(10**12, 8, 8), [1, 2], "db2")),
        (TypeError, "precision must be", lambda x: ptwt.cwt(x, [1], "morl", precision=None)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(torch.zeros(8, 8))


@pytest.mark.usefixtures("fresh_compiler")
def test_all_of_it_compiles_to_one_graph():
    learnt = ptwt.wavelets_learnable.SoftOrthogonalWavelet(*torch.randn(4, 4).double())
    analysis, synthesis = ptwt.MatrixWavedec("db2", 1), ptwt.MatrixWaverec(pywt.Wavelet("db2"))

    def model(data):
        tree = ptwt.WaveletPacket(data, "db3", mode="boundary", maxlevel=1)
        tree.initialize(tree.get_level(1))
        return [
            ptwt.waverec2(ptwt.wavedec2(data, learnt), learnt),
            ptwt.iswt(ptwt.swt(data, "db2", 1), "db2"),
            learnt.wavelet_loss(),
            synthesis(analysis(data)),
            tree["d"],
            tree.reconstruct()[""],
            ptwt.WaveletPacket2D(data, "db2")["h"],
            ptwt.cwt(data, [1, 2], "mexh")[0],
        ]

    data = randn(2, 13, 16)
    compiled = torch.compile(model, fullgraph=True, backend="eager")
    assert_same(compiled(data), model(data), [data, *learnt.filter_bank])


@pytest.mark.parametrize("container", [torch.stack, torch.nn.ParameterList])
def test_bands_may_come_stacked_or_as_parameters(container):
    coeffs = container([randn(3, 16), randn(3, 16)])
    inputs = [coeffs] if isinstance(coeffs, torch.Tensor) else list(coeffs)
    for inverse in (
        lambda library: library.waverec(coeffs, "db2"),
        lambda library: library.iswt(coeffs, "db2"),
        lambda library: library.MatrixWaverec("db2", orthogonalization="gramschmidt")(coeffs),
    ):
        assert_same(inverse(ptwt), inverse(originals.ptwt), inputs)
