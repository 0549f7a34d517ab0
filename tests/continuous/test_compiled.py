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


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.usefixtures("fresh_compiler")
def test_scales_in_a_tensor_compile_with_several_batch_axes(device):
    """This takes torch's FFT, on coefficients whose scales lie outermost in memory."""

    def round_trip(signal, scales):
        coefficients = ptwt_fast.cwt(signal, scales, "morl", method="exact")[0]
        return ptwt_fast.icwt(coefficients, scales, "morl", method="exact", iterations=1)

    signal = torch.randn(3, 5, 24, dtype=torch.float64).to(device)
    scales = torch.tensor([3.0, 4.0], dtype=torch.float64, device=device, requires_grad=True)
    found = torch.compile(round_trip, fullgraph=True)(signal, scales)
    assert_close(found, round_trip(signal, scales))
