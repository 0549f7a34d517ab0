import torch

from ptwt_fast.compat.pytorch_wavelets._buffers import TapTensors

from ..support.planning import DTYPES


def call(backend, turn):
    filters = [torch.empty(4, dtype=DTYPES[turn % 4])] * 2
    dtype = torch.float64 if turn % 2 else torch.float32
    TapTensors("the filters", "", dtype, 2, False, "native").native(backend, filters, ())
