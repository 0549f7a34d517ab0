"""Each library's way to do a case, behind one interface."""

import functools
import importlib
import importlib.resources
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

import ptwt_fast

from .cases import Case


class Transform(NamedTuple):
    analyse: Callable[[Tensor], Any]
    synthesise: Callable[[Any], Tensor]
    bands: Callable[[Any], list[Tensor]]  # of the coefficients, in the order of pywt.wavedecn


class NotOfferedError(Exception):
    """The library has no function for the case."""


def bands_of(coefficients: Any) -> list[Any]:
    """The bands in one of PyWavelets' containers."""
    bands = [coefficients[0]]
    for level in coefficients[1:]:
        if isinstance(level, dict):
            bands += [level[key] for key in sorted(level)]
        elif isinstance(level, tuple):
            bands += [level[1], level[0], level[2]]
        else:
            bands.append(level)
    return bands


def pywt_style(library: Any, case: Case, inverse_arguments: dict[str, Any]) -> Transform:
    suffix = {1: "", 2: "2", 3: "3"}[len(case.axes)]
    axis: dict[str, Any] = {} if case.has_trailing_axes else {"axis": case.axes[0]}
    if not hasattr(library, "wavedec" + suffix):
        suffix, axis = "n", {"axes": case.axes}
    analyse, synthesise = (getattr(library, name + suffix) for name in ("wavedec", "waverec"))
    return Transform(
        lambda signal: analyse(signal, case.wavelet, mode=case.mode, level=case.level, **axis),
        lambda coefficients: synthesise(coefficients, case.wavelet, **inverse_arguments, **axis),
        bands_of,
    )


def ours(case: Case) -> Transform:
    return pywt_style(ptwt_fast, case, {"mode": case.mode})


def _ptwt(case: Case) -> Transform:
    return pywt_style(importlib.import_module("ptwt"), case, {})


def _modules(library: Any, names: dict[int, tuple[str, str]], case: Case) -> Transform:
    """Modules on (batch, channel, ...) that return (approximation, details finest first)."""
    count = len(case.axes)
    if count not in names or not case.has_trailing_axes:
        raise NotOfferedError
    forward, inverse = (getattr(library, name) for name in names[count])
    analyse = forward(J=case.level, wave=case.wavelet, mode=case.mode).cuda()
    synthesise = inverse(wave=case.wavelet, mode=case.mode).cuda()
    needs_channel = len(case.shape) == count + 1

    def bands(coefficients: Any) -> list[Tensor]:
        approximation, details = coefficients
        levels = [each if count == 1 else each.unbind(2) for each in reversed(details)]
        return [b.squeeze(1) if needs_channel else b for b in bands_of([approximation, *levels])]

    return Transform(lambda x: analyse(x.unsqueeze(1) if needs_channel else x), synthesise, bands)


@functools.cache
def import_pytorch_wavelets() -> Any:
    """It opens its tables through pkg_resources, which setuptools no longer has."""
    stand_in: Any = types.ModuleType("pkg_resources")
    stand_in.resource_stream = lambda at, name: (importlib.resources.files(at) / name).open("rb")
    sys.modules.setdefault("pkg_resources", stand_in)
    return importlib.import_module("pytorch_wavelets")


def _pytorch_wavelets(case: Case) -> Transform:
    names = {1: ("DWT1DForward", "DWT1DInverse"), 2: ("DWTForward", "DWTInverse")}
    return _modules(import_pytorch_wavelets(), names, case)


def _torchwavelets(case: Case) -> Transform:
    names = {1: ("DWT1D", "IDWT1D"), 2: ("DWT2D", "IDWT2D")}
    return _modules(importlib.import_module("torchwavelets"), names, case)


PEERS: dict[str, Callable[[Case], Transform]] = {
    "ptwt": _ptwt,
    "pytorch_wavelets": _pytorch_wavelets,
    "torchwavelets": _torchwavelets,
}
