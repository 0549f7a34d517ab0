"""cwt against PyWavelets and against the closed forms, on every route.

Under emulation each dtype and size of window is a build of its own, so the kernels are left to
test_kernels.py there.
"""

import contextlib
import itertools
from unittest import mock

import numpy as np
import pytest
import pywt
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import ptwt_fast
from ptwt_fast._runtime import NATIVE, constants, torch_private
from ptwt_fast._transforms.continuous import arguments, filters

from ..support.conformance import with_dynamic_wavelet_object, with_gradients
from ..support.oracle import (
    assert_close,
    inner_product,
    pywavelets,
    random_like,
    tabulated_cwt,
    widened,
)

WAVELETS = [
    *(name for name in pywt.wavelist(kind="continuous") if name not in ("cmor", "shan", "fbsp")),
    *("cmor1.5-1.03125", "shan1.5-1.0", "fbsp2-1.5-1.0", "fbsp3-1-0.75"),
]
pytestmark = pytest.mark.slow

SCALES = [0.3, 1, 2.5, 40, 7, 3.1]
ROUTES = ["native", "scales_on_device", "no_kernels", "reference"]


@contextlib.contextmanager
def on_route(route):
    """Takes a way that a call on the CPU would not. Yields what to wrap the scales in.

    Only a GPU or its emulation makes the filters of "scales_on_device". The CPU reads the scales.
    """
    with contextlib.ExitStack() as stack:
        if route == "reference":
            stack.enter_context(ptwt_fast.backend("reference"))
        if route == "no_kernels":
            stack.enter_context(ptwt_fast.backend("auto"))
            stack.enter_context(mock.patch.dict(NATIVE, clear=True))
        if route == "scales_on_device":
            stack.enter_context(mock.patch.object(filters, "is_on_the_host", return_value=False))
            stack.enter_context(mock.patch.object(arguments, "is_plain", return_value=False))
            yield lambda scales: torch.tensor(scales, dtype=torch.float64)
        else:
            yield list


@pytest.mark.parametrize("precision", [10, 12])
def test_every_wavelet_equals_pywavelets(device, precision):
    signal = torch.randn(2, 150, dtype=torch.float64).to(device)
    for wavelet, method in itertools.product(WAVELETS, ["conv", "fft"]):
        given = signal, SCALES, wavelet, 0.25, method
        coefs, frequencies = ptwt_fast.cwt(*given, precision=precision)
        wanted = pywavelets("cwt", *given, precision=precision)
        assert_close(coefs, wanted[0])
        np.testing.assert_allclose(widened(frequencies), wanted[1], rtol=1e-15)
        assert frequencies.device == signal.device


@pytest.mark.parametrize("route", ROUTES)
def test_values_and_adjoints_for_any_length_and_hop(device, route):
    kinds = itertools.cycle(
        itertools.product(["gaus1", "cmor1.5-1.0"], [torch.float64, torch.complex128])
    )
    for length, hop in itertools.product([1, 2, 3, 17, 64, 301], [1, 2, 3, 50, 1000]):
        wavelet, dtype = next(kinds)
        signal = torch.randn(3, length, dtype=dtype).to(device).requires_grad_()
        with on_route(route) as wrap:
            coefs, _ = tabulated_cwt(signal, wrap(SCALES), wavelet, hop=hop)
            probe = random_like(coefs)
            (gradient,) = torch.autograd.grad(coefs, signal, probe)
        assert_close(coefs, pywavelets("cwt", signal, SCALES, wavelet)[0][..., ::hop])
        assert coefs.is_contiguous()
        other = random_like(signal)
        wanted = inner_product(pywavelets("cwt", other, SCALES, wavelet)[0][..., ::hop], probe)
        assert inner_product(other, gradient).real == pytest.approx(wanted.real, abs=1e-10)


