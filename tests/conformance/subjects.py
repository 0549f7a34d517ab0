"""The register of the conformance suite. A new operator joins it with one entry in ``SUBJECTS``."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast._backends.cascade import SMOOTH, Cascade
from ptwt_fast._ops import chosen_backend, run, torch_private
from ptwt_fast._ops.dwt import Correlate

from ..oracle import assert_close


class Subject(NamedTuple):
    name: str
    operator: str
    function: Callable  # tensors -> list of tensors
    shapes: Callable  # (batch, length) -> the shapes of its arguments

    def inputs(self, device, batch=3, length=11, dtype=torch.float64):
        return [torch.randn(shape, dtype=dtype).to(device) for shape in self.shapes(batch, length)]

    def leaves(self, device, **sizes):
        return [tensor.requires_grad_() for tensor in self.inputs(device, **sizes)]


_MODES = ("periodization", "antireflect")


def _analysis(signal):
    return tree_leaves(ptwt_fast.wavedec2(signal, "db2", _MODES, level=2))


def _synthesis(approximation, *details):
    return [ptwt_fast.waverec2([approximation, details[:3], details[3:]], "db2", _MODES)]


def _band_shapes(batch, length):
    return [(batch, 2, 3, (length + 3) // 2)] * 4 + [(batch, 2, 5, length)] * 3


def _learnt_analysis(signal, low, high):
    return ptwt_fast.wavedec(signal, ptwt_fast.FilterBank(low, high, low, high), "smooth", 2)


def _learnt_synthesis(approximation, coarse, fine, low, high):
    bank = ptwt_fast.FilterBank(low, high, low, high)
    return [ptwt_fast.waverec([approximation, coarse, fine], bank)]


def _correlation(signal, low, high):
    step = Cascade((2,), (SMOOTH,), (4,), ((),), 1)
    return run(Correlate(step, signal.shape, chosen_backend(), (1, 2, 2, 4)), [signal], [low, high])


SUBJECTS = [
    Subject("wavedec2", "dwt_down", _analysis, lambda b, n: [(b, 2, 9, n)]),
    Subject("waverec2", "dwt_up", _synthesis, _band_shapes),
    Subject("learnt_wavedec", "dwt_down", _learnt_analysis, lambda b, n: [(b, 2, n), (2, 4), (4,)]),
    Subject(
        "learnt_waverec",
        "dwt_up",
        _learnt_synthesis,
        lambda b, n: [(b, 2, (n + 3) // 2)] * 2 + [(b, 2, n), (2, 4), (4,)],
    ),
    Subject(
        "correlate",
        "dwt_correlate",
        _correlation,
        lambda b, n: [(b, 2, n)] + [(b, 2, (n + 3) // 2)] * 2,
    ),
]

every_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


@contextlib.contextmanager
def plain_torch():
    """The reference with none of our operators around it: torch derives and batches it itself."""
    with ptwt_fast.backend("reference"), mock.patch.object(torch_private, "MISSING", ["anything"]):
        yield


def expected(function, inputs):
    """What ``function`` gives for copies of ``inputs`` on the CPU, in plain torch."""
    copies = [t.detach().cpu().clone().requires_grad_(t.requires_grad) for t in inputs]
    with plain_torch():
        return function(*copies)


def assert_conforms(function, inputs):
    assert_close(function(*inputs), expected(function, inputs))


def loss_of(function):
    """A scalar whose derivatives of every order depend on every result."""
    return lambda *inputs: sum((result / 16).sin().sum() for result in function(*inputs))


def with_gradients(function):
    """The results, and the gradients of the inputs that require one."""

    def results_and_gradients(*inputs):
        results = list(function(*inputs))
        loss = loss_of(lambda: results)()
        return results, torch.autograd.grad(loss, [t for t in inputs if t.requires_grad])

    return results_and_gradients
