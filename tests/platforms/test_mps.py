"""Apple's GPUs have no float64, so no operator that touches one of their tensors may meet it.

The meta device stands in for them. It takes the reference, as they do, and needs no hardware.
"""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast._runtime import dtypes, torch_private
from ptwt_fast.compat import ptwt, pytorch_wavelets

from ..support.conformance import every_subject, with_gradients
from ..support.every_function import CALLS

pytestmark = pytest.mark.filterwarnings("ignore:Level value", "ignore:ptwt_fast is using its slow")

CPU = torch.device("cpu")


class RefusesFloat64(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords = keywords or {}
        # Such an operator would hide what it does inside.
        assert operator.namespace != "ptwt_fast"
        if operator is torch.ops.aten._to_copy.default and keywords.get("device") == CPU:
            # A meta tensor has no values to copy.
            result = torch.ones_like(arguments[0], device=CPU, dtype=keywords.get("dtype"))
        else:
            result = operator(*arguments, **keywords)
        tensors = [t for t in tree_leaves([arguments, keywords, result]) if torch.is_tensor(t)]
        if any(tensor.is_meta for tensor in tensors):
            self.calls += 1
            wide = [t for t in tensors if t.dtype in (torch.float64, torch.complex128)]
            assert not wide, f"{operator} meets {wide[0].dtype}"
        return result


@pytest.fixture(params=["eager", "traced"])
def mode(request, monkeypatch):
    monkeypatch.setattr(dtypes, "_DEVICES_WITHOUT_FLOAT64", ("meta",))
    if request.param == "eager":
        # The package is to take these for ordinary calls, though a mode watches them.
        monkeypatch.setattr(torch_private, "_dispatch_mode_count", lambda: 0)
        monkeypatch.setattr(torch_private, "hold_their_values", lambda tensors: True)
    else:
        monkeypatch.setattr(torch_private, "MISSING", ["anything"])
    mode = RefusesFloat64()
    yield mode
    assert mode.calls


def on_device(*shape, **options):
    return torch.empty(shape, device="meta", **options)


def test_mps_is_such_a_device():
    assert dtypes.widest_dtype(torch.device("mps")) == torch.float32


def test_the_mode_notices(mode):
    with mode, pytest.raises(AssertionError, match=r"meets torch\.float64"):
        on_device(3).double()


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_every_function(mode, name, dtype):
    with mode:
        CALLS[name](lambda array: on_device(*array.shape, dtype=dtype))


@every_subject
def test_gradients(mode, subject):
    leaves = subject.leaves("meta", dtype=torch.float32)
    with mode:
        with_gradients(subject.function)(*leaves)


def learnable(data):
    wavelet = ptwt_fast.nn.LearnableWavelet("db2", device="meta")
    return ptwt_fast.dwt(data, wavelet())[0]


def host_scales():
    return torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)


OTHER_CALLS = {
    "learnable": learnable,
    "host_scales": lambda data: ptwt_fast.cwt(data, host_scales(), "morl", method="exact")[0],
    "host_scales_inverse": lambda data: ptwt_fast.icwt(
        data, host_scales(), "morl", method="exact", iterations=2
    ),
    "device_scales": lambda data: ptwt_fast.cwt(data, on_device(2), "cmor1.5-1.0")[0],
    "table": lambda data: ptwt_fast.cwt(data, [2, 3], "cgau2", precision=12)[0],
    "array_of_thresholds": lambda data: ptwt_fast.threshold(data, np.ones(16)),
    "ptwt_cwt": lambda data: ptwt.cwt(data, np.array([2.0, 3.0]), "db2")[0],
    "ptwt_wavedec2": lambda data: ptwt.wavedec2(data, "db2", level=1)[0],
    "pytorch_wavelets": lambda data: pytorch_wavelets.DWTForward().to("meta")(data)[0],
}


@pytest.mark.parametrize("name", OTHER_CALLS)
def test_other_arguments_and_layers(mode, name):
    data = on_device(2, 2, 16, 16, requires_grad=True)
    with mode:
        OTHER_CALLS[name](data).abs().sum().backward()
    assert data.grad.dtype == torch.float32
