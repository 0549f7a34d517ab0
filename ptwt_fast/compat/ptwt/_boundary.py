"""The transform with boundary wavelets, on the flat list of bands.

Along an axis, a level is the periodized transform but for a few results at each end. The kernels
compute that, and the corners of the level's matrix then overwrite the ends. The inverse is the
transpose.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import numpy as np
import pywt
import torch
from torch import Tensor

from ..._arguments.integers import Axes
from ..._arguments.warn import warn
from ..._arguments.wavelets import taps_of
from ..._cascade import decimated
from ..._runtime.dtypes import accumulation_dtype, widened, widest_dtype
from ..._runtime.torch_private import constant
from ..._runtime.traces import tied_to_sizes
from .._tables import from_text, table, to_text
from . import _boundary_filters as filters
from ._arguments import filters_of

# This is the tolerance of float32, so that taps which were rounded to it pass.
_TOLERANCE: Final = 1e-5

# For each mode, this is the index of the sample that is repeated to complete an odd signal.
_COMPLETION: Final = {"constant": -1, "symmetric": -1, "reflect": -2, "periodic": 0}


class Boundary(NamedTuple):
    wavelet: str | pywt.Wavelet
    bank: str
    filter_length: int
    method: str
    separable: bool


def boundary_of(wavelet: Any, method: str, *, separable: bool = True) -> Boundary:
    """Checks that the wavelet's boundary filters reconstruct."""
    if not isinstance(wavelet, (str, pywt.Wavelet, pywt.ContinuousWavelet)):
        wavelet = pywt.Wavelet("custom", [_fixed(taps) for taps in filters_of(wavelet)])
    length, analysis, synthesis = taps_of(wavelet)
    bank = to_text([analysis[:length], analysis[length:]])
    error = _error(bank, to_text([synthesis[:length], synthesis[length:]]))
    if not error <= _TOLERANCE:
        raise ValueError(
            "wavelet must be orthogonal, and short enough for its boundary filters to reconstruct; "
            f"those of {getattr(wavelet, 'name', wavelet)!r} are off by {error:.0e}. The padded "
            "transforms, such as wavedec, take any wavelet"
        )
    return Boundary(wavelet, bank, length, method, separable)


def decompose(
    signal: Tensor, boundary: Boundary, levels: int, axes: Axes, completion: str
) -> list[Tensor]:
    """The flat list of bands.

    ``completion`` is the mode that lengthens an odd axis by one sample.
    """
    bands = [widened(tied_to_sizes(signal, axes)) if levels else signal.clone()]
    for _ in range(levels):
        low = bands[0]
        for axis in axes:
            low = complete(low, axis, completion)
        bands = _analyse(low, boundary, axes) + bands[1:]
    return [band.to(signal.dtype) for band in bands]


def reconstruct(bands: Sequence[Tensor], boundary: Boundary, axes: Axes) -> Tensor:
    count, bands = 2 ** len(axes) - 1, [tied_to_sizes(band, axes) for band in bands]
    low = widened(bands[0]) if len(bands) > 1 else bands[0].clone()
    for start in range(1, len(bands), count):
        details = [widened(band) for band in bands[start : start + count]]
        for axis in axes:
            if low.ndim == details[0].ndim and low.shape[axis] == details[0].shape[axis] + 1:
                low = low.narrow(axis, 0, details[0].shape[axis])
        _check_level([low, *details], boundary, axes)
        low = _synthesise([low, *details], boundary, axes)
    return low.to(bands[0].dtype)


def complete(signal: Tensor, axis: int, mode: str) -> Tensor:
    """Lengthens an odd axis by one sample."""
    if signal.shape[axis] % 2 == 0:
        return signal
    # A single sample is its own reflection.
    position = _COMPLETION.get(mode, 0) if signal.shape[axis] > 1 else 0
    sample = signal.narrow(axis, position, 1)
    return torch.cat([signal, torch.zeros_like(sample) if mode == "zero" else sample], axis)


