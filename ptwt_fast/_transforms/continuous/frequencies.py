"""From scales to frequencies and back, in agreement with the frequencies that ``cwt`` returns."""

from typing import Any

import numpy as np
import pywt

from ..._arguments.warn import warn
from .arguments import mother_of
from .mother import FAMILIES, NO_TABLE, centre_frequency, peak_frequency

_NAMED_BY_CENTRE = tuple(name for name, own in FAMILIES.items() if "center_frequency" in own)


def central_frequency(wavelet: Any, precision: int | None = None) -> float:
    """The frequency of a continuous or discrete wavelet at scale 1, in cycles per sample.

    For ``cmor``, ``shan`` and ``fbsp`` it is the centre in the name. For the others, and whenever a
    ``precision`` is given, it is PyWavelets': the peak of the spectrum of ``2**precision`` samples
    of the wavelet, by default 256.
    """
    name = wavelet if isinstance(wavelet, str) else getattr(wavelet, "name", "")
    is_discrete = isinstance(wavelet, pywt.Wavelet)
    if precision is None and not is_discrete and name.lower().startswith(_NAMED_BY_CENTRE):
        return centre_frequency(NO_TABLE, *mother_of(wavelet, NO_TABLE))

    if not isinstance(wavelet, (pywt.Wavelet, pywt.ContinuousWavelet)):
        wavelet = pywt.DiscreteContinuousWavelet(wavelet)
    # A discrete wavelet gives its scaling function first, and then the wavelet of its analysis.
    *functions, times = wavelet.wavefun(8 if precision is None else precision)
    return peak_frequency(functions[min(1, len(functions) - 1)], float(times[-1] - times[0]))


def scale2frequency(wavelet: Any, scale: Any, precision: int | None = None) -> Any:
    """The frequency of each scale, in cycles per sample. See ``central_frequency``."""
    return central_frequency(wavelet, precision) / _divisor(scale)


def frequency2scale(wavelet: Any, freq: Any, precision: int | None = None) -> Any:
    """The scale of each frequency, given in cycles per sample. See ``central_frequency``."""
    return central_frequency(wavelet, precision) / _divisor(freq)


def centrfrq(*args: Any, **kwargs: Any) -> float:
    """PyWavelets' deprecated name of ``central_frequency``."""
    _warn_of_renaming("centrfrq", "central_frequency")
    return central_frequency(*args, **kwargs)


def scal2frq(*args: Any, **kwargs: Any) -> Any:
    """PyWavelets' deprecated name of ``scale2frequency``."""
    _warn_of_renaming("scal2frq", "scale2frequency")
    return scale2frequency(*args, **kwargs)


def _divisor(values: Any) -> Any:
    return np.asarray(values) if isinstance(values, (list, tuple, range)) else values


def _warn_of_renaming(old: str, new: str) -> None:
    # These are PyWavelets' words, which users' filters of warnings match.
    message = (
        f"`{old}` has been renamed to `{new}` and will be removed in a future version of pywt."
    )
    warn(message, DeprecationWarning)
