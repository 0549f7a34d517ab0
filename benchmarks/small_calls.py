"""Calls so small that they wait for the host, beside two of torch's cheapest operators."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

import ptwt_fast

from .jobs import Job

SCALES = np.geomspace(2, 128, 64)


def _random(*shape: int) -> Callable[[str], list[Tensor]]:
    return lambda device: [torch.randn(shape, device=device)]


def _rows_in_ptwt(rows: Tensor) -> Tensor:
    import ptwt

    return ptwt.waverec(ptwt.wavedec(rows, "db2", mode="symmetric", level=3), "db2")


def _images_in_ptwt(images: Tensor) -> Tensor:
    import ptwt

    return ptwt.waverec2(ptwt.wavedec2(images, "db2", mode="symmetric", level=2), "db2")


JOBS = [
    Job("two-operators", "`x.neg().neg()`, 32x7x512", _random(32, 7, 512), lambda x: x.neg().neg()),
    Job(
        "step-small-1d",
        "`wavedec` and `waverec`, 32x7x512, db2, 3 levels",
        _random(32, 7, 512),
        lambda x: ptwt_fast.waverec(ptwt_fast.wavedec(x, "db2", level=3), "db2"),
        _rows_in_ptwt,
        is_linear=True,
    ),
    Job(
        "step-small-2d",
        "`wavedec2` and `waverec2`, 8x3x64x64, db2, 2 levels",
        _random(8, 3, 64, 64),
        lambda x: ptwt_fast.waverec2(ptwt_fast.wavedec2(x, "db2", level=2), "db2"),
        _images_in_ptwt,
        is_linear=True,
    ),
    Job(
        "cwt-small-call",
        '`cwt`, 32x1000, cmor1.5-1.0, 64 scales from 2 to 128, `output="abs"`',
        _random(32, 1000),
        lambda x: ptwt_fast.cwt(x, SCALES, "cmor1.5-1.0", output="abs")[0],
    ),
]
