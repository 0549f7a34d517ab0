"""Analysis, a threshold on the details, and synthesis."""

from collections.abc import Hashable, Sequence
from typing import Any

from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.default_level import check_not_short
from ..._arguments.gains import check_stable
from ..._arguments.integers import axes_tuple
from ..._arguments.modes import CODES, Modes
from ..._arguments.per_axis import per_axis
from ..._arguments.verdicts import check_fixed_aligned
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade.cascade import Cascade
from ..._cascade.containers import band_keys
from ..._cascade.decimated import decompose, reconstruct
from ..._cascade.description import cascade_of, is_too_deep, warn_if_too_deep
from ..._ops.dispatch import run, run_again
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import is_watched
from ..dualtree.as_option import dual_tree_of
from . import composed
from .arguments import PerInstance, per_band, tabulated
from .bandwise import TRANSFORMS, shrunk_bandwise
from .dual_tree import shrunk_in_tree
from .jobs import Shrinkage, thresholds_by
from .noise import FinestLevel
from .rules import KINDS
from .single_thresholds import has_single_thresholds


def shrink(
    data: Array,
    wavelet: Wavelets,
    threshold: Any,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    kind: str = "soft",
    transform: str = "dwt",
) -> Array:
    """Transforms ``data``, thresholds the details, and reconstructs it in its own shape.

    ``kind`` is ``"soft"``, ``"hard"`` or ``"garrote"``, as in ``threshold``. Complex data shrinks
    by magnitude. ``level`` defaults to ``dwtn_max_level``, and at least 1. ``threshold`` is one of:

    * a number;
    * an array with a value per instance, which broadcasts to the untransformed axes of ``data``, or
      which keeps the transformed axes too, with size 1;
    * an array with a value per coefficient, which has all the axes and broadcasts to a band;
    * a list with one of these per level, coarsest first. An entry may also give one per band, as a
      dict with the keys of ``wavedecn`` or as a triple (cH, cV, cD).

    With ``transform="modwt"`` the details are those of ``modwt``, and the result shifts with the
    data. White noise in its level j is 2^(j / 2) times weaker for each axis, so for
    *cycle spinning* divide the thresholds by that. With ``transform="dtcwt"`` they are the complex
    bands of ``dtcwt``, whose orientations share a level's threshold. ``wavelet`` is then that
    function's ``first`` or ``qshift`` by name, or the pair of both.

    Thresholds are not negative. Those that are tensors get gradients, unless ``kind`` is hard.
    A wavelet that amplifies what thresholds change, as bior3.1 and rbio3.1 do, is refused for more
    than one level.
    """
    arguments = shrink, wavelet, threshold, mode, level, axes, kind, transform
    if type(threshold) in (float, int) and (repeated := run_again(arguments, (data,))):
        return repeated[0]
    signal = arrays.to_tensor("data", data)
    kind = choice("kind", kind, KINDS)
    if transform == "dtcwt":
        tree = dual_tree_of(wavelet, mode, level, axis_for(data, axes, "axes"), signal)
        return arrays.like(data, [shrunk_in_tree(signal, tree, kind, threshold)])[0]
    cascade = shrinkage_cascade(wavelet, mode, axis_for(data, axes, "axes"), signal.shape, level)
    if cascade.levels > 1:
        check_stable(wavelet, len(cascade.axes))
    is_stationary = transform != "dwt" and choice("transform", transform, TRANSFORMS) == "modwt"
    if is_stationary or has_single_thresholds(threshold, signal.ndim, cascade.axes):
        result = shrunk_bandwise(signal, wavelet, cascade, transform, kind, threshold)
    else:
        known = arguments if signal is data and _may_repeat(signal, cascade, arguments) else None
        result = _shrunk(signal, wavelet, cascade, kind, threshold, known)
    warn_if_too_deep(cascade, signal.shape, level)
    return arrays.like(data, [result])[0]


def _shrunk(
    signal: Tensor, wavelet: Wavelets, cascade: Cascade, kind: str, threshold: Any, known: Hashable
) -> Tensor:
    """``shrink`` in the decimated transform, with thresholds for whole bands."""
    keys = band_keys(len(cascade.axes))[1:]
    thresholds = per_band(threshold, signal, cascade.axes, cascade.levels, keys)
    if not all(cascade.taps):
        return with_banks(signal, wavelet, cascade, "threshold", kind, thresholds)
    numbers, tables = tabulated(thresholds, cascade.axes)
    return fused(signal, wavelet, cascade, "threshold", kind, numbers, tables, None, known)


def shrinkage_cascade(
    wavelet: Wavelets, mode: Modes, axes: Any, shape: tuple[int, ...], level: Any, spared: int = 0
) -> Cascade:
    """The analysis of a call. By default it leaves out the ``spared`` deepest levels."""
    cascade = cascade_of(wavelet, mode, axes_tuple(axes), shape, level, spared=spared)
    if level is None:
        check_not_short(shape, cascade.axes, "axes", "pass a level")
    return cascade


def _may_repeat(signal: Tensor, cascade: Cascade, arguments: tuple[Any, ...]) -> bool:
    """Whether the arguments of ``shrink`` cannot be changed and cause no warning."""
    _, wavelet, threshold, mode, level, axes, *_ = arguments
    if is_watched() or type(threshold) not in (float, int):
        return False
    return (
        type(wavelet) is type(mode) is str
        and mode in CODES
        and (level is None or (type(level) is int and not is_too_deep(cascade, signal.shape)))
        and all([isinstance(axis, int) for axis in (axes if type(axes) is tuple else [axes])])
    )


def fused(
    signal: Tensor,
    wavelet: Wavelets,
    cascade: Cascade,
    method: str,
    kind: str,
    numbers: tuple[float, ...],
    tables: list[Tensor],
    finest: FinestLevel | None = None,
    arguments: Hashable = None,
) -> Tensor:
    """Runs the job ``Shrinkage``, for wavelets with fixed taps. ``run`` takes the ``arguments``."""
    if cascade.levels == 0:
        return signal.clone()
    wavelets = per_axis("wavelet", wavelet, len(cascade.axes))
    check_fixed_aligned(wavelets)
    taps = tuple([taps_of(each).synthesis for each in wavelets])
    job = Shrinkage(cascade, chosen_backend(), taps, method, kind, numbers, finest)
    tables = [each.detach() for each in tables] if kind == "hard" else tables
    return run(job, [signal], tables, arguments)[0]


def with_banks(
    signal: Tensor,
    wavelet: Wavelets,
    cascade: Cascade,
    method: str,
    kind: str,
    values: Sequence[PerInstance],
) -> Tensor:
    """The same with a FilterBank. Its filters are no inputs of the job, so we compose."""
    if cascade.levels == 0:
        return signal.clone()
    axes, modes, levels = cascade.axes, cascade.modes, cascade.levels
    sizes = tuple([signal.shape[axis] for axis in axes])
    transform = composed.Transform(
        lambda wide: decompose(wide, wavelet, modes, levels, axes, warn_if_deep=False)[0],
        lambda bands: reconstruct(bands, wavelet, modes, axes, sizes),
    )
    return composed.shrunk(
        signal,
        transform,
        kind,
        lambda wide, bands: thresholds_by(method, wide, bands, values, axes),
    )