@pytest.mark.parametrize("route", ROUTES)
def test_gaps_spread_exactly_as_far_as_in_pywavelets(device, route):
    scales = [1, 30, 0.35, 2.06, 1.5, 50]
    for wavelet, hop, output in [("mexh", 1, "coef"), ("cgau2", 3, "coef"), ("cgau2", 2, "abs")]:
        signal = torch.randn(4, 200, dtype=torch.float64)
        signal[0, 100], signal[1, [0, 60, 61]], signal[2, -1] = np.nan, np.inf, -np.inf
        signal = signal.to(device)
        with on_route(route) as wrap:
            coefs, _ = tabulated_cwt(signal, wrap(scales), wavelet, hop=hop, output=output)
        wanted = pywavelets("cwt", signal, scales, wavelet)[0][..., ::hop]
        wanted, finite = abs(wanted) if output == "abs" else wanted, np.isfinite(wanted)
        np.testing.assert_array_equal(coefs.isfinite().cpu(), finite)
        assert_close(coefs.cpu()[finite], wanted[finite])


@pytest.mark.parametrize("hop", [1, 3])
def test_gaps_in_long_rows_reach_what_they_do_in_a_direct_sum(device, hop):
    scales, gaps = [1, 0.35, 7.3, 290], [0, 2047, 2048, 2500, 2502, *range(6100, 6200), 12999]
    signal = torch.randn(4, 13000, dtype=torch.float64)
    signal[0, gaps], signal[1, 6500], signal[2, [3000, 9000]] = np.nan, np.inf, np.nan
    signal = signal.to(device).requires_grad_()
    coefs, _ = tabulated_cwt(signal, scales, "mexh", hop=hop)
    wanted = pywavelets("cwt", signal, scales, "mexh")[0][..., ::hop]
    np.testing.assert_array_equal(coefs.isfinite().cpu(), np.isfinite(wanted))

    # A sample's gradient reads the coefficients that the sample reaches.
    probe = torch.randn_like(coefs)
    probe[2, 0, [2047, 2048, 2049]], probe[3, 1, 2100], probe[1, 2, -1] = np.nan, np.nan, np.inf
    (gradient,) = torch.autograd.grad(coefs, signal, probe)
    edges = gradient.isnan().diff().any(0).nonzero().flatten().tolist()
    samples = sorted({0, *edges, *[edge + 1 for edge in edges]})
    impulses = torch.zeros(len(samples), 13000, dtype=torch.float64)
    impulses[range(len(samples)), samples] = np.nan
    reached = np.isnan(pywavelets("cwt", impulses, scales, "mexh")[0][..., ::hop])
    meets = (reached[:, None] & ~probe.isfinite().cpu().numpy()[:, :, None]).any((0, 3))
    assert len(edges) >= 4
    np.testing.assert_array_equal(gradient[:, samples].isnan().cpu(), meets)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64], ids=str)
def test_fill_values_spread_no_further_than_in_pywavelets(device, dtype):
    signal = torch.randn(5, 1200, dtype=dtype)
    signal[0, 700], signal[2, 300:], signal[3, -1] = 1e20, -9.97e36, np.nan
    signal[3, 5], signal[4, 500:] = 1e15, 0
    is_fill = ~(signal.abs() < 1e9)
    for wavelet, hop, output in ("morl", 1, "coef"), ("cgau2", 3, "abs"):
        coefs = tabulated_cwt(signal.to(device), SCALES, wavelet, hop=hop, output=output)[0].cpu()
        wanted, apart = (
            pywavelets("cwt", each, SCALES, wavelet)[0][..., ::hop]
            for each in (signal, signal.masked_fill(is_fill, np.nan))
        )
        wanted, is_clear = abs(wanted) if output == "abs" else wanted, np.isfinite(apart)
        assert_close(coefs[is_clear], wanted[is_clear])
        assert_close(coefs[:, 0], wanted[:, 0])
        np.testing.assert_array_equal(coefs[:, 3].isnan(), np.isnan(wanted[:, 3]))


@pytest.mark.parametrize("route", ROUTES[:-1])
def test_gaps_in_a_gradient_stay_local(device, route):
    signal = torch.randn(3, 200, dtype=torch.float64).to(device).requires_grad_()
    probe = torch.randn(3, 3, 100, dtype=torch.complex128).to(device)
    probe[0, 0, 50], probe[1, 1, 0], probe[2, 1, 70], probe[0, 1, 71] = [np.nan] * 4

    def gradient(route):
        with on_route(route) as wrap:
            coefs, _ = tabulated_cwt(signal, wrap([1, 2.06, 3.5]), "cgau1", hop=2)
            return torch.autograd.grad(coefs, signal, probe)[0]

    assert_close(gradient(route), gradient("reference"))
    assert gradient(route)[0].isnan().sum() == 12


