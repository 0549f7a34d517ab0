"""What the engine gives a new job: an operator, several results, constants and its own backward."""

import ctypes
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest
import torch

from ptwt_fast._ops import library
from ptwt_fast._ops.dispatch import run
from ptwt_fast._ops.job import Job
from ptwt_fast._runtime.plans import Buffer, PreparedCall

from ..support.oracle import assert_close

launches = []


class Plan:
    """Stands for a kernel. It works in float64 scratch, and gives results of two dtypes."""

    def __init__(self, size):
        self.size = size

    def launch(self, addresses):
        types = [ctypes.c_float, ctypes.c_float, ctypes.c_double, ctypes.c_double, ctypes.c_double]
        data, squares, cubes, weights, scratch = (
            np.ctypeslib.as_array((kind * self.size).from_address(address))
            for kind, address in zip(types, addresses, strict=True)
        )
        scratch[:] = data
        squares[:], cubes[:] = weights * scratch**2, scratch**3
        launches.append(self.size)


def weights_of(size):
    return torch.full((size,), 3.0, dtype=torch.float64)


def prepare(backend, request):
    (layout,), wide = request.layouts, torch.float64
    size = int(np.prod(layout.shape))
    results = [Buffer(*layout, request.dtype), Buffer(*layout, wide)]
    return PreparedCall(results, Plan(size), [Buffer(*layout, wide)], extras=[(weights_of, size)])


@dataclass(eq=False)
class Powers(Job):
    schema = "test_powers(Tensor signal, str backend) -> Tensor[]"

    choice: str

    @classmethod
    def from_arguments(cls, signal, choice):
        return cls(choice), [signal], []

    def to_arguments(self, data, extras):
        return data[0], self.choice

    def empty_results(self, data):
        return [data[0].new_empty(data[0].shape, dtype=t) for t in (torch.float32, torch.float64)]

    def batched(self, size):
        return self

    def compose(self, data, extras):
        return [3 * data[0] ** 2, data[0].double() ** 3]

    def native(self, backend, data, extras):
        return backend.prepare(prepare, (), data) if data[0].is_contiguous() else None


@pytest.fixture(scope="module", autouse=True)
def _operator():
    """The operator exists only while these tests run."""
    with (
        torch.library._scoped_library("ptwt_fast", "FRAGMENT") as fragment,
        mock.patch.object(library, "_library", fragment),
    ):
        library.register(Powers)
        yield


def powers(signal):
    return run(Powers("auto"), [signal])


def composed(signal):
    return Powers("auto").compose([signal], ())


def loss_of(function):
    return lambda signal: sum(result.sin().sum() for result in function(signal))


def with_backward(function):
    def step(signal):
        signal = signal.clone().requires_grad_()
        return torch.autograd.grad(loss_of(function)(signal), signal)

    return step


WAYS = {
    "eager": (lambda f: f, 1),
    "refused by the kernels": (lambda f: lambda x: f(x.T), 0),
    "backward": (with_backward, 1),
    "vmap": (torch.vmap, 1),
    "grad": (lambda f: torch.func.grad(loss_of(f)), 0),
    "jvp": (lambda f: lambda x: torch.func.jvp(f, (x,), (x,)), 0),
    "compiled": (lambda f: with_backward(torch.compile(f, fullgraph=True, backend="aot_eager")), 1),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_job_with_an_operator(way):
    wrap, count = WAYS[way]
    for signal in torch.rand(2, 4, 6):
        launches.clear()
        found = wrap(powers)(signal.clone())
        assert len(launches) == count
        torch.testing.assert_close(found, wrap(composed)(signal.clone()))


def test_a_job_may_have_its_own_backward(monkeypatch):
    monkeypatch.setattr(Powers, "gradients", lambda _, gradients, *rest: [7 * gradients[0]])
    signal = torch.rand(5, requires_grad=True)
    powers(signal)[0].sum().backward()
    assert_close(signal.grad, torch.full((5,), 7.0))
