import torch

from ptwt_fast._arguments.modes import SYMMETRIC
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.packets.reference import Packets

from ..support import native_calls
from ..support.planning import DTYPES

# Shape, axes, filter length and levels.
PROBLEMS = [
    ((4096, 2048), (1,), 8, 4),
    ((16, 256, 256), (1, 2), 2, 4),
    ((16, 8, 64, 64), (1, 2, 3), 2, 2),
]


def call(backend, turn):
    for index, (shape, axes, length, levels) in enumerate(PROBLEMS, turn):
        data, count = torch.empty(shape, dtype=DTYPES[index % 4]), len(axes)
        taps = () if index // 3 % 2 else (0.5,) * 2 * length
        cascade = Cascade(axes, (SYMMETRIC,) * count, (length,) * count, (taps,) * count, levels)
        tensor = torch.empty(1, 2, length, dtype=accumulation_dtype(data.dtype))
        arguments = (shape, Packets(cascade, 1, "natural"), [] if taps else [tensor] * count)
        bands = native_calls.packets(backend, data, *arguments, is_down=True)
        native_calls.packets(backend, bands, *arguments, is_down=False)
