"""The rules of the functions at the top of the package."""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
from torch import Tensor

from .._arguments import arrays
from .._arguments.default_axis import is_default
from .._arguments.default_level import check_not_short
from .._arguments.integers import Axes, integer, max_level
from .._arguments.labels import (
    Along,
    ArrayLabels,
    Labels,
    New,
    Place,
    Resampled,
    TableLabels,
    is_table,
    labels_of,
    new_dimension,
)
from .._arguments.per_axis import per_axis
from .._arguments.wavelets import taps_of
from .._transforms.continuous.arguments import checked_scales, describe_bank
from .._transforms.continuous.bank import span
from .._transforms.denoising.denoise import _SPARED_LEVELS
from .._transforms.denoising.methods import FIXED_METHODS, fixed_factor
from .._transforms.denoising.shrink import shrinkage_cascade
from .._transforms.features.features import feature_names
from .call import Call, Division, Halo, Rule, batch_places
from .lazy import is_lazy

Shape = tuple[int, ...]


class Filtering(Rule):
    """Results that have a value for each sample."""

    takes_long_tables = True
    is_divisible = True

    def keeps_rows(self, call: Call) -> bool:
        return True

    def filtered(self, call: Call, axes: Axes, levels: int, *, decimates: bool) -> Division:
        """No filter reads further than this, also with its inverse, in any mode and alignment."""
        wavelets = per_axis("wavelet", call.arguments["wavelet"], len(axes))
        halos = {}
        for axis, wavelet in zip(axes, wavelets, strict=True):
            reach = taps_of(wavelet).filter_length << levels
            halos[axis] = Halo(reach, reach, 1, 1 << levels if decimates else 1, wraps=True)
        return Division(
            {"level": levels}, halos, f"it has {levels} levels; a lower level reads less"
        )


class Modwt(Filtering):
    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        return self.filtered(call, axes, len(empty) - 1, decimates=False)


class Shrink(Filtering):
    per_signal: tuple[str, ...] = ("threshold",)
    spared_levels = 0

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        wavelet, mode, level = [call.arguments[name] for name in ("wavelet", "mode", "level")]
        if level is None:
            level = shrinkage_cascade(wavelet, mode, axes, shape, None, self.spared_levels).levels
        return self.filtered(call, axes, integer("level", level), decimates=True)


class Denoise(Shrink):
    per_signal = ("sigma",)
    spared_levels = _SPARED_LEVELS

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if call.arguments["sigma"] is None:
            return Division(reason="the noise is estimated from a median over the whole signal")
        if (method := call.arguments["method"]) not in FIXED_METHODS:
            return Division(reason=f"{method} takes its thresholds from the whole signal")
        return super().division(call, shape, axes, empty)

    def for_piece(self, call: Call, share: tuple[int, int]) -> Call:
        if share[0] == share[1]:
            return call
        # The threshold is to be the whole signal's. That of VisuShrink is never 0, so we scale it.
        factor = fixed_factor(call.arguments["method"], share[1]) / fixed_factor(
            "VisuShrink", share[0]
        )
        return call.changed({"method": "VisuShrink", "sigma": call.arguments["sigma"] * factor})


class EstimateSigma(Rule):
    takes_long_tables = True
    is_divisible = True

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        return batch_places(ndim, axes)

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        return Division(reason="the estimate is a median over the whole signal")


