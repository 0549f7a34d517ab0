import torch

from ptwt_fast._arguments.modes import SYMMETRIC
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._transforms.denoising.rules import KINDS

from ..support import native_calls
from ..support.planning import DTYPES


def call(backend, turn):
    taps = (0.5,) * 16
    cascade = Cascade((2,), (SYMMETRIC,), (8,), (taps,), 2)
    # Long rows, which are cut into segments. In odd turns, channels lie inside them.
    signal = torch.empty(4, 2**15, 8, dtype=DTYPES[turn % 4]).mT
    signal = signal if turn % 2 else signal.contiguous()
    native_calls.fused_shrink(backend, signal, cascade, taps, KINDS[turn % 3], (1.0, 1.0), ())
