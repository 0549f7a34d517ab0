"""The boundary wavelets as sparse matrices, for those who ask to see them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arguments.integers import integer
from .._tables import from_text
from . import _boundary_filters as filters
from . import sparse_math
from ._boundary import Boundary, axis_signs, level_signs


def of_levels(
    boundary: Boundary, sizes: Sequence[Sequence[int]], dtype: torch.dtype, device: Any
) -> Tensor:
    """The analysis of levels of these sizes along one axis or two, finest first."""
    # The signs follow the dtype that the transform computes in.
    like = torch.empty(0, dtype=torch.promote_types(dtype, torch.float32), device="cpu")
    matrix, *coarser = [_of_level(boundary, level, like) for level in sizes]
    for level in coarser:
        matrix = torch.sparse.mm(sparse_math.cat_sparse_identity_matrix(level, len(matrix)), matrix)
    return matrix.to(device, dtype).coalesce()


def _of_level(boundary: Boundary, sizes: Sequence[int], like: Tensor) -> Tensor:
    for size in sizes:
        if integer("each size", size) % 2 or size < 2:
            raise ValueError(f"each size must be even and positive, got {size}")
    bands = [_of_axis(boundary, size, like.dtype) for size in sizes]
    if len(sizes) == 1:
        return torch.cat(bands[0])

    # Images and bands are flattened column by column, and the bands are cA, cH, cV and cD.
    products = [sparse_math.sparse_kron(across, down) for across in bands[1] for down in bands[0]]
    matrix = torch.cat(products).coalesce()
    signs = level_signs(boundary, sizes, like)
    if signs is None:
        return matrix
    rows, pixels = matrix.indices()
    factors = signs[[0, 2, 1, 3]].mT.flatten().real[rows]
    return sparse_math._sparse(rows, pixels, matrix.values() * factors, matrix.shape)


def _of_axis(boundary: Boundary, length: int, dtype: torch.dtype) -> list[Tensor]:
    """The rows of the two bands."""
    filter_length, half = boundary.filter_length, length // 2
    count = filters.edge_count(filter_length)
    inner_rows = np.arange(count, half - count).repeat(filter_length)
    taps = np.arange(len(inner_rows)) % filter_length
    inner_samples = 2 * inner_rows + 1 - filter_length // 2 + taps

    # A short matrix has the edge rows of a long one, with less room between its ends.
    short = min(length, 2 * filters.edge_width(filter_length) + 2)
    edges = filters.dense(boundary.bank, short, axis_signs(boundary, length, dtype))
    edges = edges[:, filters.edge_rows(filter_length, short)].reshape(2, -1)
    edge_rows = filters.edge_rows(filter_length, length)
    edge_samples = np.tile(np.r_[: short // 2, length - short // 2 : length], len(edge_rows))

    rows = torch.from_numpy(np.r_[inner_rows, edge_rows.repeat(short)])
    samples = torch.from_numpy(np.r_[inner_samples, edge_samples])
    values = np.c_[np.array(from_text(boundary.bank))[:, taps], edges]
    return [
        sparse_math._sparse(rows, samples, band, (half, length))
        for band in torch.from_numpy(values)
    ]
