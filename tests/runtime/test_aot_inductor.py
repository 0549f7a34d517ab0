"""AOTInductor calls the operators from C++, with arguments that it has stored."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import assert_close, filter_bank


class EveryFamily(torch.nn.Module):
    """Fixed filters leave the lists of tensors empty, and tensors leave those of numbers empty."""

    def forward(self, x, filters, scales):
        bands = ptwt_fast.wavedec(x, "db2", level=2)
        stationary = ptwt_fast.swt(x, "db2", 2)
        packets = ptwt_fast.wpdec(x, "db2", level=2)
        results = [
            bands,
            ptwt_fast.waverec(bands, "db2"),
            ptwt_fast.dwt(x, ptwt_fast.FilterBank(*filters)),
            stationary,
            ptwt_fast.iswt(stationary, "db2"),
            packets,
            ptwt_fast.wprec(packets, "db2", shape=x.shape[-1:]),
            ptwt_fast.cwt(x, [2.0, 3.0], "morl")[0],
            ptwt_fast.cwt(x, scales, "morl")[0],
        ]
        return tree_leaves(results)


@pytest.mark.slow
def test_a_package_calls_the_operators(device, fresh_compiler, tmp_path):
    filters = [taps.to(device) for taps in filter_bank("db3", dtype=torch.float32)]
    inputs = torch.randn(3, 32, device=device), filters, torch.tensor([2.0, 5.0], device=device)
    program = torch.export.export(EveryFamily(), inputs)
    path = str(tmp_path / "model.pt2")
    torch._inductor.aoti_compile_and_package(program, package_path=path)
    assert_close(torch._inductor.aoti_load_package(path)(*inputs), EveryFamily()(*inputs))
