"""Convolutions as sparse matrices. No transform here needs them; they are part of ptwt's API."""

from collections.abc import Sequence
from typing import get_args

import torch
from torch import Tensor

from .constants import PaddingMode


def sparse_kron(sparse_tensor_a: Tensor, sparse_tensor_b: Tensor) -> Tensor:
    """The Kronecker product of two sparse matrices."""
    a, b = sparse_tensor_a.coalesce(), sparse_tensor_b.coalesce()
    if a.device != b.device:
        raise ValueError(f"the matrices must be on one device, got {a.device} and {b.device}")
    rows, columns = [
        (a.indices()[i, :, None] * b.shape[i] + b.indices()[i]).flatten() for i in range(2)
    ]
    values = (a.values()[:, None] * b.values()).flatten()
    return _sparse(rows, columns, values, (a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]))


def cat_sparse_identity_matrix(sparse_matrix: Tensor, new_length: int) -> Tensor:
    """A square matrix, continued with ones along its diagonal to ``new_length`` rows."""
    shape = tuple(sparse_matrix.shape)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] > new_length:
        raise ValueError(
            f"sparse_matrix must be square with at most {new_length} rows, got shape {shape}"
        )
    matrix = sparse_matrix.coalesce()
    added = torch.arange(shape[0], new_length, device=matrix.device)
    rows, columns = torch.cat([matrix.indices(), added.expand(2, -1)], 1)
    values = torch.cat([matrix.values(), matrix.values().new_ones(len(added))])
    return _sparse(rows, columns, values, (new_length, new_length))


def sparse_diag(diagonal: Tensor, col_offset: int, rows: int, cols: int) -> Tensor:
    """Value i in row i, ``col_offset`` columns to the right; if that is negative, in column i."""
    steps = torch.arange(len(diagonal), device=diagonal.device)
    row, column = steps + max(-col_offset, 0), steps + max(col_offset, 0)
    fits = (row < rows) & (column < cols)
    return _sparse(row[fits], column[fits], diagonal[fits], (rows, cols))


def sparse_replace_row(matrix: Tensor, row_index: int, row: Tensor) -> Tensor:
    """A copy of ``matrix`` in which a row is replaced."""
    if row.shape[-1] != matrix.shape[-1]:
        raise ValueError(f"row must have {matrix.shape[-1]} columns, got shape {tuple(row.shape)}")
    matrix, row = matrix.coalesce(), row.coalesce()
    index = range(len(matrix))[row_index]
    kept = matrix.indices()[0] != index
    rows = torch.cat([matrix.indices()[0, kept], torch.full_like(row.indices()[-1], index)])
    columns = torch.cat([matrix.indices()[1, kept], row.indices()[-1]])
    return _sparse(rows, columns, torch.cat([matrix.values()[kept], row.values()]), matrix.shape)


def construct_conv_matrix(
    filter: Tensor, input_rows: int, *, mode: PaddingMode = "valid"
) -> Tensor:
    """The matrix that convolves ``input_rows`` samples with ``filter``."""
    return _convolution(filter[:, None], (input_rows, 1), (None, None), mode)


def construct_conv2d_matrix(
    filter: Tensor,
    input_rows: int,
    input_columns: int,
    *,
    mode: PaddingMode = "valid",
    fully_sparse: bool = True,
) -> Tensor:
    """The same for images, flattened column by column. ``fully_sparse`` changes nothing."""
    return _convolution(filter, (input_rows, input_columns), (None, None), mode)


def construct_strided_conv_matrix(
    filter: Tensor, input_rows: int, stride: int = 2, *, mode: PaddingMode = "valid"
) -> Tensor:
    """Every ``stride``-th row of ``construct_conv_matrix``; for "sameshift", from the second."""
    return _convolution(filter[:, None], (input_rows, 1), (stride, None), mode)


def construct_strided_conv2d_matrix(
    filter: Tensor,
    input_rows: int,
    input_columns: int,
    stride: int = 2,
    *,
    mode: PaddingMode = "full",
) -> Tensor:
    """``construct_conv2d_matrix`` with a stride along both axes."""
    return _convolution(filter, (input_rows, input_columns), (stride, stride), mode)


def batch_mm(matrix: Tensor, matrix_batch: Tensor) -> Tensor:
    """A sparse or dense (m, n) matrix times each of a (b, n, k) batch."""
    if matrix.ndim != 2 or matrix_batch.ndim != 3 or matrix.shape[1] != matrix_batch.shape[1]:
        raise ValueError(
            "matrix and matrix_batch must have the shapes (m, n) and (b, n, k), "
            f"got {tuple(matrix.shape)} and {tuple(matrix_batch.shape)}"
        )
    product = matrix @ matrix_batch.transpose(0, 1).flatten(1)
    return torch.unflatten(product, 1, matrix_batch.shape[::2]).transpose(0, 1)


def _sparse(rows: Tensor, columns: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    indices = torch.stack([rows, columns])
    return torch.sparse_coo_tensor(indices, values, tuple(shape), check_invariants=True).coalesce()


def _convolution(
    taps: Tensor, sizes: tuple[int, int], strides: tuple[int | None, int | None], mode: str
) -> Tensor:
    if mode not in get_args(PaddingMode):
        raise ValueError(f"mode must be one of {get_args(PaddingMode)}, got {mode!r}")
    (down, height), (across, width) = [
        _terms(count, size, stride, mode, taps.device)
        for count, size, stride in zip(taps.shape, sizes, strides, strict=True)
    ]
    down, across = down[:, None, :], across[:, :, None]
    rows, columns = across[0] * height + down[0], across[1] * sizes[0] + down[1]
    values = taps[down[2], across[2]].flatten()
    return _sparse(rows.flatten(), columns.flatten(), values, (height * width, sizes[0] * sizes[1]))


def _terms(
    count: int, size: int, stride: int | None, mode: str, device: torch.device
) -> tuple[Tensor, int]:
    """Along one axis: the result, sample and tap of every product, and how many results."""
    full = range(size + count - 1)
    kept = {"full": full, "valid": full[count - 1 : size]}.get(
        mode, full[(count - 1) // 2 :][:size]
    )
    if stride is not None:
        kept = kept[int(mode == "sameshift") :: stride]
    result, tap = torch.cartesian_prod(
        *[torch.arange(n, device=device) for n in (len(kept), count)]
    ).T
    sample = kept.start + kept.step * result - tap
    return torch.stack([result, sample, tap])[:, (sample >= 0) & (sample < size)], len(kept)
