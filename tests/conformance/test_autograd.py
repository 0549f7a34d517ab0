"""Reverse and forward mode, to any order, and the modes that eager code runs under."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

from ..support.conformance import assert_conforms, every_subject, expected, loss_of, with_gradients
from ..support.oracle import assert_close, random_like

pytestmark = every_subject


def test_each_input_alone_gets_its_gradient(device, subject):
    for index in range(len(subject.inputs("cpu"))):
        inputs = subject.inputs(device)
        inputs[index].requires_grad_()
        assert_conforms(with_gradients(subject.function), inputs)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.dispatch
def test_derivatives_equal_finite_differences(device, subject, dtype):
    # Filters are real.
    inputs = [t if t.ndim > 2 else t.real.clone() for t in subject.inputs(device, dtype=dtype)]
    inputs = [tensor.requires_grad_() for tensor in inputs]

    def function(*inputs):
        return tuple(subject.function(*inputs))

    options = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **options)


@pytest.mark.dispatch
def test_third_derivatives(device, subject):
    def derivatives(*inputs):
        value = loss_of(subject.function)(*inputs)
        for _ in range(3):
            gradients = torch.autograd.grad(value, inputs, create_graph=True)
            value = sum(gradient.square().sum() for gradient in gradients)
        return gradients

    assert_conforms(derivatives, subject.leaves(device))


@pytest.mark.parametrize("which", [slice(None), slice(1), slice(-1, None)], ids=str)
@pytest.mark.dispatch
def test_dual_tensors(device, subject, which):
    def tangents(*inputs):
        inputs = list(inputs)
        with torch.no_grad(), forward_ad.dual_level():
            inputs[which] = [forward_ad.make_dual(t, t.cos()) for t in inputs[which]]
            return [tuple(forward_ad.unpack_dual(t)) for t in subject.function(*inputs)]

    assert_conforms(tangents, subject.inputs(device))


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.dispatch
def test_activation_checkpointing(device, subject, reentrant):
    inputs = subject.leaves(device)
    checkpoint(loss_of(subject.function), *inputs, use_reentrant=reentrant).backward()
    _, gradients = expected(with_gradients(subject.function), inputs)
    assert_close(tuple(tensor.grad for tensor in inputs), gradients)


@pytest.mark.dispatch
def test_results_can_be_edited_in_place(device, subject):
    def edited(*inputs):
        return [result.mul_(index + 2) for index, result in enumerate(subject.function(*inputs))]

    assert_conforms(with_gradients(edited), subject.leaves(device))


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
@pytest.mark.dispatch
def test_without_gradients(device, subject, mode):
    leaves = subject.leaves(device)
    with mode():
        assert_conforms(subject.function, subject.inputs(device))
        assert not any(result.requires_grad for result in subject.function(*leaves))


def test_meta_tensors(device, subject):
    def layouts(device):
        results, gradients = with_gradients(subject.function)(*subject.leaves(device))
        assert all(tensor.device.type == device for tensor in (*results, *gradients))
        return [(t.shape, t.stride(), t.dtype) for t in (*results, *gradients)]

    assert layouts("meta") == layouts(device)


@pytest.mark.parametrize("low_precision", [torch.float16, torch.bfloat16])
@pytest.mark.dispatch
def test_autocast_changes_nothing(device, subject, low_precision):
    inputs = subject.leaves(device, dtype=torch.float32)
    plain = with_gradients(subject.function)(*inputs)
    with torch.autocast(device, low_precision):
        torch.testing.assert_close(with_gradients(subject.function)(*inputs), plain, rtol=0, atol=0)


@pytest.mark.dispatch
def test_autocast_takes_data_of_the_other_half_type(device, subject):
    inputs = [t.half() if t.ndim > 2 else t for t in subject.inputs(device, dtype=torch.float32)]
    plain = subject.function(*inputs)
    with torch.autocast(device, torch.bfloat16):
        torch.testing.assert_close(subject.function(*inputs), plain, rtol=0, atol=0)


def test_deterministic_mode_and_equal_bits(device, subject):
    inputs = subject.leaves(device, batch=40, length=300, dtype=torch.float32)
    first = with_gradients(subject.function)(*inputs)
    # This mode also fills new tensors with NaN, which shows anything left unwritten.
    torch.use_deterministic_algorithms(True)
    try:
        # Only on a GPU does the order of the threads change from run to run.
        for _ in range(3 if device == "cuda" else 1):
            again = with_gradients(subject.function)(*inputs)
            torch.testing.assert_close(again, first, rtol=0, atol=0)
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.dispatch
def test_negative_and_conjugate_views(device, subject):
    inputs = subject.inputs(device)
    negated = [torch.complex(t, t).conj().imag for t in inputs]
    assert all(tensor.is_neg() for tensor in negated)
    assert_close(subject.function(*negated), expected(subject.function, [-t for t in inputs]))
    conjugated = [torch.complex(t, random_like(t)).conj() if t.ndim > 2 else t for t in inputs]
    assert_conforms(subject.function, conjugated)


def test_an_empty_batch(device, subject):
    assert_conforms(with_gradients(subject.function), subject.leaves(device, batch=0))


@pytest.mark.dispatch
def test_tensor_subclasses_come_back(device, subject):
    class Tagged(torch.Tensor):
        pass

    inputs = subject.inputs(device)
    results = subject.function(*[tensor.as_subclass(Tagged) for tensor in inputs])
    assert all(type(result) is Tagged for result in results)
    assert_close(results, expected(subject.function, inputs))
