import torch

from ptwt_fast import _native
from ptwt_fast._arguments.modes import PERIODIZATION, SMOOTH
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.stationary.extension import ExtensionMap, Margins
from ptwt_fast._transforms.stationary.maps import SelectionMap
from ptwt_fast._transforms.stationary.selection import ALL, LOWEST, TRIMMED, Selection

from ..support import native_calls
from ..support.planning import DTYPES

# Shape, axes and filter length.
PROBLEMS = [
    ((64, 4096), (1,), 8),
    ((4, 256, 256), (1, 2), 4),
    ((4, 4096), (1,), _native.MAX_TAPS_BY_VALUE + 2),
]


# For each problem: a filter length, and a selection of two levels.
SELECTIONS = [
    (4, Selection(ALL)),
    (3, Selection(TRIMMED, (4, 4), ((1, 2),) * 7)),
    (3, Selection(LOWEST)),
]


def call(backend, turn):
    _plain(backend, turn)
    (shape, axes, _), (length, selection) = PROBLEMS[turn % 3], SELECTIONS[turn % 3]
    count, is_down = len(axes), turn % 2 == 0
    taps = ((0.5,) * 2 * length,) * count
    cascade = Cascade(axes, (PERIODIZATION,) * count, (length,) * count, taps, 2, start_level=0)
    for map_ in (
        SelectionMap(is_down, cascade, selection, shape, "native"),
        ExtensionMap(is_down, Margins(1, SMOOTH, 4, 4), shape, "native"),
    ):
        data = [torch.empty(each, dtype=DTYPES[turn % 4]) for each in map_.data_shapes()]
        map_.native(backend, data, [])(data, [])


def _plain(backend, turn):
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