class Features(Rule):
    takes_long_tables = True
    per_signal = ("lengths",)
    is_divisible = True
    keeps_unit = False

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        windows = [Along(axes[0], hop)] if (hop := self._hop(call)) else []
        names, stats = self._names(call, shape[-2]), self._stats(call)
        bands = [name.removesuffix(f"_{stats[0]}") for name in names[:: len(stats)]]
        return [*batch_places(ndim, axes), *windows, New("band", bands), New("stat", stats)]

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        (axis,), hop = call.axes(labels.owner.shape), self._hop(call)
        if not isinstance(labels, TableLabels):
            found = super().labelled(call, labels, result)
            if hop and labels.index(axis) is None:
                dim = labels.dims[axis]
                return found.assign_coords({dim: np.arange(found.sizes[dim]) * hop})
            return found
        names = New("feature", self._names(call, result.shape[-2]))
        places = [*self.places(call, len(labels.dims), (axis,), result.shape)[:-2], names]
        values = result.reshape(*result.shape[:-2], len(names.labels))
        if values.ndim == 3 and axis == 0:
            # Time keeps the rows to itself, so that each holds all that is known of its window.
            return labels.on(values.swapaxes(0, 1), [places[1], places[0], names], rows=1)
        return labels.on(values, places)

    def settled(self, call: Call) -> Call:
        lengths, level, window = [call.arguments[name] for name in ("lengths", "level", "window")]
        if lengths is None or level is not None or window is not None or is_lazy(lengths):
            return call
        shape, taps = call.data.shape, taps_of(call.arguments["wavelet"]).filter_length
        check_not_short(shape, call.axes(shape), "axis", "pass a level")
        lengths = arrays.as_array("lengths", lengths)
        if (isinstance(lengths, Tensor) and not lengths.is_cpu) or 0 in lengths.shape:
            return call
        return call.changed({"level": max(max_level(int(lengths.min()), taps), 1)})

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if not (hop := self._hop(call)):
            return Division(reason="without a window, each statistic covers a whole signal")
        if call.arguments["lengths"] is not None:
            return Division(reason="lengths count from the start of each signal")
        window = integer("window", call.arguments["window"])
        return Division({}, {axes[0]: Halo(0, window - 1, hop, hop)}, "that is its window")

    def _hop(self, call: Call) -> int | None:
        window, hop = call.arguments["window"], call.arguments["hop"]
        return None if window is None else integer("hop", window if hop is None else hop)

    def _stats(self, call: Call) -> list[str]:
        stats = call.arguments["stats"]
        return [stats] if isinstance(stats, str) else list(stats)

    def _names(self, call: Call, bands: int) -> list[str]:
        given = call.arguments
        options = {name: given[name] for name in ("stats", "transform", "order")}
        is_packet = given["transform"] == "packet"
        return feature_names(bands.bit_length() - 1 if is_packet else bands - 1, **options)


class Cwt(Rule):
    is_divisible = True
    keeps_unit = False

    def takes_labels(self, call: Call) -> bool:
        """A call that PyWavelets can make gives its arrays."""
        is_named = isinstance(call.arguments["axis"], str)
        return is_named or (not is_table(call.data) and is_lazy(call.data.data))

    def bare(self, call: Call, labels: Labels) -> Call:
        is_left_out = is_default(call.arguments["axis"])
        return super().bare(call.changed({"axis": -1}) if is_left_out else call, labels)

    def converts_in_pieces(self, call: Call) -> bool:
        return bool(call.arguments["hop"] != 1)

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        hop, scales = integer("hop", call.arguments["hop"]), self._scales(call)
        along = [Along(axis, hop if axis in axes else 1) for axis in range(ndim)]
        return [New("scale", np.array(scales) if scales else None), *along]

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        coefs, frequencies = super().labelled(call, labels, result[0]), result[1]
        if isinstance(labels, ArrayLabels) and "freq" not in coefs.coords:
            coefs = coefs.assign_coords(freq=(coefs.dims[0], frequencies))
        return coefs, frequencies

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if not (scales := self._scales(call)):
            return Division(reason="the host cannot read its scales")
        names = "wavelet", "method", "precision", "hop"
        bank = describe_bank(scales, *[call.arguments[name] for name in names])
        reach = (max([span(bank, scale) for scale in scales]) + 1) // 2
        halo = Halo(reach, reach, bank.hop, bank.hop)
        return Division({}, {axes[0]: halo}, f"its largest scale is {max(scales):g}")

    def varying(self, result: Any) -> tuple[Any, Callable[[Any], Any]]:
        return result[0], lambda coefs: (coefs, result[1])

    def _scales(self, call: Call) -> tuple[float, ...]:
        return checked_scales(call.arguments["scales"])[0]


class Synthesis(Rule):
    """An inverse whose bands are shaped as the signal."""

    takes_bands = True
    takes_long_tables = True

    def keeps_rows(self, call: Call) -> bool:
        return not call.arguments["causal"]


