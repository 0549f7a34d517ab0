"""Statistics of every band, for whole signals or for sliding windows."""

import itertools
import types
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.default_level import check_not_short
from ..._arguments.gains import fixed_leak
from ..._arguments.integers import checked_level, integer, resolve_axes
from ..._arguments.modes import Mode
from ..._arguments.wavelets import FilterBank, Wavelet, tap_tensor
from ..._cascade import stationary
from ..._cascade.cascade import Cascade
from ..._cascade.description import cascade_of, warn_if_too_deep
from ..._ops.dispatch import run
from ..._runtime.plans import Tensors
from ..._runtime.routing import chosen_backend
from . import unequal
from .arguments import check_depth, check_room, checked_order, checked_stats, checked_windows
from .jobs import Features
from .lengths import Lengths, checked_lengths, of_windows
from .recipe import TRANSFORMS, Recipe, Windows, rows_shape, shortest_row

DEFAULT_STATS: Final = ("energy", "std", "entropy")
_NAN_RULES: Final = ("propagate", "omit")
_MAX_NAMED_PACKET_LEVEL: Final = 24
_MODWT_GAIN: Final = 0.5**0.5


def features(
    data: Array,
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    level: int | None = None,
    axis: int = DEFAULT_AXIS,
    *,
    stats: str | Sequence[str] = DEFAULT_STATS,
    transform: str = "dwt",
    window: int | None = None,
    hop: int | None = None,
    lengths: Array | None = None,
    nan: str = "propagate",
    order: str = "natural",
) -> Array:
    """Statistics of each band along ``axis``, in the shape ``(..., [windows,] bands, stats)``.

    The leading axes are the other axes of ``data``. ``stats`` are any of ``energy``,
    ``relative_energy``, ``mean``, ``mean_abs``, ``std``, ``rms``, ``max_abs``, ``skew``,
    ``kurtosis``, ``entropy`` and ``zero_crossings``. The bands are those of ``wavedec``, ``wpdec``
    or ``modwt``, in their order, for a ``transform`` of ``"dwt"``, ``"packet"`` or ``"modwt"``.
    With ``order="freq"``, packets rise in frequency. All three extend the signal by ``mode``.
    ``level`` defaults to ``dwt_max_level`` of the shortest signal, and at least 1.

    With ``window``, each whole window of so many samples is transformed on its own. Windows begin
    every ``hop`` samples; by default they do not overlap.

    ``lengths`` says how many samples each signal of a padded batch has. It has an axis for each
    other axis of ``data``, of that size or of 1. Each signal gets the features that it would get
    alone, and NaN for the windows that it lacks. ``data`` may also be a list of unequal series.

    A NaN makes the statistics of the bands that it reaches NaN. With ``nan="omit"``, each statistic
    is taken from the finite coefficients instead, and is NaN only if the band has none.

    The result is real, and float32 for half types, in which an energy would overflow.
    """
    series = unequal.series_of(data, axis)
    if series is not None and lengths is not None:
        raise ValueError("lengths must be None for a list of unequal series, which has its own")
    signal = _signal_of(data) if series is None else series.stand_in()
    names = checked_stats(stats, signal.is_complex())
    transform = choice("transform", transform, TRANSFORMS)
    (axis,) = resolve_axes((integer("axis", axis_for(data, axis)),), signal.shape)
    if level is None:
        check_not_short(signal.shape, (axis,), "axis", "pass a level")
    if axis != signal.ndim - 1:
        signal = signal.movedim(axis, -1)
    windows = checked_windows(window, hop, signal.shape[-1])
    shape = rows_shape(signal.shape, windows)
    own = checked_lengths(lengths, signal) if series is None else series.lengths()

    cascade, shortest = _cascade(wavelet, mode, level, shape, windows, own)
    check_depth(transform, cascade.levels)
    taps, tap_tensors = cascade.taps[0], _tap_tensors(wavelet, signal, windows)
    if transform == "modwt":
        taps = tuple([_MODWT_GAIN * tap for tap in taps])
        tap_tensors = [_MODWT_GAIN * each for each in tap_tensors]
    recipe = Recipe(
        transform=transform,
        mode=cascade.modes[0],
        filter_length=cascade.filter_lengths[0],
        taps=taps,
        leak=0.0 if tap_tensors else fixed_leak(wavelet),
        levels=cascade.levels,
        names=names,
        order=checked_order(order, transform),
        omits=choice("nan", nan, _NAN_RULES) == "omit",
        windows=windows,
        has_lengths=own is not None,
    )
    check_room(signal, shape, recipe)
    if transform == "modwt":
        stationary.warn_unless_orthogonal(wavelet, 1)
    if transform != "packet":
        warn_if_too_deep(cascade, shortest, level)

    def table_of(signal: Tensor, lengths: Tensors, tap_tensors: Tensors) -> Tensor:
        if windows is not None:
            lengths = [of_windows(each, signal.shape[-1], windows) for each in lengths]
        return run(Features(recipe, chosen_backend()), [signal], [*lengths, *tap_tensors])[0]

    if series is not None:
        return arrays.like(series.original, [series.table(table_of, tap_tensors, windows)])[0]
    table = table_of(signal, [] if own is None else [own.values], tap_tensors)
    return arrays.like(data[0] if unequal.has_tensors(data) else data, [table])[0]


