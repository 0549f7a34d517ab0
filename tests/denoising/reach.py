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

    # Long rows, which are cut into segments. In odd turns, channels lie inside them.
    rows = torch.empty(4, 2**13, 4 if turn % 2 else 1, dtype=dtype)
    job = shrinkage(rng, cascade_for(rng, [1], 4, 2, SYMMETRIC), kind)
    job.native(backend, [rows], ())
    table = torch.empty(1, 1, 1, dtype=accumulation_dtype(dtype))
    Gradient(job, 1, "native").native(backend, [rows], [rows, table])

    # The other kernels take long to compile, so each has every other turn. The sample that is too
    # long for a block is shared among several.
    job = shrinkage(rng, job.cascade, KINDS[2 * (turn % 2)], "BayesShrink", estimates=True)
    if turn % 2:
        job.native(backend, [rows[..., :1]], ())
        images = torch.empty(2, 80, 80, dtype=dtype)
        loss(rng, cascade_for(rng, [1, 2], 4, 2, SYMMETRIC), PENALTIES[turn % 5]).native(
            backend, [images], ()
        )
    else:
        signal = torch.empty(
            1, 2**19 if turn == 2 else 2**10, dtype=torch.complex64 if turn == 4 else dtype
        )
        Gradient(job, 0, "native").native(backend, [signal], [signal])
