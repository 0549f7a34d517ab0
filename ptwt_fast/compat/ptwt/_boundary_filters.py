"""The matrix of one level of boundary wavelets, of which only the corners need to be stored.

Take the matrix of the periodized transform of an even number of samples, low-pass rows first, and
cut off the taps that would wrap around. That damages the first and last F // 4 rows of each band,
the *edge rows*. For an orthogonal wavelet they stay orthogonal to all other rows, so Gram-Schmidt
among them alone makes the matrix orthogonal (Jensen and la Cour-Harbo, "Ripples in Mathematics",
chapter 10). The method "qr" gives the same rows, some of them negated.

``bank`` is the text of the two analysis filters, reversed.
"""

import functools
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Final, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from ..._arguments.warn import warn
from .._tables import from_text

Matrix: TypeAlias = NDArray[np.float64]
_Result = TypeVar("_Result")

# The most entries that a QR decomposition may have, which bounds its memory.
MAX_QR_ENTRIES: Final = 2**26
_MAX_QR_LENGTH: Final = 2**16
_THREAD_COUNT_LOCK: Final = threading.Lock()


def edge_count(filter_length: int) -> int:
    """The number of edge rows of one band at one end."""
    return filter_length // 4


def edge_width(filter_length: int) -> int:
    """The number of samples that the edge rows of one end read."""
    return 2 * edge_count(filter_length) + filter_length // 2 - 1


def edge_depth(filter_length: int) -> int:
    """The number of rows of one band that read any sample within ``edge_width``."""
    return edge_count(filter_length) + filter_length // 2 - 1