def feature_names(
    level: int,
    *,
    stats: str | Sequence[str] = DEFAULT_STATS,
    transform: str = "dwt",
    order: str = "natural",
) -> list[str]:
    """A label such as ``"cD2_energy"`` for each entry of the last two axes of ``features``.

    The labels are in the order of those axes once they are flattened. A packet is named by its
    path, as in ``"aad_energy"``.
    """
    names = checked_stats(stats, is_complex=False)
    levels = checked_level(integer("level", level)) or 0
    order = checked_order(order, choice("transform", transform, TRANSFORMS))
    if transform != "packet" or levels == 0:
        bands = [f"cA{levels}", *[f"cD{each}" for each in range(levels, 0, -1)]]
    elif levels > _MAX_NAMED_PACKET_LEVEL:
        raise ValueError(
            f"level must be at most {_MAX_NAMED_PACKET_LEVEL} to name every packet, got {levels}"
        )
    else:
        bands = ["".join(path) for path in itertools.product("ad", repeat=levels)]
        if order == "freq":
            bands = [bands[place ^ (place // 2)] for place in range(len(bands))]
    return [f"{band}_{name}" for band in bands for name in names]


def _signal_of(data: Array) -> Tensor:
    if unequal.has_tensors(data):
        return arrays.stack(arrays.to_tensors("data", list(data)))  # type: ignore[no-any-return]
    return arrays.to_tensor("data", _shareable(data))


def _shareable(data: Array) -> Array:
    """The data, or a writable alias of it if it is a read-only array such as a mapped file.

    The conversion to a tensor would copy such an array.
    """
    if torch.compiler.is_compiling() or type(data) not in (np.ndarray, np.memmap):
        return data
    if data.flags.writeable or data.dtype.kind not in "fc":
        return data
    # Nothing writes to the alias, and no result is a view of it.
    interface = {**data.__array_interface__, "data": (data.ctypes.data, False)}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=data))


def _cascade(
    wavelet: Wavelet,
    mode: Mode,
    level: Any,
    shape: tuple[int, ...],
    windows: Windows | None,
    lengths: Lengths | None,
) -> tuple[Cascade, tuple[int, ...]]:
    """The cascade of the shortest rows, and their shape. On the way, every length is checked."""
    if lengths is None or windows is not None:
        cascade = cascade_of(wavelet, mode, (-1,), shape, level, spared=0)
        if lengths is not None and windows is not None:
            lengths.check(windows.length, "the window")
        return cascade, shape

    first_level = 1 if level is None else level
    cascade = cascade_of(wavelet, mode, (-1,), shape, first_level)
    least = shortest_row(cascade.modes[0], cascade.filter_lengths[0], cascade.levels)
    lengths.check(least, "which this mode and level need" if least > 1 else "")
    shortest = lengths.shortest()
    if shortest is None and level is None:
        raise ValueError(
            "level must be given with lengths that are empty, traced or not on the CPU: its "
            "default follows the shortest signal"
        )
    shape = shape if shortest is None else (*shape[:-1], shortest)
    cascade = cascade_of(wavelet, cascade.modes, (-1,), shape, level, spared=0)
    return cascade, shape


def _tap_tensors(wavelet: Wavelet, signal: Tensor, windows: Windows | None) -> list[Tensor]:
    if not isinstance(wavelet, FilterBank):
        return []
    taps = tap_tensor(wavelet, signal, (signal.ndim - 1,), analysis=True)
    return [taps if windows is None else taps.unsqueeze(-3)]
