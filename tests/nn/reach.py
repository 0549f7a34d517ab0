import torch

from ptwt_fast.nn import _lattice


def call(backend, turn):
    angles = torch.empty(2, 3, dtype=[torch.float32, torch.float64][turn % 2])
    gradients = [torch.empty(2, 8, dtype=torch.float64)] * 4 if turn // 2 % 2 else []
    _lattice.Lattice("native").native(backend, [angles, *gradients], ())