def edge_rows(filter_length: int, length: int) -> NDArray[np.intp]:
    """The indices of a band's edge rows. In a signal shorter than the filter, all rows are such."""
    count = edge_count(filter_length)
    return np.unique(np.arange(-count, count) % (length // 2))


def dense(bank: str, length: int, signs: str) -> Matrix:
    """The whole matrix, as (band, row, sample). ``signs`` are the edge rows': "+-..." or none."""
    taps = np.array(from_text(bank))
    matrix = _cut_rows(taps, length, np.arange(length // 2))
    edges = edge_rows(taps.shape[1], length)
    basis, triangle = np.linalg.qr(matrix[:, edges].reshape(-1, length).T)
    basis *= np.copysign(1.0, triangle.diagonal()) * (_factors(signs) if signs else 1.0)
    matrix[:, edges] = basis.T.reshape(2, len(edges), length)
    return matrix


def analysis_corners(bank: str, signs: str) -> Matrix:
    """The corners of the analysis matrix, as (end, sample, band and edge row), right end first."""
    return _corners(bank, signs, edge_count(len(from_text(bank)[0]))).swapaxes(1, 2)


def synthesis_corners(bank: str, signs: str) -> Matrix:
    """The corners of the synthesis matrix, as (end, band and row, sample), right end first."""
    return _corners(bank, signs, edge_depth(len(from_text(bank)[0])))


def reconstruction_error(bank: str) -> float:
    """How far the matrix is from orthogonal, at a length at which its ends lie apart."""
    length = 4 * len(from_text(bank)[0])
    matrix = dense(bank, length, "").reshape(length, length)
    return float(np.abs(matrix.T @ matrix - np.eye(length)).max())


def qr_signs(bank: str, sizes: tuple[int, ...], dtype: torch.dtype) -> str:
    """The signs that "qr" gives the edge rows of one axis, or of a non-separable level."""
    if len(sizes) == 1:
        # More zeros between the two ends change only how LAPACK's vectors line up with them.
        sizes = (min(sizes[0], _MAX_QR_LENGTH + sizes[0] % 64),)
    signs = _decomposed_signs(bank, sizes, dtype == torch.float64)
    # We warn only in float64. If bands are cast between the two dtypes, one side comes here.
    if dtype == torch.float64 and signs != _decomposed_signs(bank, sizes, False):
        warn(
            "as in ptwt, orthogonalization='qr' gives some edge coefficients other signs in "
            "float64 than in float32, so bands of one precision do not reconstruct in the other. "
            "Those of orthogonalization='gramschmidt' do",
            UserWarning,
        )
    return signs


def qr_entries(filter_length: int, sizes: tuple[int, ...]) -> int:
    """The size of the QR decomposition of the edge rows of a level that is not separable."""
    inner = math.prod([max(size - 4 * edge_count(filter_length), 0) for size in sizes])
    return math.prod(sizes) * (math.prod(sizes) - inner)


def qr_masks(bank: str, sizes: tuple[int, int], signs: str) -> Matrix:
    """The signs of a level that is not separable, for every coefficient of aa, ad, da and dd.

    Orthogonalising products of rows gives the products of the orthogonalised rows, so such a level
    is the separable one but for these.
    """
    at_edge = _at_edge(len(from_text(bank)[0]), sizes)
    masks = np.ones((2, 2, *at_edge.shape))
    masks[:, :, at_edge] = _factors(signs).reshape(2, 2, -1)
    return masks.transpose(1, 0, 3, 2).reshape(4, *at_edge.T.shape)


def _corners(bank: str, signs: str, rows: int) -> Matrix:
    width = edge_width(len(from_text(bank)[0]))
    # From this length on the two ends share no sample, and the corners stay as they are.
    matrix = dense(bank, 2 * width, signs)
    return np.stack([matrix[:, -rows:, -width:], matrix[:, :rows, :width]]).reshape(2, -1, width)


def _cut_rows(taps: Matrix, length: int, rows: NDArray[np.intp]) -> Matrix:
    filter_length = taps.shape[1]
    tap = np.arange(length) - (2 * rows[:, None] + 1 - filter_length // 2)
    return np.where((tap >= 0) & (tap < filter_length), taps[:, tap % filter_length], 0.0)


def _factors(signs: str) -> Matrix:
    return np.array([1.0 if sign == "+" else -1.0 for sign in signs])


def _at_edge(filter_length: int, sizes: tuple[int, ...]) -> NDArray[np.bool_]:
    """Which coefficients of a band come from an edge row, as (column, row)."""
    at_edge = np.zeros((sizes[1] // 2, sizes[0] // 2), bool)
    at_edge[edge_rows(filter_length, sizes[1])] = True
    at_edge[:, edge_rows(filter_length, sizes[0])] = True
    return at_edge


@functools.cache
def _decomposed_signs(bank: str, sizes: tuple[int, ...], is_double: bool) -> str:
    """The signs that ptwt's "qr" gives on one thread of this CPU.

    Many of the pivots that decide them are zero but for rounding. So no rule gives them, only the
    same decomposition of the same matrix in the same dtype.
    """
    taps: NDArray[Any] = np.array(from_text(bank), np.float64 if is_double else np.float32)
    if len(sizes) == 1:
        rows = _cut_rows(taps, sizes[0], edge_rows(taps.shape[1], sizes[0]))
    else:
        # Images and bands are flattened column by column.
        down, across = [_cut_rows(taps, size, np.arange(size // 2)) for size in sizes]
        column, row = np.nonzero(_at_edge(taps.shape[1], sizes))
        rows = across[:, None, column, :, None] * down[None, :, row, None, :]
    # The products leave zeros of negative sign, which would steer a pivot, so we remove them.
    rows += 0.0

    def signs() -> str:
        _keep_to_one_thread()
        matrix = torch.from_numpy(rows.reshape(-1, math.prod(sizes))).T
        pivots = torch.linalg.qr(matrix, mode="r").R.diagonal().tolist()
        return "".join(["+" if pivot > 0 else "-" for pivot in pivots])

    # The caller may be tracing, and all that intercepts torch's functions is local to its thread.
    return _in_new_thread(signs)


def _keep_to_one_thread() -> None:
    """Limits the calling thread to one thread of LAPACK.

    On several it rounds differently, and the signs must be the same as in a DataLoader's worker.
    """
    with _THREAD_COUNT_LOCK:
        count = torch.get_num_threads()
        if count > 1:
            # This sets the calling thread's count and that of future threads. The latter goes back.
            torch.set_num_threads(1)
            _in_new_thread(lambda: torch.set_num_threads(count))


def _in_new_thread(function: Callable[[], _Result]) -> _Result:
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()