def axis_signs(boundary: Boundary, length: int, dtype: torch.dtype) -> str:
    """The signs of the edge rows along one axis, where they are not Gram-Schmidt's."""
    if boundary.method != "qr" or not boundary.separable or boundary.filter_length == 2:
        return ""
    return str(_qr_signs(boundary.bank, (operator.index(length),), accumulation_dtype(dtype)))


def level_signs(boundary: Boundary, sizes: Sequence[int], like: Tensor) -> Tensor | None:
    """The signs of the four bands of a level that is not separable, if it has any."""
    if boundary.method != "qr" or boundary.separable or boundary.filter_length == 2:
        return None
    sizes = tuple([operator.index(size) for size in sizes])
    if filters.qr_entries(boundary.filter_length, sizes) > filters.MAX_QR_ENTRIES:
        warn(
            f"a level of size {sizes} is too large for the dense decomposition of 'qr', so its "
            "edge coefficients get the signs of orthogonalization='gramschmidt'",
            UserWarning,
        )
        return None
    signs = _qr_signs(boundary.bank, sizes, accumulation_dtype(like.dtype))
    return table(filters.qr_masks, (boundary.bank, sizes, signs), like)


def _analyse(signal: Tensor, boundary: Boundary, axes: Axes) -> list[Tensor]:
    if boundary.filter_length == 2:
        return _periodized_analysis(signal, boundary, axes)
    bands = [signal]
    for axis in axes:
        bands = [band for parent in bands for band in _split(parent, boundary, axis)]
    return _with_level_signs(bands, boundary, axes)


def _synthesise(bands: list[Tensor], boundary: Boundary, axes: Axes) -> Tensor:
    if boundary.filter_length == 2:
        return _periodized_synthesis(bands, boundary, axes)
    bands = _with_level_signs(bands, boundary, axes)
    for axis in reversed(axes):
        bands = [_merge(bands[i : i + 2], boundary, axis) for i in range(0, len(bands), 2)]
    return bands[0]


def _split(signal: Tensor, boundary: Boundary, axis: int) -> list[Tensor]:
    length, width = signal.shape[axis], filters.edge_width(boundary.filter_length)
    signs = axis_signs(boundary, length, signal.dtype)
    if length < 2 * width:
        samples = _precise(signal.movedim(axis, -1).unsqueeze(-2))
        matrix = table(filters.dense, (boundary.bank, operator.index(length), signs), samples)
        return [_whole(_multiply(samples, rows.T[None]), signal, axis) for rows in matrix.unbind()]

    bands = _periodized_analysis(signal, boundary, (axis,))
    ends = _precise(_ends(signal, axis, width))
    edges = _multiply(ends, table(filters.analysis_corners, (boundary.bank, signs), ends))
    for band, values in zip(bands, edges.to(signal.dtype).chunk(2, -1), strict=True):
        _overwrite_ends(band, axis, values)
    return bands


def _merge(bands: list[Tensor], boundary: Boundary, axis: int) -> Tensor:
    length = 2 * bands[0].shape[axis]
    signs = axis_signs(boundary, length, bands[0].dtype)
    if length < 2 * filters.edge_width(boundary.filter_length):
        joined = _precise(torch.cat(bands, axis).movedim(axis, -1).unsqueeze(-2))
        matrix = table(filters.dense, (boundary.bank, operator.index(length), signs), joined)
        return _whole(_multiply(joined, matrix.flatten(0, 1)[None]), bands[0], axis)

    signal = _periodized_synthesis(bands, boundary, (axis,))
    depth = filters.edge_depth(boundary.filter_length)
    ends = _precise(torch.cat([_ends(band, axis, depth) for band in bands], -1))
    samples = _multiply(ends, table(filters.synthesis_corners, (boundary.bank, signs), ends))
    _overwrite_ends(signal, axis, samples.to(signal.dtype))
    return signal


