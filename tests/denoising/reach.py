import random

import torch

from ptwt_fast._arguments.modes import SYMMETRIC
from ptwt_fast._cascade.chains.job import Gradient
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.denoising.rules import KINDS
from ptwt_fast._transforms.loss.penalties import PENALTIES

from ..support.planning import DTYPES
from .checks import cascade_for, loss, shrinkage


def call(backend, turn):
    rng, dtype, kind = random.Random(turn), DTYPES[turn % 4], KINDS[turn % 3]

    cascade = cascade_for(rng, [1], 4, 2, SYMMETRIC)
    denoise = shrinkage(rng, cascade, KINDS[2 * (turn % 2)], "BayesShrink", estimates=True)

    # The kernels take long to compile, so each has every other turn.
    if turn % 2 == 0:
        # The long instance is shared among several blocks.
        shape = (1, 2**19 if turn == 2 else 2**10)
        signal = torch.empty(shape, dtype=torch.complex64 if turn == 4 else dtype)
        Gradient(denoise, 0, "native").native(backend, [signal], [signal])
        return

    # These rows are cut into segments, and channels lie inside them.
    rows = torch.empty(4, 2**13, 4, dtype=dtype)
    job, table = (
        shrinkage(rng, cascade, kind),
        torch.empty(1, 1, 1, dtype=accumulation_dtype(dtype)),
    )
    job.native(backend, [rows], ())
    Gradient(job, 1, "native").native(backend, [rows], [rows, table])
    denoise.native(backend, [rows[:, :1000, :1]], ())
    of_images = loss(rng, cascade_for(rng, [1, 2], 4, 2, SYMMETRIC), PENALTIES[turn % 5])
    of_images.native(backend, [torch.empty(2, 80, 80, dtype=dtype)], ())
