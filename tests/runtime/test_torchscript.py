"""torch.jit: traces follow new sizes, and can do without the package. Scripts call traces."""

import io

import pytest
import torch

import ptwt_fast
from ptwt_fast.compat import pytorch_wavelets

from ..support.conformance import Model, expected, with_gradients
from ..support.marks import thorough
from ..support.oracle import assert_close

pytestmark = [
    pytest.mark.dispatch,
    pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning"),
    pytest.mark.filterwarnings("ignore:Level value"),
]


def signal(*shape, device="cpu"):
    return torch.randn(shape, dtype=torch.float64).to(device)


def saved_and_loaded(module):
    file = io.BytesIO()
    torch.jit.save(module, file)
    file.seek(0)
    return torch.jit.load(file)


def _level_by_level(x):
    """The approximation that comes out of one inverse may be one too long for the next."""
    *coarse, fine = ptwt_fast.wavedec2(x, "db2", level=2)
    return ptwt_fast.waverec2([ptwt_fast.waverec2(coarse, "db2"), fine], "db2")


def _absent_bands(x):
    low, (high, _, _), _ = ptwt_fast.wavedec2(x, "db2", "periodization", 2)
    coeffs = [low, (high, None, None), (None, None, None)]
    return ptwt_fast.waverec2(coeffs, "db2", "periodization", shape=x.shape[-2:])


_FORWARD = pytorch_wavelets.DWTForward(2, "db2", "symmetric").double()
_INVERSE = pytorch_wavelets.DWTInverse("db2", "symmetric").double()
_DOWN, _UP = ptwt_fast.nn.WaveletDown("db2"), ptwt_fast.nn.WaveletUp("db2")
ROUND_TRIPS = {
    "longest": lambda x: ptwt_fast.waverec(ptwt_fast.wavedec(x, "db2", level=2), "db2"),
    "length": lambda x: ptwt_fast.idwt(*ptwt_fast.dwt(x, "db3"), "db3", length=x.shape[-1]),
    "level by level": _level_by_level,
    "absent bands": _absent_bands,
    "packets": lambda x: ptwt_fast.wprec(ptwt_fast.wpdec(x, "db2", level=2), "db2"),
    "packets that wrap": lambda x: ptwt_fast.wprec(
        ptwt_fast.wpdec(x, "db2", "periodization", 2), "db2", "periodization", shape=x.shape[-1]
    ),
    "stationary": lambda x: ptwt_fast.imodwt(ptwt_fast.modwt(x, "db2", 2), "db2"),
    "layers": lambda x: _UP(_DOWN(x), shape=x.shape[-2:]),
    "dual tree": lambda x: ptwt_fast.idtcwt(ptwt_fast.dtcwt(x, level=2)),
    "shrink": lambda x: ptwt_fast.shrink(x, "db2", 0.5, level=2),
    "icwt": lambda x: ptwt_fast.icwt(ptwt_fast.cwt(x, [1, 2], "mexh")[0], [1, 2], "mexh"),
    "pytorch_wavelets": lambda x: _INVERSE(_FORWARD(x)),
}


@pytest.mark.parametrize(
    ("name", "choice"),
    [
        *[(name, "auto") for name in ROUND_TRIPS],
        *[(name, "reference") for name in ROUND_TRIPS if name != "icwt"],
        thorough("icwt", "reference"),
    ],
)
def test_a_traced_inverse_follows_new_sizes(device, name, choice):
    def function(x):
        return [ROUND_TRIPS[name](x)]

    if name == "pytorch_wavelets":
        _FORWARD.to(device), _INVERSE.to(device)
    with ptwt_fast.backend(choice):
        traced = torch.jit.trace(
            Model(function), signal(3, 2, 19, 21, device=device), check_trace=False
        )
    loaded = saved_and_loaded(traced)
    assert ("ptwt_fast::" in str(loaded.inlined_graph)) == (choice == "auto")
    with torch.jit.optimized_execution(False):
        for shape in (1, 3, 16, 40), (2, 1, 33, 26), (2, 2, 22, 19):
            data = signal(*shape, device=device).requires_grad_()
            assert_close(with_gradients(loaded)(data), with_gradients(function)(data))


@pytest.mark.parametrize(
    ("choice", "method", "wavelet", "transform"),
    [
        ("reference", "VisuShrink", "haar", "dwt"),
        ("auto", "Minimax", "haar", "modwt"),
        ("auto", "VisuShrink", "legall", "dtcwt"),
    ],
)
def test_a_traced_threshold_follows_new_sizes(device, choice, method, wavelet, transform):
    def function(x):
        return ptwt_fast.denoise(x, wavelet, level=1, method=method, sigma=0.3, transform=transform)

    with ptwt_fast.backend(choice):
        traced = torch.jit.trace(function, signal(2, 40, device=device), check_trace=False)
    for length in 20, 301:
        data = signal(2, length, device=device)
        assert_close(traced(data), function(data))


def test_a_traced_scattering_layer_pads_new_sizes(device):
    layer = pytorch_wavelets.ScatLayerj2().to(device)
    traced = torch.jit.trace(layer, signal(1, 2, 16, 8, device=device), check_trace=False)
    for shape in (1, 2, 12, 19), (2, 1, 8, 24):
        data = signal(*shape, device=device)
        assert_close(traced(data), layer(data))


def test_a_trace_refuses_bands_that_do_not_fit_a_fixed_length(device):
    def upsample(x):
        return ptwt_fast.waverec([x, None, None], "db2", "periodization", length=18)

    data = signal(2, 5, device=device)
    traced = torch.jit.trace(upsample, data)
    assert_close(traced(data), expected(upsample, [data]))
    with pytest.raises(RuntimeError):
        traced(signal(2, 4, device=device))


class Doubled(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(2 * x)


def approximation(x):
    return ptwt_fast.dwt(x, "db2")[0]


def test_a_script_is_refused_with_advice():
    for target in Doubled(ptwt_fast.nn.WPT("db2")), approximation:
        with pytest.raises(RuntimeError, match="Trace the part that calls them"):
            torch.jit.script(target)


def test_a_script_calls_a_trace():
    layer, data = ptwt_fast.nn.WPT("db2"), signal(3, 20)
    script = torch.jit.script(Doubled(torch.jit.trace(layer, signal(2, 9))))
    assert_close(saved_and_loaded(script)(data), layer(2 * data))