@pytest.mark.parametrize("route", ROUTES[:2])
def test_exact_is_the_closed_form(device, route):
    for name in WAVELETS:
        wavelet = pywt.ContinuousWavelet(name)
        reach = round(16 * wavelet.upper_bound)
        impulse = torch.zeros(2 * reach + 1, dtype=torch.float64)
        impulse[reach] = 1
        with on_route(route) as wrap:
            coefs, _ = ptwt_fast.cwt(impulse.to(device), wrap([16]), name, method="exact")
        assert_close(coefs[0], wavelet.wavefun(length=2 * reach + 1)[0][::-1].conj() / 4)


@pytest.mark.parametrize("wavelet", ["morl", "gaus3", "cgau2", "cmor1.5-1.0", "fbsp2-1.5-1.0"])
def test_gradients_of_the_scales(device, wavelet):
    signal = torch.randn(2, 30, dtype=torch.float64).to(device).requires_grad_()
    scales = torch.tensor([1.37, 6.21], dtype=torch.float64).to(device).requires_grad_()

    def function(signal, scales):
        return ptwt_fast.cwt(signal, scales, wavelet, method="exact", hop=2)

    assert_close(function(signal, scales), function(signal, scales.tolist()))
    assert torch.autograd.gradcheck(function, (signal, scales), fast_mode=True)
    assert torch.autograd.gradgradcheck(function, (signal, scales), fast_mode=True)


def test_vmap_over_the_scales(device):
    signal, scales = torch.randn(2, 30).to(device), 1 + 5 * torch.rand(3, 4).to(device)
    found = torch.func.vmap(lambda own: tabulated_cwt(signal, own, "cgau1")[0])(scales)
    assert_close(found, np.stack([pywavelets("cwt", signal, s, "cgau1")[0] for s in scales]))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_dtypes_axes_and_outputs(device, requires_grad):
    dtypes = [torch.float16, torch.bfloat16, torch.float32, torch.complex64, torch.complex128]
    for dtype, wavelet, axis in itertools.product(dtypes, ["morl", "cgau1"], [0, -2]):
        signal = torch.randn(5, 270, 2, dtype=dtype).to(device).requires_grad_(requires_grad)
        wanted = pywavelets("cwt", signal, [1, 3], wavelet, axis=axis)[0]
        wide = (
            dtype if wavelet == "morl" else torch.promote_types(dtype, torch.float32).to_complex()
        )
        for output, values in {
            "coef": wanted,
            "abs": abs(wanted),
            "power": abs(wanted) ** 2,
        }.items():
            coefs, _ = tabulated_cwt(signal, [1, 3], wavelet, axis=axis, output=output)
            assert coefs.dtype == (wide if output == "coef" else dtype.to_real())
            assert_close(coefs, values)


def test_arrays_and_every_kind_of_scales():
    kinds = [3, 2.5, np.float32(2), np.array(4), range(1, 4), (1, 2.5), [np.int64(2)]]
    for scales in [*kinds, np.arange(1, 9)[::-2], torch.arange(1, 4), torch.tensor(2.0)]:
        found = tabulated_cwt([1, 4, 2, 8, 5, 7], scales, "MORL")
        assert [array.dtype for array in found] == [np.float64] * 2
        assert_close(found, pywt.cwt([1, 4, 2, 8, 5, 7], np.asarray(scales, float), "morl"))
    assert tabulated_cwt(np.ones(4, np.float16), 1, "cgau1")[0].dtype == np.complex64
    assert tabulated_cwt(np.ones((0, 400)), [1, 2], "morl")[0].shape == (2, 0, 400)
    assert tabulated_cwt(np.ones(8), 1e9, "morl")[0].shape == (1, 8)


