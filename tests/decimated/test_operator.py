"""WaveletOperator against PyWavelets, and its adjoints against their definition."""

import copy
import pickle

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast import WaveletOperator

from ..support.oracle import MODES, assert_close, filter_bank, inner_product, pywavelets

pytestmark = pytest.mark.filterwarnings("ignore:Level value")

# shape, wavelet, level, axes
CASES = [
    ((13,), "bior2.2", 2, None),
    ((3,), "db3", 2, None),
    ((7, 10), ("db2", "rbio1.3"), 2, None),
    ((5, 2, 9), "db2", 1, (2, 0)),
    ((4, 5, 3), "haar", 1, None),
    ((2, 5), "db3", 0, -1),
]


def ravelled(item, wavelet, mode, level, axes):
    axes = (axes,) if isinstance(axes, int) else axes
    return pywt.ravel_coeffs(pywavelets("wavedecn", item, wavelet, mode, level, axes), axes)[0]


@pytest.mark.parametrize("mode", MODES)
def test_values_inverse_and_both_adjoints(mode):
    for shape, wavelet, level, axes in CASES:
        operator = WaveletOperator(shape, wavelet, mode, level, axes)
        data = torch.randn(2, *shape, dtype=torch.complex128)
        coeffs = torch.randn(2, operator.size, dtype=torch.complex128)
        expected = np.stack([ravelled(item, wavelet, mode, level, axes) for item in data])

        for x, c in [(data, coeffs), (data.numpy(), coeffs.numpy())]:
            results = operator(x), operator.adjoint(c), operator.inverse(c)
            results += (operator.inverse_adjoint(x),)
            assert all(type(result) is type(x) for result in results)
            assert not any(np.shares_memory(r, given) for r in results for given in (x, c))
            forward, adjoint, inverse, inverse_adjoint = results
            assert_close(forward, expected)
            assert_close(operator.inverse(forward), data, scale=np.abs(expected).max())
            assert inner_product(forward, c) == pytest.approx(inner_product(x, adjoint), 1e-12)
            assert inner_product(inverse, x) == pytest.approx(
                inner_product(c, inverse_adjoint), 1e-12
            )


def test_adjoints_are_the_transposed_matrices(device):
    for mode in ("periodization", "smooth"):
        operator = WaveletOperator(11, "db2", mode, 2)
        samples = torch.eye(11, dtype=torch.float64, device=device)
        coeffs = torch.eye(operator.size, dtype=torch.float64, device=device)
        assert_close(operator.adjoint(coeffs), operator(samples).T)
        assert_close(operator.inverse_adjoint(samples), operator.inverse(coeffs).T)


def test_inverse_is_waverecn_outside_the_range_too():
    operator = WaveletOperator((7, 9), "bior2.2", "periodization", 2)
    coeffs = torch.randn(operator.size, dtype=torch.float64)
    expected = pywavelets("waverecn", operator.unflatten(coeffs), "bior2.2", "periodization")
    assert_close(operator.inverse(coeffs), expected[:7, :9])


@pytest.mark.parametrize("batch", [(), (0,), (2, 1, 3)], ids=str)
def test_any_batch_dtype_and_device(batch):
    operator = WaveletOperator((2, 9), "db2", axes=-1)
    assert (operator.shape, operator.level, operator.size) == ((2, 9), 1, 24)
    for data, dtype in [
        (torch.ones(*batch, 2, 9, dtype=torch.bfloat16), torch.bfloat16),
        (torch.ones(*batch, 2, 9, dtype=torch.int32, device="meta"), torch.float32),
        (np.ones((*batch, 2, 9), np.uint8), np.float64),
    ]:
        for down in (operator, operator.inverse_adjoint):
            coeffs = down(data)
            assert (coeffs.shape, coeffs.dtype) == ((*batch, 24), dtype)
        for up in (operator.adjoint, operator.inverse):
            assert (up(coeffs).shape, up(coeffs).dtype) == (data.shape, dtype)


def test_one_half_type_under_the_autocast_of_the_other():
    operator, data = WaveletOperator(9, "db2"), torch.randn(9).half()
    with torch.autocast("cpu", torch.bfloat16):
        found = operator.adjoint(operator(data))
    torch.testing.assert_close(found, operator.adjoint(operator(data)), rtol=0, atol=0)


