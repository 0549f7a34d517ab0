"""The inverse of a stationary transform that does not wrap.

Its bands lack the coefficients beyond the ends, which the ordinary synthesis needs near there. But
the others still determine the signal, because they are so many. So we take the samples near the
ends from least squares. With A for the analysis, c for the bands and G for the transpose of A times
A, they solve G x = transpose(A) c.

Chebyshev's iteration does that with weights that follow from the extreme eigenvalues of G alone.
So it is linear in the bands, and the host never waits for a value.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from numpy.typing import NDArray

from ... import _runtime
from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import Axes
from ..._arguments.modes import CODES, PERIODIZATION
from ..._arguments.wavelets import Wavelets
from ..._cascade import stationary
from ..._cascade.cascade import Cascade
from ..._ops.dispatch import run
from ..._ops.sharding import replicated_beside
from ..._runtime.dtypes import widened
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import constant, settled
from .bands import crops_for, merge, operands_of
from .extension import WRAPPING, Margins, extensions
from .maps import SelectionMap
from .selection import TRIMMED, UNSTACKED, Selection
from .succession import in_succession

# We refuse bands whose inverse would magnify an error more than this. The number of iterations
# grows in proportion: at the limit, float32 takes about 450.
_LARGEST_GAIN: Final = 50
# Conjugate gradients get this far on any problem within that limit.
_MOST_PROBES: Final = 20 * _LARGEST_GAIN


def synthesise_in_mode(
    coeffs: Any,
    wavelet: Wavelets,
    axes: Axes,
    codes: tuple[int, ...],
    align: bool,
    band_axis: int | None,
) -> Array:
    """The inverse of ``analyse``. ``coeffs`` is as ``synthesise`` takes it."""
    original, held, band, levels, at = operands_of(coeffs, wavelet, len(axes), band_axis)
    synthesis, _ = stationary.synthesis(wavelet, band, levels, axes, True, False)
    if levels == 0:
        return arrays.untransformed(original if at == UNSTACKED else band, band)
    if not all(synthesis.taps):
        raise ValueError(
            "imodwt takes a FilterBank only in the mode 'periodic': in any other it must know the "
            "taps to tell whether the bands determine the ends. mra(transform='modwt') takes both."
        )
    analysis, _ = stationary.analysis(wavelet, band, levels, axes, 0, True, False)
    all_margins, selection = crops_for(wavelet, codes, analysis, band.shape, align)
    lowest, highest = _checked_spectrum(analysis, all_margins, selection, band.shape, align)

    tensors = arrays.to_tensors("coeffs", held)
    stack = widened(arrays.stack(tensors) if at == UNSTACKED else tensors[0])
    selection = selection._replace(band_axis=max(at, 0))
    signal = merge(stack, [stack], synthesis, selection)
    is_near_an_end = torch.zeros((), dtype=torch.bool, device=stack.device)
    for (axis, mode, before, _), taps in zip(all_margins, analysis.filter_lengths, strict=True):
        length, reach = band.shape[axis], stationary.reach(taps, levels)
        signal = signal.narrow(axis, before, length)
        if mode not in WRAPPING:
            samples = torch.arange(length, device=stack.device)
            is_near = (samples < reach) | (samples >= length - reach)
            is_near_an_end = is_near_an_end | is_near.view(-1, *[1] * (signal.ndim - 1 - axis))

    is_near_an_end = replicated_beside(stack, is_near_an_end)
    down, up = _maps(analysis, all_margins, selection, signal.shape, chosen_backend())
    middle, radius = (highest + lowest) / 2, (highest - lowest) / 2
    tolerance = torch.finfo(stack.dtype).eps / 4
    change, ratio = None, radius / middle
    for _ in range(math.ceil(math.acosh(1 / tolerance) / math.acosh(middle / radius))):
        residual = torch.where(is_near_an_end, run(up, [stack - run(down, [signal])[0]])[0], 0)
        if change is None:
            change = residual / middle
        else:
            last, ratio = ratio, 1 / (2 * middle / radius - ratio)
            change = torch.add(change * (last * ratio), residual, alpha=2 * ratio / radius)
        signal = signal + change
    return arrays.like(original, [signal.to(tensors[0].dtype)])[0]


def _maps(
    cascade: Cascade,
    all_margins: Sequence[Margins],
    selection: Selection,
    shape: tuple[int, ...],
    choice: str,
) -> tuple[Any, Any]:
    """The analysis and its transpose."""
    maps, longer = extensions(shape, all_margins, choice)
    down = in_succession([*maps, SelectionMap(True, cascade, selection, longer, choice)])
    return down, down.data_gradient((), ())[0]


def _checked_spectrum(
    cascade: Cascade,
    all_margins: Sequence[Margins],
    selection: Selection,
    shape: Sequence[int],
    align: bool,
) -> tuple[float, float]:
    """Bounds on the eigenvalues of G. It raises if they are too far apart."""
    # Ends that are three reaches apart do not affect each other, so all longer axes are alike.
    # One of at least 32 samples stands for them, since its interior has enough frequencies.
    lengths = []
    for axis, taps in zip(cascade.axes, cascade.filter_lengths, strict=True):
        apart = 3 * stationary.reach(taps, cascade.levels)
        lengths.append(max(apart, 32) if shape[axis] >= apart else operator.index(shape[axis]))
    modes = tuple([tuple(each[1:]) for each in all_margins])
    filters = tuple([tuple([settled(tap) for tap in each]) for each in cascade.taps])
    lowest, highest = _spectrum(
        filters, cascade.levels, modes, selection.dropped, selection.firsts, tuple(lengths)
    )
    if highest > _LARGEST_GAIN**2 * lowest:
        names = [name for each in all_margins for name, code in CODES.items() if code == each.mode]
        advice = "the mode 'symmetric'" if align else "align=True"
        raise ValueError(
            f"imodwt cannot be exact for this wavelet in the mode {' and '.join(map(repr, names))} "
            f"at level {cascade.levels}: the bands say so little about some samples near the ends "
            f"that their rounding errors would grow more than {_LARGEST_GAIN} times. Pass {advice} "
            "to both modwt and imodwt, or use mra(transform='modwt'), whose components always add "
            "up to the data."
        )
    # The estimates lie just inside the spectrum.
    return lowest / 1.1, highest * 1.05


@constant
def _spectrum(*description: Any) -> tuple[float, float]:
    return _estimated_spectrum(*description)


@functools.lru_cache(maxsize=256)
def _estimated_spectrum(
    taps: tuple[tuple[float, ...], ...],
    levels: int,
    modes: Sequence[tuple[int, int, int]],
    dropped: tuple[int, ...],
    firsts: tuple[tuple[int, ...], ...],
    lengths: tuple[int, ...],
) -> tuple[float, float]:
    """The extreme eigenvalues of G, or two that are already too far apart.

    Conjugate gradients on random values give a tridiagonal matrix, that of Lanczos. Once they have
    converged, it has the extreme eigenvalues of G.
    """
    axes, filter_lengths = tuple(range(len(lengths))), tuple([len(each) // 2 for each in taps])
    cascade = Cascade(axes, (PERIODIZATION,) * len(axes), filter_lengths, taps, levels, 0)
    all_margins = [Margins(axis, *each) for axis, each in enumerate(modes)]
    down, up = _maps(cascade, all_margins, Selection(TRIMMED, dropped, firsts, 0), lengths, "auto")
    backend: Any = _runtime.NATIVE["cpu"]

    def times_g(values: NDArray[Any]) -> Any:
        (product,) = up.on_arrays(backend, down.on_arrays(backend, [values]))
        return product

    direction = residual = np.random.default_rng(0).normal(size=lengths)
    first = energy = np.square(residual).sum()
    diagonal: list[float] = []
    beside: list[float] = []
    carried = 0.0
    for count in range(1, _MOST_PROBES + 1):
        product = times_g(direction)
        curvature = (direction * product).sum() / energy
        if not curvature > 0:
            break
        residual = residual - product / curvature
        last, energy = energy, np.square(residual).sum()
        direction = residual + energy / last * direction
        diagonal.append(curvature + carried)
        has_converged = energy <= 1e-24 * first
        if has_converged or count.bit_count() == 1:
            lowest, highest = np.linalg.eigvalsh(np.diag(diagonal) + np.diag(beside, -1))[[0, -1]]
            if has_converged or highest > _LARGEST_GAIN**2 * lowest:
                return float(lowest), float(highest)
        beside.append(math.sqrt(energy / last) * curvature)
        carried = energy / last * curvature
    return 0.0, 1.0
