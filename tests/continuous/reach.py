import torch

from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.continuous import native
from ptwt_fast._transforms.continuous.arguments import describe_bank
from ptwt_fast._transforms.continuous.sampled import sampled_taps

from ..support.planning import DTYPES
from .direct import RandomFilters

ENDINGS = ["coef", "abs", "power", "abs_gradient", "power_gradient", "inner_product"]


def call(backend, turn):
    """Each turn has one map with short windows and the other with long ones."""
    dtype, is_complex = DTYPES[turn % 4], turn % 3 == 0
    for is_down in True, False:
        is_long = is_down == (turn % 2 == 0)
        # The shortest row is less than a quarter of its window.
        short_length = 50 if turn == 3 else 3000
        spans, length = ((9000,), 30000) if is_long else ((40 << turn,) * 24, short_length)
        ending = ENDINGS[turn] if is_down else "coef"
        down = native.Filtering(True, length, dtype, len(spans), is_complex)
        coefficients = torch.empty(len(spans), length, dtype=down.result_dtype)
        data = torch.empty(length, dtype=dtype) if is_down else coefficients
        gradient = [coefficients] if ending in ENDINGS[3:] else []
        own = down._replace(is_down=is_down, ending=ending)
        native.of_known_filters(backend, own, RandomFilters(spans, is_complex), data, gradient)
    # Filters that only the device knows may be as long as the signal, and those are cut.
    unknown = native.Filtering(turn % 2 == 0, 3000, dtype, 1, is_complex)
    data = torch.empty(3000, dtype=dtype) if unknown.is_down else coefficients[:1, :1]
    taps = torch.empty(1, 1, dtype=accumulation_dtype(dtype))
    compute = native.of_filters_on_gpu(backend, unknown, taps, torch.ones(1).long(), 1)
    compute([data.expand(*data.shape[:-1], 3000)], [])
    native.of_filters_on_gpu(backend, unknown._replace(length=30000), taps, torch.ones(1).long(), 1)

    bank = describe_bank((), "morl", "exact", None, 1)
    sampled_taps(backend, bank, torch.ones(2), 10, False, accumulation_dtype(dtype))
