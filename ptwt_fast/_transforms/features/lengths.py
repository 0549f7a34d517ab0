"""The lengths of the signals of a padded batch.

The host checks those that it can read without waiting. Any other that is wrong gives a void row.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments import arrays, cupy_arrays
from ..._arguments.arrays import Array
from ..._runtime.torch_private import is_plain
from ..._runtime.transfer import to_device
from .recipe import Windows, rows_shape


class Lengths(NamedTuple):
    values: Tensor  # int64 on the data's device, with an axis for each of the batch
    known: NDArray[np.integer] | None  # the same, if the host can read them
    width: int  # of the padded batch
    are_of_a_list: bool = False

    def shortest(self) -> int | None:
        return None if self.known is None or self.known.size == 0 else int(self.known.min())

    def check(self, least: int, reason: str) -> None:
        if self.known is None:
            return
        wrong = np.argwhere((self.known < least) | (self.known > self.width))
        if len(wrong) == 0:
            return
        place, bound = tuple(wrong[0].tolist()), f"{least}, {reason}," if reason else least
        if self.are_of_a_list:
            raise ValueError(
                f"each series in data must have a length of at least {bound} but data[{place[0]}] "
                f"has {self.known[place]}"
            )
        others = f", and {len(wrong) - 1} more are wrong" if len(wrong) > 1 else ""
        raise ValueError(
            f"lengths must be between {bound} and the length of the data, {self.width}; "
            f"lengths{list(place) or ''} is {self.known[place]}{others}"
        )


def checked_lengths(lengths: Array | None, signal: Tensor) -> Lengths | None:
    """For a signal whose last axis is the transformed one. ``check`` looks at their values."""
    if lengths is None:
        return None
    known = None
    if isinstance(lengths, Tensor) or torch.compiler.is_compiling():
        values = lengths if isinstance(lengths, Tensor) else torch.as_tensor(lengths)
        if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
            raise TypeError(f"lengths must be integers, got {values.dtype}")
        if values.is_cpu and is_plain(values):
            known = values.numpy()
    else:
        array = arrays.as_array("lengths", lengths)
        if array.dtype.kind not in "iu" and array.size:
            raise TypeError(f"lengths must be integers, got {array.dtype}")
        if cupy_arrays.is_cupy(array):
            values = cupy_arrays.to_tensor(array)
        else:
            known, values = array, torch.from_numpy(array.astype(np.int64, order="C"))

    batch = tuple(signal.shape[:-1])
    if values.ndim == 0:
        values = values.reshape([1] * len(batch))
    if values.ndim != len(batch) or any(
        [size != 1 and size != full for size, full in zip(values.shape, batch, strict=True)]
    ):
        hint = " For one length of all channels, pass lengths[:, None]." * (
            values.ndim < len(batch)
        )
        raise ValueError(
            f"lengths must have the shape of the other axes of the data, {batch}, or ones in it; "
            f"got {tuple(values.shape)}.{hint}"
        )
    return Lengths(to_device(values, signal.device, torch.int64), known, signal.shape[-1])


def of_windows(lengths: Tensor, width: int, windows: Windows) -> Tensor:
    """The length of each window. It is 0, and so void, for one that its signal does not fill."""
    count = rows_shape((width,), windows)[0]
    ends = windows.length + windows.hop * torch.arange(count, device=lengths.device)
    lengths = lengths.unsqueeze(-1)
    return ((ends <= lengths) & (lengths <= width)) * windows.length
