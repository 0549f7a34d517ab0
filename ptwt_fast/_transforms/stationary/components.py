"""The components of a multiresolution analysis: each is the inverse transform of one band alone.

The stationary transform needs no band for that. Filters that wrap commute, so the analysis and the
synthesis of a band are together one filter, and all components are the bands of one cascade. Its
filters are the *products* of the two low-pass and of the two high-pass filters, with 2F - 1 taps.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pywt
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.operands import operand, run_on
from ..._arguments.per_axis import per_axis
from ..._arguments.verdicts import check_fixed_aligned
from ..._arguments.wavelets import Wavelets, constant_of_wavelet, taps_of
from ..._cascade import description, stationary
from ..._cascade.cascade import Cascade
from ..._cascade.reference.form import as_result
from ..._runtime.dtypes import widened
from .bands import cropping, maps_of, select
from .extension import Margins, margins_for, with_margins
from .selection import LOWEST, TRIMMED, band_count
from .succession import in_succession


def all_components(
    data: Array, wavelet: Wavelets, codes: Sequence[int], plain: Cascade, *, adds_up: bool
) -> list[Array]:
    """One component for each band of ``plain``, which is the analysis of fixed filters.

    With ``adds_up``, the high-pass product is all that the low-pass product leaves. That is the
    same filter if the wavelet reconstructs exactly.
    """
    signal = operand("data", data, wavelet)
    cascade, all_margins = _described(wavelet, codes, plain, signal.shape, adds_up)
    firsts = [[each.before for each in all_margins]] * band_count(cascade, TRIMMED)
    return select(data, signal, all_margins, cascade, cropping(all_margins, firsts))


def first_component(data: Array, wavelet: Wavelets, codes: Sequence[int], plain: Cascade) -> Array:
    """The same for the approximation alone. Its filter is separable, so an axis goes at a time."""
    given = operand("data", data, wavelet)
    cascade, all_margins = _described(wavelet, codes, plain, given.shape, False)
    # On the CPU we promise to round half types only once.
    is_widened = isinstance(given, Tensor) and given.is_cpu and len(all_margins) > 1
    signal = widened(given) if is_widened else given
    maps = []
    for i, margins in enumerate(all_margins):
        of_axis = (cascade.modes[i],), (cascade.filter_lengths[i],), (cascade.taps[i],)
        along_one = Cascade((margins.axis,), *of_axis, cascade.levels, 0)
        maps += maps_of(
            signal, [margins], along_one, cropping([margins], [[margins.before]], LOWEST)
        )
    (low,) = run_on(data, in_succession(maps), [signal])
    return low.to(given.dtype) if is_widened and isinstance(data, Tensor) else low


def components_of_bank(
    data: Array, wavelet: Wavelets, codes: Sequence[int], plain: Cascade, only_first: bool
) -> list[Array]:
    """The same for taps in tensors, which may need gradients. They do go through the bands."""
    signal = operand("data", data, wavelet)
    all_margins = _margins(plain, codes, signal.shape)
    longer = with_margins(signal, all_margins)

    def invert(bands: list[Any]) -> Array:
        whole = part = stationary.reconstruct(bands, wavelet, plain.axes, norm=True)
        for margins in all_margins if longer is not signal else ():
            part = part.narrow(margins.axis, margins.before, signal.shape[margins.axis])
        return whole if part is whole else as_result(part, signal)

    bands = stationary.decompose(longer, wavelet, plain.levels, plain.axes, norm=True)
    return arrays.like(data, inverted_one_by_one(invert, bands, len(plain.axes), only_first))


def inverted_one_by_one(
    invert: Callable[[list[Any]], Array], bands: list[Any], axis_count: int, only_first: bool
) -> list[Array]:
    """The inverse of each band alone. It takes each out of the flat list, to free its memory."""
    components, per_level = [], 2**axis_count - 1
    for index in range(1 if only_first else len(bands)):
        # The levels that are coarser than this band's would only invert zeros.
        skipped = max(index - 1, 0) // per_level * per_level
        alone = [None] * (len(bands) - skipped)
        alone[index - skipped], bands[index] = bands[index], None
        components.append(invert(alone))
    return components


def _margins(plain: Cascade, codes: Sequence[int], shape: Sequence[int]) -> list[Margins]:
    reaches = [stationary.reach(length, plain.levels) for length in plain.filter_lengths]
    return [
        margins_for(axis, code, shape[axis], reach, reach)
        for axis, code, reach in zip(plain.axes, codes, reaches, strict=True)
    ]


def _described(
    wavelet: Wavelets, codes: Sequence[int], plain: Cascade, shape: Sequence[int], adds_up: bool
) -> tuple[Cascade, list[Margins]]:
    taps = description.recall(_all_products, wavelet, "periodic", len(plain.axes), adds_up)
    cascade = plain._replace(filter_lengths=tuple([len(each) // 2 for each in taps]), taps=taps)
    return cascade, _margins(plain, codes, shape)


def _all_products(
    wavelet: Wavelets, mode: str, axis_count: int, adds_up: bool
) -> tuple[tuple[float, ...], ...]:
    entries = per_axis("wavelet", wavelet, axis_count)
    check_fixed_aligned(entries, decimated=False)
    return tuple([_products(entry, adds_up) for entry in entries])


@constant_of_wavelet
def _products(wavelet: str | pywt.Wavelet, adds_up: bool) -> tuple[float, ...]:
    _, analysis, synthesis = taps_of(wavelet)
    pairs = zip(np.reshape(analysis, (2, -1)), np.reshape(synthesis, (2, -1)), strict=True)
    products = np.array([np.convolve(first, second[::-1]) / 2 for first, second in pairs])
    # Haar's products are 1/4 and 1/2, but for the rounding of its taps. Without that error, the
    # details of a constant are exactly 0.
    simple = np.round(products * 4) / 4
    products = simple if np.abs(products - simple).max() < 1e-15 else products
    if adds_up:
        products[1] = np.eye(1, products.shape[1], products.shape[1] // 2)[0] - products[0]
    return tuple(products.ravel().tolist())
