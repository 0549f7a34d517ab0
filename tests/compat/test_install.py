"""install() and uninstall(), with the originals installed, missing and broken."""

import importlib
import inspect
import pickle
import pkgutil
import subprocess
import sys
import types

import numpy as np
import pytest
import pywt
import torch
from skimage import restoration

import ptwt_fast
from ptwt_fast.compat import install, uninstall
from ptwt_fast.compat import ptwt as our_ptwt
from ptwt_fast.compat import pytorch_wavelets as our_pytorch_wavelets

from ..pywavelets_suite.rebinding import OURS
from ..support.oracle import assert_close
from .originals import ptwt, pytorch_wavelets

# Other files of tests bind the originals' functions.
pytestmark = pytest.mark.filterwarnings("ignore:install.. cannot reach")

PAIRS = {"ptwt": our_ptwt, "pytorch_wavelets": our_pytorch_wavelets}


@pytest.fixture(autouse=True)
def _undone():
    yield
    uninstall()


def loaded(*libraries):
    return {k: v for k, v in sys.modules.items() if k.partition(".")[0] in libraries}


def run(source):
    names = {}
    exec(source, names)
    return types.SimpleNamespace(**names)


def test_pywavelets_gets_our_transforms_and_keeps_the_rest():
    version, check_level = pywt.__version__, pywt._multilevel._check_level
    install()
    for name in OURS:
        assert getattr(pywt, name) is getattr(ptwt_fast, name), name
    found = run(
        "from pywt._multilevel import _check_level, wavedec\n"
        "from pywt._doc_utils import pad, wavedec2_keys"
    )
    assert (found.wavedec, found._check_level) == (ptwt_fast.wavedec, check_level)
    assert found.wavedec2_keys(1) == ["a", "h", "v", "d"]
    assert pywt.__version__ == version
    assert not hasattr(pywt, "denoise")
    uninstall()
    assert sys.modules["pywt._doc_utils"].pad is pywt.pad is not ptwt_fast.pad


@pytest.mark.parametrize("library", PAIRS)
def test_each_path_of_an_installed_original_has_our_transforms(library):
    install()
    root, count = PAIRS[library].__name__, 0
    for path, module in loaded(library).items():
        ours = sys.modules.get(root + path.removeprefix(library))
        for name, value in vars(module).items() if ours else ():
            is_its_own = callable(value) and getattr(value, "__module__", "") == path
            if is_its_own and not name.startswith(("_", "DTCWT", "Scat")):
                assert not hasattr(ours, name), f"{path}.{name}"
            count += inspect.isfunction(value) and value is getattr(ours, name, None)
    assert count > 8


def test_what_we_lack_stays_the_originals():
    dual_tree, helper = pytorch_wavelets.DTCWTForward, ptwt._util._as_wavelet
    install()
    assert pytorch_wavelets.DWT is pytorch_wavelets.DWTForward is our_pytorch_wavelets.DWTForward
    assert (pytorch_wavelets.DTCWT, ptwt._util._as_wavelet) == (dual_tree, helper)


def test_uninstall_restores_every_name():
    def snapshot():
        modules = loaded("pywt", *PAIRS).items()
        return {(path, k): id(v) for path, module in modules for k, v in vars(module).items()}

    before = snapshot()
    install("ptwt")
    assert ptwt.wavedec is our_ptwt.wavedec
    assert pywt.wavedec is not ptwt_fast.wavedec
    install()
    install()
    uninstall()
    assert snapshot() == before


@pytest.mark.parametrize("library", PAIRS)
@pytest.mark.parametrize("is_broken", [False, True])
def test_an_original_that_cannot_be_imported(library, is_broken, monkeypatch, tmp_path):
    for path in loaded(library):
        monkeypatch.delitem(sys.modules, path)
    if is_broken:
        (tmp_path / f"{library}.py").write_text("from os import what_it_no_longer_has")
        monkeypatch.syspath_prepend(tmp_path)
    else:
        monkeypatch.setitem(sys.modules, library, None)
    install()
    ours = PAIRS[library]
    for found in pkgutil.walk_packages(ours.__path__, f"{ours.__name__}."):
        if "._" not in found.name:
            path = found.name.removeprefix("ptwt_fast.compat.")
            assert run(f"import {path} as module").module is importlib.import_module(found.name)
    uninstall()
    assert not loaded(library)


