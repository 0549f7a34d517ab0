import torch

from ptwt_fast._arguments.modes import SYMMETRIC
from ptwt_fast._cascade.cascade import Cascade

from ..support.planning import DTYPES
from .definitions import ALL
from .problems import fused_gradient, fused_table, recipe_of


def call(backend, turn):
    cascade = Cascade((2,), (SYMMETRIC,), (8,), ((0.5,) * 16,), 2)
    # Long rows, which are cut into segments. In odd turns, channels lie inside them.
    signal = torch.empty(4, 2**15, 8, dtype=DTYPES[turn % 4]).mT
    signal = signal if turn % 2 else signal.contiguous()
    fused_table(backend, recipe_of(cascade, names=ALL[: 1 if turn % 3 else None]), signal)

    # Teams. Whole rows are too long for shared memory.
    recipe = recipe_of(cascade, "modwt" if turn % 2 else "packet")
    rows = signal if turn % 3 == 0 else signal[..., :500]
    if turn in (1, 4):
        fused_gradient(backend, recipe, rows, torch.empty(recipe.table_shape(rows.shape)))
    else:
        fused_table(backend, recipe, rows)
