import torch

from ptwt_fast._arguments.modes import PERIODIZATION
from ptwt_fast._cascade.cascade import Cascade, band_shapes
from ptwt_fast._cascade.gradients import UP, TapGradients
from ptwt_fast._runtime.dtypes import accumulation_dtype

from ..support.planning import DTYPES


def call(backend, turn):
    count, dtype = 1 + turn // 2 % 2 + (turn == 5) * 2, DTYPES[turn % 4]
    shape, start_level = (2, *[16] * count), 0 if turn % 2 else None
    axes = tuple(range(1, count + 1))
    cascade = Cascade(axes, (PERIODIZATION,) * count, (4,) * count, ((),) * count, 2, start_level)
    data = [torch.empty(each, dtype=dtype) for each in (shape, *band_shapes(shape, cascade))]
    taps = [torch.empty(1, 2, 4, dtype=accumulation_dtype(dtype))] * count
    TapGradients(cascade, ((1, 2, 4),) * count, UP, "native").native(backend, data, taps)
