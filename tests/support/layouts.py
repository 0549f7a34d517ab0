"""The ways in which a tensor may lie in memory.

The memory around and between the values is NaN, so that a wrong address shows in the result.
"""

import torch


def _poisoned(tensor, shape):
    return tensor.new_full(shape, float("nan"))


def _transposed(tensor):
    order = list(reversed(range(tensor.ndim)))
    return tensor.permute(order).contiguous().permute(order)


def _channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if tensor.ndim > 1 else tensor


def _misaligned(tensor):
    return _poisoned(tensor, (tensor.numel() + 2,))[1:-1].view(tensor.shape).copy_(tensor)


def _offset(tensor):
    frame = _poisoned(tensor, [size + 3 for size in tensor.shape])
    return frame[(slice(2, -1),) * tensor.ndim].copy_(tensor)


def _strided(tensor):
    return _poisoned(tensor, (*tensor.shape, 3))[..., 1].copy_(tensor)


LAYOUTS = {
    "contiguous": torch.Tensor.contiguous,
    "transposed": _transposed,
    "channels_last": _channels_last,
    "misaligned": _misaligned,
    "offset": _offset,
    "strided": _strided,
    # These two repeat some values in place of the others.
    "expanded_first": lambda tensor: tensor[:1].clone().expand(tensor.shape),
    "expanded_last": lambda tensor: tensor[..., :1].clone().expand(tensor.shape),
}
