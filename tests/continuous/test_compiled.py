"""What Inductor makes of the complex coefficients around our operators."""

import pytest
import torch
from torch._inductor.utils import run_and_get_code

import ptwt_fast

from ..support.oracle import assert_close


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_edited_coefficients_are_transformed_without_a_copy(device):
    """Inductor gives these coefficients other strides, and could not copy them back on a GPU."""

    def scalogram(signal):
        return ptwt_fast.cwt(signal, [2.0, 4.0, 8.0], "cgau2")[0].movedim(0, -2)

    def edited(signal, weights):
        values = scalogram(signal)
        is_gap = ~values.isfinite()
        return scalogram(weights.masked_fill(is_gap, 0) * (2 * values.masked_fill(is_gap, 0)))

    signal = torch.randn(2, 200, dtype=torch.float64).to(device)
    weights = torch.randn(2, 3, 200, dtype=torch.float64).to(device)
    found, code = run_and_get_code(torch.compile(edited, fullgraph=True), signal, weights)
    assert_close(found, edited(signal, weights))
    assert "complex<" not in "".join(code)