def test_edited_subclassed_and_bare_wavelets():
    class Chirp(pywt.ContinuousWavelet):
        def wavefun(self, level):
            times = np.linspace(-3, 4, 2**level)
            return np.exp(-(times**2) + 3j * times**2 + 5j * times), times

    edited, signal = pywt.ContinuousWavelet("fbsp2-1-1"), np.random.default_rng(0).normal(size=150)
    for lower in -20, -3.3:
        edited.lower_bound, edited.fbsp_order, edited.center_frequency = lower, 3, 0.8
        for wavelet in edited, Chirp("cgau1"):
            assert_close(tabulated_cwt(signal, SCALES, wavelet), pywt.cwt(signal, SCALES, wavelet))
    with pytest.raises(ValueError, match="needs a closed form"):
        ptwt_fast.cwt(signal, 2, Chirp("cgau1"), method="exact")
    for name in "cmor", "shan", "fbsp":
        with pytest.warns(FutureWarning, match="without parameters") as caught:
            found = ptwt_fast.cwt(signal, 2, name, precision=12)
        with pytest.warns(FutureWarning) as theirs:
            pywt.ContinuousWavelet(name)
        assert_close(found, pywavelets("cwt", signal, 2, name))
        assert caught[0].filename == __file__
        assert str(caught[0].message) == str(theirs[0].message)


def test_global_matmul_settings_cost_no_precision(device):
    signal = torch.randn(64, 64).to(device)
    torch.set_float32_matmul_precision("medium")
    try:
        coefs, _ = tabulated_cwt(signal, SCALES, "morl")
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_close(coefs, pywavelets("cwt", signal, SCALES, "morl")[0])


@pytest.mark.parametrize("route", ROUTES)
def test_a_dispatch_mode_loses_no_conjugate(device, route):
    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            return function(*args, **(kwargs or {}))

    def results(signal, wavelet):
        with on_route(route) as wrap:
            coefs, _ = tabulated_cwt(signal, wrap([1, 3]), wavelet)
            return coefs, torch.autograd.grad(coefs, signal, coefs)

    for wavelet, dtype in ("gaus1", torch.float64), ("cgau1", torch.complex128):
        signal = torch.randn(2, 150, dtype=dtype).to(device).requires_grad_()
        wanted = results(signal, wavelet)
        constants._entries.clear()
        with Watcher():
            assert_close(results(signal, wavelet), wanted)


def test_the_cache_holds_plain_tensors_within_its_limit(device):
    class Scalogram(torch.nn.Module):
        def forward(self, signal):
            return tabulated_cwt(signal, np.arange(1.0, 4.0), "cgau3")

    constants._entries.clear()
    signal, model = torch.randn(2, 300).to(device), Scalogram()
    torch.export.export(model, (signal,))
    with torch.inference_mode():
        model(signal)[1].zero_()
    kept = [entry.tensor for entry in constants._entries.values()]
    assert {(type(t), t.is_inference()) for t in kept} == {(torch.Tensor, False)}
    assert_close(model(signal.requires_grad_()), pywavelets("cwt", signal, [1, 2, 3], "cgau3"))

    with mock.patch.object(constants, "KEPT_BYTES", 30_000):
        for scale in range(1, 20):
            tabulated_cwt(signal, scale, "morl")
    assert 0 < sum(entry.tensor.nbytes for entry in constants._entries.values()) <= 30_000


def test_the_filters_of_a_step_are_kept_whatever_their_size(device):
    signal = torch.randn(2, 300).to(device).requires_grad_()
    constants._entries.clear()
    with (
        mock.patch.object(constants, "KEPT_BYTES", 1000),
        mock.patch.object(filters, "taps", wraps=filters.taps) as made,
    ):
        counts = []
        for _ in range(2):
            ptwt_fast.cwt(signal, SCALES, "cgau1", output="power")[0].sum().backward()
            counts.append(made.call_count)
    assert 0 < counts[0] == counts[1]


def test_a_loop_that_needs_more_filters_gets_room_for_them(device):
    signal = torch.randn(2, 300).to(device)
    constants._entries.clear()
    with (
        mock.patch.object(constants, "KEPT_BYTES", 1000),
        mock.patch.object(filters, "taps", wraps=filters.taps) as made,
    ):
        counts = []
        for _ in range(3):
            for layer in range(6):
                ptwt_fast.cwt(signal, [3 + layer / 64, 9], "cgau1")
            counts.append(made.call_count)
    assert 0 < counts[0] < counts[1] == counts[2]


