"""The rule of ``cwt``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._arguments.default_axis import is_default
from ..._arguments.integers import Axes, integer
from ..._arguments.labels import Along, ArrayLabels, Labels, New, Place, is_instance
from ..._transforms.continuous.arguments import checked_scales, describe_bank
from ..._transforms.continuous.bank import span
from ..call import Call, Division, Halo, Rule, Shape
from ..lazy import is_lazy


class Cwt(Rule):
    is_divisible = True
    keeps_unit = False

    def takes_labels(self, call: Call) -> bool:
        """A call that PyWavelets can make gives its arrays."""
        is_named = isinstance(call.arguments["axis"], str)
        return is_named or (
            is_instance(call.data, "xarray", "DataArray") and is_lazy(call.data.data)
        )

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