def test_numpy_under_the_reference():
    operator, data = WaveletOperator(9, "db2", "reflect"), np.arange(9.0)[::-1]
    expected = operator.adjoint(operator(data))
    with ptwt_fast.backend("reference"):
        found = operator.adjoint(operator(data))
    assert isinstance(found, np.ndarray)
    assert_close(found, expected)


def test_unflatten_gives_views_in_each_format():
    data = torch.randn(3, 9, 12, dtype=torch.float64)
    for name, axes in [("wavedec", -1), ("wavedec2", (-2, -1)), ("wavedecn", (-1, -2))]:
        operator = WaveletOperator((9, 12), "db2", "zero", 2, axes)
        expected = pywavelets(name, data, "db2", "zero", 2, axes)
        assert_close(operator.unflatten(operator(data), name), expected)

    for mask in (torch.ones(2, operator.size, dtype=torch.bool), np.ones((2, operator.size), bool)):
        operator.unflatten(mask)[0][...] = False
        assert not mask[:, :20].any()
        assert mask[:, 20:].all()

    coeffs = operator(data.requires_grad_())
    operator.unflatten(coeffs)[0].mul_(0)
    coeffs.sum().backward()
    assert_close(data.grad[0], operator.adjoint(mask[0]))


def test_a_filter_bank_gets_gradients_through_every_method():
    def results(data, *filters):
        operator = WaveletOperator(7, ptwt_fast.FilterBank(*filters), "symmetric", 2)
        return operator.adjoint(operator(data)), operator.inverse(operator.inverse_adjoint(data))

    data, bank = torch.randn(2, 7, dtype=torch.float64), filter_bank("bior2.2", requires_grad=True)
    named = WaveletOperator(7, "bior2.2", "symmetric", 2)
    expected = named.adjoint(named(data)), named.inverse(named.inverse_adjoint(data))
    assert_close(results(data, *bank), expected)
    assert torch.autograd.gradcheck(results, (data.requires_grad_(), *bank), fast_mode=True)


def test_copies_and_compilation(fresh_compiler):
    operator = WaveletOperator((6, 9), ["db2", pywt.Wavelet("sym4")], ["zero", "smooth"], 2)
    data = torch.randn(2, 6, 9)
    for twin in (copy.deepcopy(operator), pickle.loads(pickle.dumps(operator))):
        assert torch.equal(twin(data), operator(data))

    def normal(x):
        return operator.adjoint(operator(x)) + operator.inverse(operator.inverse_adjoint(x))

    assert_close(torch.compile(normal, fullgraph=True, backend="eager")(data), normal(data))


def test_bad_arguments():
    operator = WaveletOperator((4, 6), "haar")
    for call, error, message in [
        (lambda: operator(torch.ones(6, 4)), ValueError, r"data must .* \(4, 6\).* got \(6, 4\)"),
        (lambda: operator.inverse_adjoint(np.ones(6)), ValueError, r"data must have the shape"),
        (lambda: operator.adjoint(torch.ones(4, 6)), ValueError, r"coeffs must .* \(26,\)"),
        (lambda: operator.inverse(1.0), ValueError, r"coeffs must have the shape"),
        (lambda: operator.unflatten(np.ones(26), "wavedec"), ValueError, "'wavedecn', 'wavedec2'"),
        (lambda: WaveletOperator((4, -1), "haar"), ValueError, "shape must have positive sizes"),
        (lambda: WaveletOperator(4.0, "haar"), TypeError, "shape must be"),
        (lambda: WaveletOperator(4, "haar", axes=1), ValueError, "axis 1 is out of range"),
        (lambda: WaveletOperator(4, "morl"), ValueError, "continuous"),
        (lambda: WaveletOperator(1, "db2", "reflect", 1), ValueError, "at least 2 samples"),
    ]:
        with pytest.raises(error, match=message):
            call()
    with pytest.warns(UserWarning, match="Level value of 3") as caught:
        WaveletOperator(4, "haar", level=3)
    assert caught[0].filename == __file__
