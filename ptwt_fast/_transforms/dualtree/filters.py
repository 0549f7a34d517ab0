"""The filters of the dual tree: those that have names, and the checks of a caller's own."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._cascade.containers import spell
from ..._runtime.torch_private import constant, settled
from .designed import DESIGNED
from .tree import MAX_FILTER_LENGTH

Numbers: TypeAlias = tuple[float, ...]
# A name, or the low-pass filters of analysis and of synthesis.
First: TypeAlias = str | Sequence[Any]
# A name, or the low-pass filter of tree a.
Qshift: TypeAlias = str | Sequence[float] | NDArray[Any] | Tensor

DEFAULT_FIRST: Final = "near_sym_a"
DEFAULT_QSHIFT: Final = "quarter10"
# Kingsbury's own tables may not be passed on. These are our filters of the same lengths.
STAND_INS: Final = {
    "qshift_a": "quarter10",
    "qshift_b": "quarter14",
    "qshift_c": "quarter16",
    "qshift_d": "quarter18",
    "qshift_32": "quarter32",
}
# Taps that were rounded to float32, or printed with six decimals, are within this of being exact.
TOLERANCE: Final = 1e-5


class Filters(NamedTuple):
    """The entries of a ``Tree`` that say what its taps are, and the tensor of those, if any."""

    lengths: tuple[int, ...]
    taps: Numbers
    tensors: tuple[Tensor, ...] = ()


def filters_for(first: First, qshift: Qshift, data: Tensor, batch: int, analysis: bool) -> Filters:
    """The checked filters for data with this dtype and device, and with ``batch`` batch axes."""
    if type(first) is str and type(qshift) is str:
        return Filters(*_fixed(first, qshift, analysis))
    pair, low = checked_first(first), checked_qshift(qshift)
    if not any([isinstance(each, Tensor) for each in (*pair, low)]):
        # torch.compile may hold the taps of a name as symbols, so names stay names.
        fixed = (
            first if isinstance(first, str) else pair,
            qshift if isinstance(qshift, str) else low,
        )
        return Filters(*_fixed(*fixed, analysis))

    # The values of tensors are not checked, since the host would have to wait for them. Their mean
    # with their reverse gives the first level's filters gradients that keep them symmetric.
    h0, g0, h0a = [_as_tensor(each, data) for each in (*pair, low)]
    h0, g0 = (h0 + h0.flip(0)) / 2, (g0 + g0.flip(0)) / 2
    kept, other = (h0, g0) if analysis else (g0, h0)
    joined = [kept, _alternated(other, other.shape[0] // 2), h0a, _alternated(h0a.flip(0), 0)]
    lengths = tuple([int(each.shape[0]) for each in joined[:3]])
    return Filters(lengths, (), (torch.cat(joined).view(*[1] * batch, -1),))


def checked_first(first: First) -> tuple[Any, Any]:
    """The two low-pass filters, each as numbers or as a tensor."""
    if isinstance(first, str):
        if first not in FIRST:
            raise ValueError(
                f"first must be one of {', '.join(FIRST)} or a pair of filters; got {first!r}"
            )
        return FIRST[first]
    if not isinstance(first, (tuple, list, np.ndarray, Tensor)) or len(first) != 2:
        raise ValueError(
            "first must be a name, or the low-pass filters of analysis and of synthesis; "
            f"got {spell(first)}"
        )
    h0, g0 = [_one_filter("each filter of first", taps, 1) for taps in first]
    return h0, g0


def checked_qshift(qshift: Qshift) -> Any:
    """The low-pass filter of tree a, as numbers or as a tensor."""
    if not isinstance(qshift, str):
        return _one_filter("qshift", qshift, 0)
    if qshift in STAND_INS:
        raise ValueError(
            f"qshift={qshift!r} is a table that is licensed for research only, so it is not "
            f"included: pass {STAND_INS[qshift]!r}, which has as many taps, or the table's h0a"
        )
    if qshift not in QSHIFT:
        raise ValueError(f"qshift must be one of {', '.join(QSHIFT)} or a filter; got {qshift!r}")
    return QSHIFT[qshift]


def first_high_pass(other_low_pass: Sequence[float]) -> Numbers:
    """The high-pass filter of analysis from the low-pass one of synthesis, or the other way."""
    centre = len(other_low_pass) // 2
    return tuple([-tap if (i - centre) % 2 else tap for i, tap in enumerate(other_low_pass)])


def qshift_high_pass(low_pass: Sequence[float]) -> Numbers:
    return tuple([-tap if i % 2 else tap for i, tap in enumerate(low_pass[::-1])])


def check_length(name: str, length: int, parity: int) -> None:
    if length % 2 != parity or not 0 < length <= MAX_FILTER_LENGTH:
        raise ValueError(
            f"{name} must have an {'odd' if parity else 'even'} number of taps, at most "
            f"{MAX_FILTER_LENGTH}, got {length}"
        )


def _one_filter(name: str, taps: Any, parity: int) -> Any:
    """A filter may also be a column or a row, as those of MATLAB's files are."""
    if isinstance(taps, (tuple, list)) and all([isinstance(tap, (int, float)) for tap in taps]):
        check_length(name, len(taps), parity)
        return tuple([settled(tap) for tap in taps])
    array = taps if isinstance(taps, Tensor) else np.asarray(taps)
    is_real = not array.is_complex() if isinstance(array, Tensor) else array.dtype.kind in "fiu"
    if not is_real or array.ndim == 0 or math.prod(array.shape) != max(array.shape):
        raise TypeError(f"{name} must be one sequence of real taps, got {spell(taps)}")
    check_length(name, int(max(array.shape)), parity)
    return array.flatten() if isinstance(array, Tensor) else tuple(map(float, array.flat))


