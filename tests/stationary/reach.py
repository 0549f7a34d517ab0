import torch

from ptwt_fast import _native
from ptwt_fast._arguments.modes import PERIODIZATION
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._runtime.dtypes import accumulation_dtype

from ..support import native_calls
from ..support.planning import DTYPES

# Shape, axes and filter length.
PROBLEMS = [
    ((64, 4096), (1,), 8),
    ((4, 256, 256), (1, 2), 4),
    ((4, 4096), (1,), _native.MAX_TAPS_BY_VALUE + 2),
]


def call(backend, turn):
    shape, axes, length = PROBLEMS[turn % 3]
    count = len(axes)
    taps = ((0.5,) * 2 * length,) * count
    cascade = Cascade(axes, (PERIODIZATION,) * count, (length,) * count, taps, 1, start_level=0)
    signal = torch.empty(shape, dtype=DTYPES[turn % 4])
    tensors = []
    if turn // 3:
        cascade = cascade._replace(taps=((),) * count)
        tensors = [torch.empty(1, 2, length, dtype=accumulation_dtype(signal.dtype))] * count
    bands = native_calls.down(backend, signal, cascade, tensors)
    native_calls.up(backend, bands, shape, cascade, tensors)
    if count == 1 and tensors:
        native_calls.correlate(backend, signal, bands, cascade, tensors[0].shape)