class Decimating(Rule):
    """Bands or a signal, of other sizes than the data along the transformed axes."""

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        return [Resampled(axis) if axis in axes else Along(axis) for axis in range(ndim)]


class DecimatedSynthesis(Decimating):
    takes_bands = True


class Wpdec(Decimating):
    def bare(self, call: Call, labels: Labels) -> Call:
        if isinstance(labels, TableLabels) and call.arguments["band_axis"] is not None:
            raise ValueError("band_axis must be None for a table, whose index names the bands")
        return super().bare(call, labels)

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        places, given = super().places(call, ndim, axes, shape), call.arguments["band_axis"]
        at = min(axes) if given is None else given % (ndim + 1)
        paths = None
        if len(axes) == 1 and shape[at] > 1:
            numbers = np.arange(shape[at])
            # The packets rise in frequency in the order of Gray's code.
            numbers = numbers ^ (numbers >> 1) if call.arguments["order"] == "freq" else numbers
            letters, levels = str.maketrans("01", "ad"), shape[at].bit_length() - 1
            paths = [f"{number:0{levels}b}".translate(letters) for number in numbers]
        return [*places[:at], New("band", paths), *places[at:]]


class Unstacking(Rule):
    """An inverse whose data has one axis more than the signal, which its axes do not count."""

    unfolds = True

    def __init__(self, name: str, place: Callable[[int], Place]) -> None:
        self.name, self.place = name, place

    def takes_variable(self, variable: Any) -> bool:
        return new_dimension(self.name, variable.dims) is not None

    def opened(self, call: Call, data: Any) -> Labels:
        if is_table(data):
            return TableLabels(data).unfolded(self.name)
        stacked = new_dimension(self.name, data.dims)
        is_first = self.name == "scale" and stacked is not None
        return labels_of(data.transpose(stacked, ...) if is_first else data)

    def bare(self, call: Call, labels: Labels) -> Call:
        argument, given = call.axis_name, call.arguments[call.axis_name]
        changes = {call.data_name: labels.values_of(call.data_name, labels.owner)}
        at = self._stacked_axis(call, labels)
        if at is not None and "band_axis" in call.arguments:
            changes["band_axis"] = at
            if is_default(given) and len(labels.dims) > 2:
                if call.arguments["band_axis"] is not None or at == len(labels.dims) - 1:
                    raise ValueError("axes must be given, since the bands were moved")
                # By default, wpdec has put the bands just before the axis that it took.
                changes[argument] = at
        names = [given] if isinstance(given, str) else given
        if isinstance(names, (list, tuple)) and all(isinstance(name, str) for name in names):
            if at is None:
                raise ValueError(f"{call.data_name} must have a dimension {self.name!r}")
            axes = tuple([axis - (axis > at) for axis in labels.axes(argument, names)])
            changes[argument] = axes if argument == "axes" else axes[0]
        return call.changed(changes)

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        at, axes = self._stacked_axis(call, labels), call.axes(result.shape)
        at = min(axes) if at is None else at
        own = [axis + (axis >= at) for axis in range(result.ndim)]
        places = [self.place(each) if i in axes else Along(each) for i, each in enumerate(own)]
        return labels.on(result, places, keeps_unit=True)

    def _stacked_axis(self, call: Call, labels: Labels) -> int | None:
        if (name := new_dimension(self.name, labels.dims)) is not None:
            return labels.dims.index(name)
        given = call.arguments.get("band_axis", 0)
        return None if given is None else integer("band_axis", given) % len(labels.dims)


RULES: Final[dict[str, Rule]] = {
    "cwt": Cwt(),
    "denoise": Denoise(),
    "estimate_sigma": EstimateSigma(),
    "features": Features(),
    "icwt": Unstacking("scale", Along),
    "imodwt": Synthesis(),
    "modwt": Modwt(),
    "shrink": Shrink(),
    "wavedec3": Decimating(),
    "waverec3": DecimatedSynthesis(),
    "wpdec": Wpdec(),
    "wprec": Unstacking("band", Resampled),
}