def _as_tensor(taps: Any, data: Tensor) -> Tensor:
    if not isinstance(taps, Tensor):
        return torch.tensor(taps, dtype=data.dtype).to(data.device, non_blocking=True)
    if taps.device != data.device:
        raise ValueError(
            f"filters that are tensors must be on the data's device, {data.device}, "
            f"got {taps.device}"
        )
    return taps.to(data.dtype)


def _alternated(taps: Tensor, positive: int) -> Tensor:
    is_odd = (torch.arange(taps.shape[0], device=taps.device) + positive) % 2 == 1
    return torch.where(is_odd, -taps, taps)


@constant
def _fixed(first: Any, qshift: Any, analysis: bool) -> tuple[tuple[int, ...], Numbers]:
    return _remembered(first, qshift, analysis)


@functools.lru_cache(maxsize=64)
def _remembered(first: Any, qshift: Any, analysis: bool) -> tuple[tuple[int, ...], Numbers]:
    (h0, g0), h0a = checked_first(first), checked_qshift(qshift)
    _check_values(np.array(h0), np.array(g0), np.array(h0a))
    _check_is_of_tree_a(np.array(h0a))
    kept, other = (h0, g0) if analysis else (g0, h0)
    taps = (*kept, *first_high_pass(other), *h0a, *qshift_high_pass(h0a))
    return (len(kept), len(other), len(h0a)), taps


