import torch

from ptwt_fast._cascade.placement import CONCATENATE, Join
from ptwt_fast._transforms.decimated.joining import JoinPieces


def call(backend, turn):
    pieces = [torch.empty(4, 6), torch.empty(4, 3)]
    join = JoinPieces(Join(CONCATENATE, 1, (0, 1)), ((4, 6), (4, 3)), "native")
    join.native(backend, pieces, ())
