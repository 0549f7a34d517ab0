"""A kernel's fault would end all use of CUDA in the process, so bad calls must never reach one."""

import types

import pytest
import torch

import ptwt_fast

from ..support.oracle import assert_like_pywavelets


def misaligned(data):
    """Floats at an odd address, which torch itself never makes but accepts from other libraries."""
    interface = {"data": (data.data_ptr() + 1, False), "shape": (32,), "typestr": "<f4"}
    foreign = types.SimpleNamespace(__cuda_array_interface__={**interface, "version": 2})
    return torch.as_tensor(foreign, device=data.device)


BAD_CALLS = {
    "wavelet": lambda x: ptwt_fast.wavedec(x, "db0"),
    "mode": lambda x: ptwt_fast.wavedec(x, "db2", "mirror"),
    "axis": lambda x: ptwt_fast.wavedec(x, "db2", axis=2),
    "repeated axis": lambda x: ptwt_fast.wavedec2(x, "db2", axes=(1, 1)),
    "empty axis": lambda x: ptwt_fast.dwt(x[:, :0], "db2"),
    "one sample": lambda x: ptwt_fast.dwt(x[:, :1], "db2", "reflect"),
    "negative level": lambda x: ptwt_fast.wavedec(x, "db2", level=-1),
    "level": lambda x: ptwt_fast.wavedec(x, "db2", level=65),
    "band length": lambda x: ptwt_fast.idwt(x, x[:, :20], "db2"),
    "band batch": lambda x: ptwt_fast.waverec([x, x[:3]], "db2"),
    "short bands": lambda x: ptwt_fast.idwt(x[:, :2], x[:, :2], "db8"),
    "band device": lambda x: ptwt_fast.idwt(x, x.cpu(), "db2"),
    "length": lambda x: ptwt_fast.waverec([x, x], "db2", length=10**6),
    "address": lambda x: ptwt_fast.dwt(misaligned(x), "db2"),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_bad_call_leaves_the_context_usable(cuda, name):
    data = torch.randn(40, 64, device=cuda)
    with pytest.raises(ValueError):  # noqa: PT011 (test_bad_input.py has the messages)
        BAD_CALLS[name](data)
    torch.cuda.synchronize()
    assert_like_pywavelets("wavedec2", data, "db2", level=2)
