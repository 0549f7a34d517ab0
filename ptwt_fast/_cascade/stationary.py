"""The stationary transform of any length along any axes, on the flat list of bands."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._arguments import arrays
from .._arguments.arrays import Array
from .._arguments.integers import Axes
from .._arguments.limits import MAX_STATIONARY_LEVELS
from .._arguments.operands import operand, present_operands, run_on, with_zeros
from .._arguments.per_axis import per_axis
from .._arguments.verdicts import check_fixed_aligned, keeps_energy
from .._arguments.warn import warn
from .._arguments.wavelets import Wavelets, taps_of
from .._runtime.routing import chosen_backend
from . import description
from .cascade import Cascade
from .containers import in_their_places
from .decimated import tap_tensors_of
from .stationary_maps import SwtDown, SwtUp

# The taps of analysis and of synthesis are multiplied by these gains. The key is ``norm``.
_GAINS = {False: (1.0, 0.5), True: (0.5**0.5, 0.5**0.5)}


def decompose(
    data: Array,
    wavelet: Wavelets,
    levels: int,
    axes: Axes | None,
    *,
    start_level: int = 0,
    norm: bool = False,
    causal: bool = False,
) -> list[Array]:
    """The approximation, and then the details of each level, coarsest first."""
    signal = operand("data", data, wavelet)
    cascade, taps = analysis(wavelet, signal, levels, axes, start_level, norm, causal)
    if levels == 0:
        return [arrays.untransformed(data, signal)]
    return run_on(data, SwtDown(cascade, signal.shape, chosen_backend()), [signal], taps)


def reconstruct(
    bands: Sequence[Array | None],
    wavelet: Wavelets,
    axes: Axes,
    *,
    norm: bool = False,
    causal: bool = False,
) -> Array:
    """The signal of a flat list of bands, in which None stands for zeros."""
    original, operands = band_operands(bands, wavelet)
    levels = (len(bands) - 1) // (2 ** len(axes) - 1)
    cascade, taps = synthesis(wavelet, operands[0], levels, axes, norm, causal)
    if levels == 0:
        return arrays.untransformed(original, operands[0])
    return run_on(original, SwtUp(cascade, operands[0].shape, chosen_backend()), operands, taps)[0]


def band_operands(bands: Sequence[Array | None], wavelet: Wavelets) -> tuple[Array, list[Array]]:
    """The first band that is not None, as it came, and the operands of all, with zeros for None."""
    original, operands = present_operands("coeffs", bands, wavelet)
    shape = operands[0].shape
    for band in operands:
        if band.shape != shape:
            raise ValueError(
                f"the bands in coeffs must all have the signal's shape, got {tuple(shape)} and "
                f"{tuple(band.shape)}"
            )
    if len(operands) < len(bands):
        operands = with_zeros(in_their_places(bands, operands), [shape] * len(bands))
    return original, operands


def analysis(
    wavelet: Wavelets,
    signal: Array,
    levels: int,
    axes: Axes | None,
    start_level: int,
    norm: bool,
    causal: bool,
) -> tuple[Cascade, list[Tensor]]:
    """The cascade of an operand's analysis, and its tap tensors."""
    gain = _GAINS[norm][0]
    cascade = description.recall(
        _cascade, wavelet, _mode(causal), axes, signal.shape, levels, start_level, gain, True
    )
    return cascade, _scaled_tap_tensors(wavelet, cascade, signal, gain, analysis=True)


def synthesis(
    wavelet: Wavelets, band: Array, levels: int, axes: Axes, norm: bool, causal: bool
) -> tuple[Cascade, list[Tensor]]:
    """The same for the synthesis of operands like ``band``."""
    gain = _GAINS[norm][1]
    cascade = description.recall(
        _cascade, wavelet, _mode(causal), axes, band.shape, levels, 0, gain, False
    )
    return cascade, _scaled_tap_tensors(wavelet, cascade, band, gain, analysis=False)


def plain_cascade(wavelet: Wavelets, axes: Axes, shape: tuple[int, ...], levels: int) -> Cascade:
    """The cascade of an analysis that wraps, for a function that needs only to know it."""
    return description.recall(_cascade, wavelet, _mode(False), axes, shape, levels, 0, 1.0, True)


def reach(filter_length: int, levels: int) -> int:
    """The distance from the first to the last sample that a coefficient of the last level reads."""
    return ((1 << levels) - 1) * (filter_length - 1)


def factors_of_two(lengths: Sequence[int]) -> int:
    """How often 2 divides all the lengths. It only compares, so that compiled code can follow."""
    count = 0
    while all([length > 0 and length % 2 ** (count + 1) == 0 for length in lengths]):
        count += 1
    return count


def warn_unless_orthogonal(wavelet: Wavelets, axis_count: int, *, of_swtn: bool = False) -> None:
    """Warns that ``norm`` will not keep the energy.

    ``of_swtn`` asks for the plural, which PyWavelets' ``swtn`` uses even along one axis.
    """
    if torch.compiler.is_compiling():
        return
    if not all(map(keeps_energy, per_axis("wavelet", wavelet, axis_count))):
        # These are PyWavelets' words, by which callers filter the warning.
        subject = "the wavelet is" if axis_count == 1 and not of_swtn else "the wavelets used are"
        warn(
            f"norm=True, but {subject} not orthogonal: \n"
            "\tThe conditions for energy preservation are not satisfied.",
            UserWarning,
        )


def _mode(causal: bool) -> str:
    return "zero" if causal else "periodization"


def _cascade(
    wavelet: Wavelets,
    mode: str,
    axes: Axes | None,
    shape: tuple[int, ...],
    levels: int,
    start_level: int,
    gain: float,
    is_analysis: bool,
) -> Cascade:
    if start_level + levels > MAX_STATIONARY_LEVELS:
        raise ValueError(
            f"a stationary transform must end at level {MAX_STATIONARY_LEVELS} or before, "
            f"got {start_level + levels}"
        )
    cascade = description.analysis(wavelet, mode, axes, shape, levels).cascade
    entries = per_axis("wavelet", wavelet, len(cascade.axes))
    if not is_analysis:
        check_fixed_aligned(entries, decimated=False)
    filters = cascade.taps if is_analysis else [taps_of(entry).synthesis for entry in entries]
    taps = tuple([tuple([gain * tap for tap in each]) for each in filters])
    return cascade._replace(taps=taps, start_level=start_level)


def _scaled_tap_tensors(
    wavelet: Wavelets, cascade: Cascade, data: Tensor, gain: float, *, analysis: bool
) -> list[Tensor]:
    if all(cascade.taps) or cascade.levels == 0:
        return []
    return [gain * taps for taps in tap_tensors_of(wavelet, cascade, data, analysis=analysis)]
