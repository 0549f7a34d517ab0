"""An operator whose extras the host reads must stay out of CUDA graphs."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from ptwt_fast._ops.dispatch import run
from ptwt_fast._transforms.continuous.bank import Bank
from ptwt_fast._transforms.continuous.maps import CwtDown
from ptwt_fast._transforms.continuous.mother import Mother

BANK = Bank(Mother("gaus", (1.0,), -5.0, 5.0), "conv", 8, 1, ())
DOWN = CwtDown(BANK, (2, 16), torch.float64, 3, "auto")


@pytest.mark.parametrize(
    ("of_data", "of_scales", "is_unsafe"),
    [("cpu", "cpu", False), ("meta", "meta", False), ("meta", "cpu", True)],
)
def test_only_scales_on_the_host_leave_the_graph(of_data, of_scales, is_unsafe):
    def step(signal, scales):
        (coefficients,) = run(DOWN, [signal.requires_grad_()], [scales])
        return torch.autograd.grad(coefficients, signal, coefficients)

    signal = torch.ones(2, 16, dtype=torch.float64, device=of_data)
    graph = make_fx(step)(signal, torch.full((1, 3), 2.0, dtype=torch.float64, device=of_scales))
    ours = [node.target for node in graph.graph.nodes if "ptwt_fast" in str(node.target)]
    assert [torch.Tag.cudagraph_unsafe in each.tags for each in ours] == [is_unsafe] * 2


def test_the_overload_is_the_same_function():
    arguments = DOWN.to_arguments([torch.randn(2, 16).double()], [1 + torch.rand(1, 3).double()])
    operator = torch.ops.ptwt_fast.cwt_down
    assert torch.equal(operator.host(*arguments), operator.default(*arguments))