def test_constants_bear_the_mark_that_torch_sets():
    marked = torch.compiler.assume_constant_result(lambda: 0)
    assert vars(torch_private.constant(lambda: 0)) == vars(marked)


def test_schemas_stay_as_saved_programs_know_them():
    shared = (
        "Tensor[] scale_tensors, float[] scales, str family, float[] parameters, float[] bounds, "
        "str method, int precision, int hop, str backend) -> Tensor"
    )
    own = {
        "cwt_down": "Tensor signal",
        "cwt_up": "Tensor coefficients, SymInt length, bool real",
        "cwt_output": "Tensor signal, str output",
        "cwt_gradient": "Tensor signal, Tensor gradient, str output, bool of_signal, "
        "bool of_scales",
    }
    for name, first in own.items():
        found = getattr(torch.ops.ptwt_fast, name).default._schema
        assert str(found) == f"ptwt_fast::{name}({first}, {shared}" + "[]" * ("gradient" in name)


@pytest.mark.usefixtures("fresh_compiler")
@with_dynamic_wavelet_object
def test_compiled_code_follows_arrays_of_scales_and_wavelet_objects(device):
    def function(signal, scales, wavelet):
        return ptwt_fast.cwt(signal, scales, wavelet, 0.1), ptwt_fast.cwt(signal, 2, "gaus2")

    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="eager")
    signal, wavelet = torch.randn(3, 120).to(device), pywt.ContinuousWavelet("cmor1.5-1.0")
    for factor in 1.0, 2.0:
        wavelet.center_frequency, scales = factor, factor * np.arange(1, 5)
        assert_close(compiled(signal, scales, wavelet), function(signal, scales, wavelet))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"wavelet": "morlet7"}, ValueError, "morlet7"),
        ({"wavelet": "nothing"}, ValueError, "'nothing', which is unknown"),
        ({"wavelet": "cmor1.5-0"}, ValueError, "center_frequency .* must be positive"),
        ({"wavelet": 3}, TypeError, "wavelet must be a name"),
        ({"scales": [1, 0]}, ValueError, "scales must be positive"),
        ({"scales": [np.nan]}, ValueError, "scales must be positive"),
        ({"scales": np.inf}, ValueError, "scales must be positive"),
        ({"scales": 0.01}, ValueError, "0.01 is too small"),
        ({"scales": []}, ValueError, "scales must not be empty"),
        ({"scales": [[1, 2]]}, ValueError, r"got shape \(1, 2\)"),
        ({"scales": [1j]}, TypeError, "scales must be real"),
        ({"scales": torch.ones(2, requires_grad=True)}, ValueError, "only with method='exact'"),
        ({"method": "auto"}, ValueError, "method must be one of"),
        ({"output": "phase"}, ValueError, "output must be one of"),
        ({"hop": 0}, ValueError, "hop must be between"),
        ({"hop": 1.5}, TypeError, "hop must be an integer"),
        ({"precision": 40}, ValueError, "precision must be between"),
        ({"sampling_period": 0}, ValueError, "sampling_period must be positive"),
        ({"data": np.ones((2, 8)), "axis": 2}, np.exceptions.AxisError, "axis 2 is out of range"),
        ({"axis": (0,)}, np.exceptions.AxisError, "axis must be one axis"),
        ({"data": torch.ones(3, 0)}, ValueError, "must not be empty"),
        ({"data": torch.ones(1).expand(2**45)}, ValueError, "2 x 35184372088832 .* 256.0 TiB"),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        ptwt_fast.cwt(**{"data": torch.ones(8), "scales": [1, 2], "wavelet": "morl"} | changes)


@pytest.mark.parametrize("method", ["conv", "exact"])
def test_the_reference_makes_no_taps_beyond_the_signal(method):
    signal = torch.randn(20, dtype=torch.float64, requires_grad=True)
    step = with_gradients(lambda x: [ptwt_fast.cwt(x, [3.0, 1e12], "morl", method=method)[0]])
    with ptwt_fast.backend("reference"):
        found = step(signal)
    assert_close(found, step(signal))
