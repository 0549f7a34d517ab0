import torch

from ptwt_fast._transforms.timefreq.squeeze import Squeeze


def call(backend, turn):
    rows = (30, 1000)[turn // 2 % 2]
    values = torch.empty(2, rows, 50, dtype=(torch.complex64, torch.complex128)[turn % 2])
    extras = values, values, torch.empty(2, rows, 2, dtype=values.real.dtype)
    squeeze = Squeeze(tuple(values.shape), "native")
    for map_ in squeeze, squeeze.data_gradient([values], extras)[0]:
        map_.native(backend, [values], extras)([values], extras)
