"""The subjects of the conformance suite, and what its tests do with them."""

import contextlib
import itertools
from unittest import mock

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import torch_private

from .families import modules_named
from .oracle import assert_close

SUBJECTS = [
    subject._replace(family=family)
    for family, module in modules_named("subjects").items()
    for subject in module.SUBJECTS
]

every_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
# For a test that takes seconds: the subjects that are not basic wait for --thorough.
basic_subjects_first = pytest.mark.parametrize(
    "subject",
    [
        pytest.param(subject, id=subject.name, marks=() if subject.basic else pytest.mark.thorough)
        for subject in SUBJECTS
    ],
)


def subjects_in_turn(name, values):
    """The basic subjects take turns among the values. All other pairs wait for --thorough."""
    basic = [subject.name for subject in SUBJECTS if subject.basic]
    usual = set(zip(basic, itertools.cycle(values)))
    cases = [
        pytest.param(
            subject,
            value,
            id=f"{subject.name}-{value}",
            marks=() if (subject.name, value) in usual else pytest.mark.thorough,
        )
        for subject, value in itertools.product(SUBJECTS, values)
    ]
    return pytest.mark.parametrize(("subject", name), cases)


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


with_dynamic_wavelet_object = pytest.mark.xfail(
    torch.__version__ < "2.10", reason="its compiler cannot fix the floats of a compiled object"
)
