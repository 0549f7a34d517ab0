import torch

from ptwt_fast import _native
from ptwt_fast._arguments.modes import PERIODIC, SYMMETRIC
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._runtime.dtypes import accumulation_dtype

from ..support import native_calls
from ..support.planning import DTYPES

# Shape, axes, filter length and levels.
PROBLEMS = [
    ((4096, 1024), (1,), 8, 4),
    ((65536, 32), (1,), 8, 2),
    ((16, 4096, 32), (1,), 4, 2),
    ((4, 4096), (1,), _native.MAX_TAPS_BY_VALUE + 2, 1),
    ((64, 64, 64), (1, 2), 2, 1),
    ((4096, 14, 14), (1, 2), 4, 2),
    ((16, 512, 512), (1, 2), 8, 2),
    ((2, 128, 128, 128), (1, 2, 3), 4, 1),
    ((16, 512, 129), (1,), 10, 1),
]


def call(backend, turn):
    for index, (shape, axes, length, levels) in enumerate(PROBLEMS, turn):
        dtype, in_memory = DTYPES[index % 4], index // 3 % 2
        count, mode = len(axes), PERIODIC if turn % 2 else SYMMETRIC
        taps = () if in_memory else (0.5,) * 2 * length
        cascade = Cascade(axes, (mode,) * count, (length,) * count, (taps,) * count, levels)
        taps_shape = (*[1] * (len(shape) - count), 2, length)
        tensors = [torch.empty(taps_shape, dtype=accumulation_dtype(dtype))] * count * in_memory

        signal = torch.empty(shape, dtype=dtype)
        bands = native_calls.down(backend, signal, cascade, tensors)
        native_calls.up(backend, bands, shape, cascade, tensors)
        if count == levels == 1:
            native_calls.correlate(backend, signal, bands, cascade._replace(taps=((),)), taps_shape)
