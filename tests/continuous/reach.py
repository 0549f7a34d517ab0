import torch

from ptwt_fast._transforms.continuous import gap_kernel
from ptwt_fast._transforms.continuous.bank import Bank
from ptwt_fast._transforms.continuous.plan import Group

from ..support.planning import DTYPES


def call(backend, turn):
    target = DTYPES[turn % 4]
    signal = torch.empty(1, 2, 50, dtype=torch.promote_types(target, torch.float32))
    groups = (Group(0, Bank(None, "conv", 8, 1, (1.0,)), (9,), None),)
    gap_kernel.mark(backend, signal, torch.empty(1, 2, 50, dtype=target), groups, is_up=False)
