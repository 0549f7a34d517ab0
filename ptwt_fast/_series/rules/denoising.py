"""The rules of ``shrink``, ``denoise`` and ``estimate_sigma``."""

from typing import Any

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import Axes, integer
from ..._arguments.labels import Place
from ..._transforms.denoising.denoise import _SPARED_LEVELS
from ..._transforms.denoising.methods import FIXED_METHODS, fixed_factor
from ..._transforms.denoising.shrink import shrinkage_cascade
from ..call import Call, Division, Rule, Shape, batch_places
from ..long_signals.calls import is_walkable, signal_of
from ..long_signals.census import Census
from ..long_signals.denoise import denoise_into
from .kinds import Filtering, filtered


class Shrink(Filtering):
    per_signal: tuple[str, ...] = ("threshold",)
    spared_levels = 0

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if call.arguments["transform"] == "dtcwt":
            return Division(reason="the dual tree's grid depends on the length of the whole signal")
        wavelet, mode, level = [call.arguments[name] for name in ("wavelet", "mode", "level")]
        if level is None:
            level = shrinkage_cascade(wavelet, mode, axes, shape, None, self.spared_levels).levels
        return filtered(call, axes, integer("level", level), decimates=True)


class Denoise(Shrink):
    per_signal = ("sigma",)
    spared_levels = _SPARED_LEVELS

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if call.arguments["sigma"] is None:
            return Division(reason="the noise is estimated from a median over the whole signal")
        if (method := call.arguments["method"]) not in FIXED_METHODS:
            return Division(reason=f"{method} takes its thresholds from the whole signal")
        return super().division(call, shape, axes, empty)

    def walks(self, call: Call) -> bool:
        given = call.arguments
        is_plain = (given["transform"], given["noise"]) == ("dwt", "global")
        has_rule = given["method"] in ("BayesShrink", *FIXED_METHODS)
        return is_plain and has_rule and is_walkable(call)

    def walked(self, call: Call, result: Array) -> bool:
        given = call.arguments
        sigma = None if given["sigma"] is None else arrays.as_array("sigma", given["sigma"]).item()
        signal = signal_of(call, given["level"], self.spared_levels)
        kind = given["kind"] or "soft"
        return denoise_into(result.squeeze(), signal, given["method"], kind, sigma)

    def for_piece(self, call: Call, share: tuple[int, int]) -> Call:
        if share[0] == share[1]:
            return call
        # The threshold is to be the whole signal's. That of VisuShrink is never 0, so we scale it.
        wanted = fixed_factor(call.arguments["method"], share[1])
        factor = wanted / fixed_factor("VisuShrink", share[0])
        return call.changed({"method": "VisuShrink", "sigma": call.arguments["sigma"] * factor})


class EstimateSigma(Rule):
    takes_long_tables = True
    is_divisible = True

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def walks(self, call: Call) -> bool:
        return is_walkable(call)

    def walked(self, call: Call, result: Array) -> bool:
        sigma = Census(signal_of(call, 1)).sigma()
        if sigma is not None:
            result[...] = sigma
        return sigma is not None

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        return batch_places(ndim, axes)

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        return Division(reason="the estimate is a median over the whole signal")