def test_names_that_were_bound_earlier_are_reported(monkeypatch):
    module = types.ModuleType("a_library")
    exec("import pywt\nfrom pywt import Wavelet, dwt\nfrom ptwt import swt as f", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    expected = module.dwt(np.arange(8.0), "db2")
    with pytest.warns(UserWarning, match=r"bound before it: .*a_library\.dwt, a_library\.f"):
        names = install()
    assert [n for n in names if n.startswith("a_library")] == ["a_library.dwt", "a_library.f"]
    assert_close(module.dwt(np.arange(8.0), "db2"), expected)
    assert module.pywt.dwt is ptwt_fast.dwt


def test_an_unknown_library_changes_nothing():
    with pytest.raises(ValueError, match=r"each library must be one of .*got 'PyWavelets'"):
        install("pywt", "PyWavelets")
    assert pywt.dwt is not ptwt_fast.dwt


def test_objects_and_pickles_from_before():
    signal, images = np.arange(16.0), torch.randn(1, 2, 12, 12)
    tree = pickle.dumps(pywt.WaveletPacket(signal, "db2"))
    model = torch.nn.Sequential(pytorch_wavelets.DWT(2, "db2"), pytorch_wavelets.IDWT("db2"))
    stored, bands = pickle.dumps(model), model[0](images)
    install()
    assert_close(pickle.loads(tree)["a"].data, pywt.dwt(signal, "db2")[0])
    assert type(pickle.loads(stored)[0]) is our_pytorch_wavelets.DWT
    for each in model, pickle.loads(stored):
        assert_close(each[0](images), bands)
        assert_close(each(images), images)


def test_our_functions_that_use_pywavelets_give_the_same():
    def results():
        signal = torch.arange(64.0).sin()
        return [
            ptwt_fast.cwt(signal, [2, 3], "gaus2", precision=10)[0],
            torch.tensor(ptwt_fast.central_frequency("db3")),
            *[our_ptwt.cwt(signal, np.array([2, 3]), name)[0] for name in ("db2", "morl")],
            our_ptwt.WaveletPacket(signal, "db2")["ad"],
            ptwt_fast.WaveletPacket(signal, pywt.Wavelet("db2"))["ad"].data,
            ptwt_fast.fswaverecn(ptwt_fast.fswavedecn(signal, "db2")),
        ]

    expected = results()
    install()
    assert_close(results(), expected)


def test_scikit_image_runs_on_our_transforms(monkeypatch):
    def results():
        return [
            np.array(restoration.estimate_sigma(image, channel_axis=-1)),
            restoration.denoise_wavelet(image, channel_axis=-1, convert2ycbcr=True),
            restoration.denoise_wavelet(np.float32(image[..., 1]), wavelet="db2", mode="hard"),
            restoration.denoise_wavelet(image[..., 0], wavelet="sym4", method="VisuShrink"),
        ]

    image = np.random.default_rng(0).random((45, 52, 3))
    expected = results()
    install()
    # PyWavelets' transforms along several axes all end in these two.
    monkeypatch.delattr(pywt._multidim, "dwt_axis")
    monkeypatch.delattr(pywt._multidim, "idwt_axis")
    found = results()
    assert [each.dtype for each in found] == [each.dtype for each in expected]
    assert_close(found, expected)


def test_the_first_line_of_a_program():
    source = """
import ptwt_fast.compat; assert ptwt_fast.compat.install() == []
import torch
from ptwt.conv_transform import wavedec
from pywt import dwt
from pytorch_wavelets.dwt.lowlevel import *
for function in wavedec, dwt, afb1d:
    assert function.__module__.startswith("ptwt_fast"), function
assert afb1d(torch.ones(1, 1, 2, 2), *pywt.Wavelet("haar").filter_bank[:2]).shape == (1, 2, 2, 1)
"""
    subprocess.run([sys.executable, "-c", source], check=True, timeout=120)
