"""Finds samples so large that their rounding errors in an FFT would drown the rest of their row.

Fill values such as 1e20 are the usual kind. A direct sum keeps them under their filters.
"""

from typing import Final

import torch
from torch import Tensor

# No filter of a useful scale is much shorter, so a shorter quiet stretch has no results of its own.
_STRETCH: Final = 16
# Recordings of 16 and 32 bits stay within these ratios, and never pay for a second transform.
_RATIOS: Final = {torch.float32: 2.0**16, torch.float64: 2.0**32}


def find(signal: Tensor) -> tuple[Tensor, Tensor]:
    """For (rows, length) without gaps: the rows that have outliers, and a mask of those in each.

    The host must wait for the answer, which only on the CPU is free.
    """
    sizes = signal.abs()
    limits = sizes.amax(-1, keepdim=True) / _RATIOS[sizes.dtype]
    width = min(_STRETCH, signal.shape[-1])
    stretches = sizes.unfold(-1, width, width).amax(-1)
    # Zeros are mostly padding, and have no digits to lose.
    (rows,) = ((stretches > 0) & (stretches < limits)).any(-1).nonzero(as_tuple=True)
    return rows, sizes[rows] >= limits[rows]
