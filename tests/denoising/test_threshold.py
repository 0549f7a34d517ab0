"""threshold and threshold_firm."""

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

import ptwt_fast

from ..support.oracle import assert_close, assert_like_pywavelets, pywavelets

KINDS = ["soft", "hard", "garrote", "garotte", "greater", "less"]
DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex128]
INF, NAN = float("inf"), float("nan")


def both(device, values):
    return [np.array(values), torch.tensor(values, dtype=torch.float64, device=device)]


@pytest.mark.parametrize("kind", KINDS)
@given(
    dtype=st.sampled_from(DTYPES),
    value_shape=st.sampled_from([None, (), (7,), (3, 1), (2, 1, 1)]),
    substitute=st.sampled_from([0, -2.5]),
)
def test_tensors_equal_pywavelets(device, kind, dtype, value_shape, substitute):
    dtype = dtype.to_real() if kind in ("greater", "less") else dtype
    data = torch.randn(3, 7, dtype=dtype).to(device)
    value = 0.75 if value_shape is None else torch.rand(value_shape).to(device)
    assert_like_pywavelets("threshold", data, value, kind, substitute)


@given(dtype=st.sampled_from(DTYPES), low=st.floats(0, 1), width=st.floats(0.125, 2))
def test_firm_tensors_equal_pywavelets(device, dtype, low, width):
    data = torch.randn(3, 7, dtype=dtype)
    data[-1, -1] = 4  # PyWavelets needs a large value outside the first row.
    assert_like_pywavelets("threshold_firm", data.to(device), low, low + width)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f2", "f4", "f8", "c8", "c16"])
def test_numpy_has_the_values_and_dtypes_of_pywavelets(dtype):
    data = (np.arange(12).reshape(2, 6) % 5).astype(dtype)
    calls = [
        ("threshold", value, kind, substitute)
        for kind in KINDS[: 4 if dtype[0] == "c" else 6]
        for value in (2, 1.5, np.float64(2), np.arange(1.0, 7))
        for substitute in (0, 7, 0.5)
    ]
    for name, *arguments in [*calls, ("threshold_firm", 0.5, 3), ("threshold_firm", 1, 2)]:
        ours, theirs = (getattr(lib, name)(data, *arguments) for lib in (ptwt_fast, pywt))
        assert ours.dtype == theirs.dtype, arguments
        assert_close(ours, theirs, dtype=torch.float16 if dtype == "f2" else torch.float32)


@pytest.mark.parametrize("kind", KINDS)
def test_ties_and_values_that_are_not_finite(device, kind):
    values = [-INF, -2.0, -1.0, 0.0, 1.0, 2.0, INF, NAN]
    for data in both(device, values):
        for value in 1.0, both(device, [1.0])[torch.is_tensor(data)]:
            wanted = pywavelets("threshold", values, 1.0, kind, 9)
            assert_close(ptwt_fast.threshold(data, value, kind, 9), wanted)


def test_a_threshold_of_nan_is_not_hidden(device):
    for data in both(device, [1.0, -2.0]):
        for kind in "soft", "garrote":
            assert_close(ptwt_fast.threshold(data, NAN, kind), np.array([NAN, NAN]))


def test_the_ends_of_firm(device):
    for data in both(device, [5.0, -2.0, 1.5, 0.0]):
        assert_close(ptwt_fast.threshold_firm(data, 1, 2), np.array([5.0, -2, 1, 0]))
        assert_close(ptwt_fast.threshold_firm(data, 2, 2), np.array([5.0, -2, 0, 0]))
        assert_close(ptwt_fast.threshold_firm(data, 0, 0), data)
        assert_close(ptwt_fast.threshold_firm(data, 1, INF), np.array([4.0, -1, 0.5, 0]))


def test_firm_gives_nan_where_tensor_limits_are_out_of_order(device):
    low = torch.tensor([-1.0, 1.0, 3.0], device=device)
    result = ptwt_fast.threshold_firm(torch.full_like(low, 5), low, 2)
    assert_close(result, np.array([NAN, 5, NAN]))


def test_numbers_and_the_ends_of_integer_ranges():
    assert ptwt_fast.threshold(3.0, 1) == 2
    data = np.array([-128, 100], np.int8)
    assert_close(ptwt_fast.threshold(data, 50, "garrote"), data - 2500 / data)
    assert ptwt_fast.threshold(data, 101, "hard").tolist() == [-128, 0]


def test_a_triple_of_tensors_is_stacked(device):
    details = ptwt_fast.dwt2(torch.randn(6, 8, device=device), "haar")[1]
    assert_like_pywavelets("threshold", details, 0.5)


def test_operands_follow_the_tensor(device):
    data = torch.randn(2, 3, device=device)
    for value in np.float64(0.5), np.full(3, 0.5), [[0.5]], torch.tensor(0.5, dtype=torch.float64):
        result = ptwt_fast.threshold(data, value, "garrote", value)
        assert result.dtype == data.dtype
        assert_close(result, pywavelets("threshold", data, 0.5, "garrote", 0.5))
        assert ptwt_fast.threshold(data.to("meta"), value).is_meta


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
@pytest.mark.parametrize("value", [0.0, 1.0, INF])
def test_derivatives_are_finite_at_zero(device, dtype, value):
    data = torch.tensor([3, 0, 1e-30 * value if value < INF else 0, 1], dtype=dtype, device=device)
    limit = torch.tensor(value, device=device)
    inputs = data.requires_grad_(), limit.requires_grad_()
    results = [ptwt_fast.threshold(*inputs, kind) for kind in ("soft", "garrote")]
    results += [ptwt_fast.threshold_firm(*inputs, high) for high in (limit, limit + 1, INF)]
    for result in results:
        gradients = torch.autograd.grad(result.real.sum(), inputs, retain_graph=True)
        assert all(tensor.isfinite().all() for tensor in (result, *gradients))
        if value == 0:
            assert_close(gradients[0], torch.ones_like(data))


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (ValueError, "mode must be one of soft", (torch.ones(2), 1, "firm")),
        (ValueError, "data must be real", (torch.ones(2) * 1j, 1, "less")),
        (ValueError, "value must broadcast", (torch.ones(2), torch.ones(3))),
        (ValueError, "substitute must broadcast", (np.ones(2), 1, "hard", np.ones(3))),
        (ValueError, "value must be on the", (torch.ones(2), torch.ones(2, device="meta"))),
        (TypeError, "value must be real", (np.ones(2), 1j)),
        (TypeError, "substitute must be real", (torch.ones(2), 1, "hard", 1j)),
        (TypeError, "value must hold numbers", (torch.ones(2), None)),
        (TypeError, "value may be a tensor only", (np.ones(2), torch.ones(2))),
    ],
)
def test_bad_arguments(error, words, arguments):
    with pytest.raises(error, match=words):
        ptwt_fast.threshold(*arguments)


@pytest.mark.parametrize("limits", [(-1, 2), (2, 1), ([1, 3], 2), (NAN, 1)])
def test_bad_limits(limits):
    for data in both("cpu", [1.0, 2.0]):
        with pytest.raises(ValueError, match="value_low must be non-negative and at most"):
            ptwt_fast.threshold_firm(data, *limits)