def _periodized_analysis(signal: Tensor, boundary: Boundary, axes: Axes) -> list[Tensor]:
    wavelet = boundary.wavelet
    return decimated.decompose(signal, wavelet, "periodization", 1, axes, warn_if_deep=False)[0]


def _periodized_synthesis(bands: list[Tensor], boundary: Boundary, axes: Axes) -> Tensor:
    signal: Tensor = decimated.reconstruct(bands, boundary.wavelet, "periodization", axes, None)
    return signal


def _with_level_signs(bands: list[Tensor], boundary: Boundary, axes: Axes) -> list[Tensor]:
    signs = level_signs(boundary, [2 * bands[0].shape[axis] for axis in axes], bands[0])
    if signs is None:
        return bands
    shape = [size if axis in axes else 1 for axis, size in enumerate(bands[0].shape)]
    masks = (signs if axes[0] < axes[1] else signs.mT).unbind()
    return [band * mask.reshape(shape) for band, mask in zip(bands, masks, strict=True)]


def _end_positions(tensor: Tensor, axis: int, count: int) -> Tensor:
    return torch.arange(-count, count, device=tensor.device) % tensor.shape[axis]


def _ends(tensor: Tensor, axis: int, count: int) -> Tensor:
    """The last and the first ``count`` values along the axis, as (..., end, value)."""
    values = tensor.index_select(axis, _end_positions(tensor, axis, count))
    return torch.unflatten(values.movedim(axis, -1), -1, (2, count))


def _overwrite_ends(tensor: Tensor, axis: int, ends: Tensor) -> None:
    index: list[Any] = [slice(None)] * axis + [_end_positions(tensor, axis, ends.shape[-1])]
    # We avoid index_copy_, which vmap would run in a loop.
    tensor[tuple(index)] = ends.flatten(-2).movedim(-1, axis)


def _whole(values: Tensor, like: Tensor, axis: int) -> Tensor:
    """Makes a signal that is too short to have two ends, from values (..., 1, value)."""
    values = values.squeeze(-2).movedim(-1, axis)
    return values.to(like.dtype, copy=True, memory_format=torch.contiguous_format)


def _precise(tensor: Tensor) -> Tensor:
    """The tensor in float64, whose products neither TF32 nor autocast touches.

    Apple's GPUs have no float64, so there it is in float32.
    """
    return tensor.to(torch.promote_types(tensor.dtype, widest_dtype(tensor.device)))


def _multiply(ends: Tensor, matrices: Tensor) -> Tensor:
    if widest_dtype(ends.device) == torch.float64:
        return torch.einsum("...ei,eio->...eo", ends, matrices)
    return (ends.unsqueeze(-1) * matrices).sum(-2)


def _check_level(bands: Sequence[Tensor], boundary: Boundary, axes: Axes) -> None:
    shape = bands[0].shape
    if any(band.shape != shape for band in bands):
        shapes = [tuple(band.shape) for band in bands]
        raise ValueError(f"the bands of a level must have one shape, got {shapes}")
    if any(2 * shape[axis] < boundary.filter_length for axis in axes):
        raise ValueError(
            f"each band must have at least {boundary.filter_length // 2} coefficients along the "
            f"axes {axes} for this wavelet, got shape {tuple(shape)}"
        )


def _fixed(taps: Any) -> list[float]:
    if isinstance(taps, Tensor) and taps.requires_grad:
        raise ValueError(
            "wavelet must not require gradients, since boundary filters have none: detach its taps"
        )
    return [float(tap) for tap in taps]


@constant
def _qr_signs(bank: str, sizes: tuple[int, ...], dtype: torch.dtype) -> str:
    return filters.qr_signs(bank, sizes, dtype)


@constant
def _error(bank: str, synthesis_bank: str) -> float:
    return _recall_error(bank, synthesis_bank)


@functools.lru_cache(maxsize=128)
def _recall_error(bank: str, synthesis_bank: str) -> float:
    mismatch = np.abs(np.subtract(from_text(bank), from_text(synthesis_bank))).max()
    return max(filters.reconstruction_error(bank), float(mismatch))