def _check_values(h0: NDArray[Any], g0: NDArray[Any], h0a: NDArray[Any]) -> None:
    """Refuses filters with which the inverse would not give the data back."""

    def is_impulse(product: NDArray[Any], height: float) -> bool:
        rest = product[len(product) // 2 :: 2]
        return np.allclose(rest, height * np.eye(len(rest))[0], rtol=0, atol=TOLERANCE)

    if not all(np.allclose(taps, taps[::-1], rtol=0, atol=TOLERANCE) for taps in (h0, g0)):
        raise ValueError("the filters of first must be finite and symmetric, without extra zeros")
    if not is_impulse(np.convolve(h0, g0), 0.5):
        raise ValueError(
            "the filters of first must be the two low-pass filters of a biorthogonal wavelet, "
            f"scaled to a sum of 1 each; these sum to {h0.sum():.6g} and {g0.sum():.6g}, and do "
            "not reconstruct"
        )
    if not is_impulse(np.correlate(h0a, h0a, "full"), 1):
        raise ValueError("qshift must be orthonormal to its shifts by an even number of taps")


def _check_is_of_tree_a(h0a: NDArray[Any]) -> None:
    """Refuses the other three filters of a Q-shift set, which invert but depend on shifts."""
    if abs(h0a[::2].sum() - h0a[1::2].sum()) > abs(h0a.sum()):
        raise ValueError("qshift must be the low-pass filter h0a, got a high-pass filter")
    # The delay from the filter's middle is the slope of the phase over the pass band.
    frequencies, offsets = np.linspace(0, np.pi / 2, 16), np.arange(len(h0a)) - (len(h0a) - 1) / 2
    phase = np.angle(np.exp(1j * np.outer(frequencies, offsets)) @ h0a * h0a.sum())
    if np.allclose(phase, frequencies / 4, rtol=0, atol=0.1):
        raise ValueError(
            "qshift must be the filter of tree a, got that of tree b, whose delay is a quarter of "
            "a sample after its middle: reverse it. pytorch_wavelets' modules hold theirs backwards"
        )


def _of_kernel(coefficients: Sequence[float], kernel: Sequence[float]) -> Numbers:
    """The filter that is a polynomial in a symmetric ``kernel``, whose powers are convolutions."""
    taps = np.array(coefficients[-1:], float)
    for coefficient in coefficients[-2::-1]:
        taps = np.convolve(taps, kernel)
        taps[len(taps) // 2] += coefficient
    return tuple(((taps + taps[::-1]) / 2).tolist())


def _near_symmetric(kernel: Sequence[float]) -> tuple[Numbers, Numbers]:
    """Tay and Kingsbury's transformation of variables: the same polynomials in another kernel."""
    analysis, synthesis = (7 / 10, 1 / 2, -1 / 5), (5 / 7, 41 / 70, -3 / 14, -3 / 35)
    return _of_kernel(analysis, kernel), _of_kernel(synthesis, kernel)


def _cohen_daubechies_feauveau() -> dict[str, tuple[Numbers, Numbers]]:
    """The 5/3 and the 9/7 pair, as polynomials in the filter y whose response is sin²(w / 2).

    Each shares out the factors of Daubechies' polynomial, with equal powers of 1 - y.
    """
    # Coefficients are listed from the constant on, and a product is their convolution. NumPy's
    # roots and polydiv list them the other way round.
    cubic, falling = np.array([1.0, 4, 10, 20]), np.array([1.0, -1])
    roots = np.roots(cubic[::-1])
    linear = np.array([1, -1 / roots[abs(roots.imag).argmin()].real])
    quadratic = np.polydiv(cubic[::-1], linear[::-1])[0][::-1]
    squared = np.convolve(falling, falling)
    pairs = {
        "legall": (np.convolve(falling, [1, 2]), falling),
        "antonini": (np.convolve(squared, quadratic), np.convolve(squared, linear)),
    }
    kernel = (-1 / 4, 1 / 2, -1 / 4)
    return {
        name: (_of_kernel(h0.tolist(), kernel), _of_kernel(g0.tolist(), kernel))
        for name, (h0, g0) in pairs.items()
    }


def _of_lattice(angles: Sequence[float]) -> Numbers:
    """The low-pass filter of an orthogonal lattice: rotations, with a delay between each two."""
    rows = np.eye(2)
    for stage, angle in enumerate(angles):
        if stage:
            rows = np.stack([np.pad(rows[0], (0, 2)), np.pad(rows[1], (2, 0))])
        rows = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) @ rows
    return tuple(rows[0].tolist())


FIRST: Final = {
    "near_sym_a": _near_symmetric([1 / 2, 0, 1 / 2]),
    "near_sym_b": _near_symmetric([tap / 32 for tap in (-3, 0, 19, 0, 19, 0, -3)]),
    **_cohen_daubechies_feauveau(),
}
QSHIFT: Final[dict[str, Numbers]] = {
    **DESIGNED,
    "qshift_06": _of_lattice([angle * np.pi / 4 for angle in (0, 1.81, 0.81, -1.62, 0)]),
}
