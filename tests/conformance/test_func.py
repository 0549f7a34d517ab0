"""The transforms of torch.func, alone and nested."""

import pytest
import torch
from torch import func

from ..support.conformance import assert_conforms, every_subject, loss_of

pytestmark = [every_subject, pytest.mark.dispatch]


@pytest.mark.parametrize("which", [slice(None), slice(1), slice(-1, None)], ids=str)
def test_vmap(device, subject, which):
    inputs = subject.inputs(device)
    in_dims = [None] * len(inputs)
    in_dims[which] = [1] * len(inputs[which])
    inputs[which] = [torch.stack([t, t.cos(), 2 * t, t.sin()], dim=1) for t in inputs[which]]
    assert_conforms(func.vmap(subject.function, tuple(in_dims)), inputs)


def test_nested_vmap_under_backward(device, subject):
    def gradients(*inputs):
        loss = func.vmap(func.vmap(loss_of(subject.function)))(*inputs).square().sum()
        return torch.autograd.grad(loss, inputs)

    inputs = [torch.randn(2, 3, *t.shape, dtype=t.dtype) for t in subject.inputs("cpu")]
    assert_conforms(gradients, [tensor.to(device).requires_grad_() for tensor in inputs])


def test_per_sample_gradients(device, subject):
    inputs = subject.inputs(device)
    inputs[0] = torch.stack([inputs[0], inputs[0].cos()])
    gradients = func.grad(loss_of(subject.function), tuple(range(len(inputs))))
    assert_conforms(func.vmap(gradients, (0, *[None] * (len(inputs) - 1))), inputs)


def test_jvp(device, subject):
    def jvp(*inputs):
        return func.jvp(subject.function, inputs, tuple(tensor.cos() for tensor in inputs))

    assert_conforms(jvp, subject.inputs(device))


def test_vjp_called_after_its_transform_has_ended(device, subject):
    def vjp(*inputs):
        results, pull_back = func.vjp(subject.function, *inputs)
        return pull_back([result.cos() for result in results])

    assert_conforms(vjp, subject.inputs(device))


@pytest.mark.parametrize("inner", [func.jacrev, func.jacfwd])
@pytest.mark.parametrize("outer", [func.jacrev, func.jacfwd])
def test_hessian(device, subject, outer, inner):
    def hessian(*inputs):
        # Every input moves along one direction, so that all mixed derivatives appear.
        def loss(steps):
            moved = [t + step * t.cos() for t, step in zip(inputs, steps, strict=True)]
            return loss_of(subject.function)(*moved)

        return outer(inner(loss))(inputs[0].new_zeros(len(inputs)))

    assert_conforms(hessian, subject.inputs(device))


def test_functionalize(device, subject):
    def edited(*inputs):
        return [result.add_(1) for result in subject.function(*inputs)]

    assert_conforms(func.functionalize(edited), subject.inputs(device))
