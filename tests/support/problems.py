"""Random problems for the property tests.

Filter lengths and dtypes select a kernel, which takes a second to compile, so they come from a
fixed pool of variants. Modes, sizes, axes, strides and the values of the taps are drawn freely.
"""

from typing import NamedTuple

import pywt
import torch
from hypothesis import strategies as st
from torch import bfloat16, complex64, complex128, float16, float32, float64

from .layouts import LAYOUTS
from .oracle import MODES, TOLERANCE


class Variant(NamedTuple):
    filter_lengths: tuple[int, ...]
    dtype: torch.dtype

    def __str__(self):
        return f"{'x'.join(map(str, self.filter_lengths))}-{str(self.dtype).removeprefix('torch.')}"


def _variants(filter_lengths_by_dtype):
    return [
        Variant(filter_lengths, dtype)
        for dtype, choices in filter_lengths_by_dtype.items()
        for filter_lengths in choices
    ]


# The emulation takes the fewest, the CPU alone the few, and a machine with a GPU all. The CPU's
# kernels serve any filter length. --thorough moves each of the first two up to the next list.
FEWEST_VARIANTS = _variants({float32: [(8,)], float64: [(4,)]})
FEW_VARIANTS = FEWEST_VARIANTS + _variants(
    {
        float32: [(2,), (2, 2), (8, 8), (4, 4, 4)],
        float64: [(40,), (4, 4), (6, 2), (2, 4, 6), (2, 4, 2, 4)],
        float16: [(4,)],
        bfloat16: [(2, 2)],
        complex64: [(4, 4)],
    }
)
VARIANTS = FEW_VARIANTS + _variants(
    {
        float32: [(6,), (16,), (102,), (4, 4), (10, 10), (20, 20), (40, 4), (2, 2, 2), (8, 8, 8)],
        float64: [(2,), (10,), (12, 12), (8, 8, 8), (4, 24, 2), (2, 2, 2, 2, 2)],
        float16: [(8,), (4, 4), (2, 2, 2)],
        bfloat16: [(8,), (8, 8), (4, 4, 4)],
        complex64: [(8,), (2, 2, 2)],
        complex128: [(4,), (6, 2)],
    }
)

# The largest sizes, by number of axes. They span several tiles of a kernel.
_LARGE = {1: (20000,), 2: (70, 700), 3: (20, 40, 300)}
_SMALL = {1: 70, 2: 24, 3: 11}

WAVELETS = pywt.wavelist(kind="discrete")
# The tables of the others are too coarse to reconstruct to double precision.
EXACT_WAVELETS = [
    name
    for name in WAVELETS
    if not name.startswith(("sym", "dmey")) and name[-3:] not in ("4.4", "5.5", "6.8")
]


class Problem(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype
    layout: str
    seed: int
    wavelets: tuple[str, ...]
    modes: tuple[str, ...]
    level: int
    axes: tuple[int, ...]

    def signal(self, device):
        torch.manual_seed(self.seed)
        return self.laid_out(torch.randn(self.shape, dtype=self.dtype).to(device))

    def laid_out(self, tensor):
        return LAYOUTS[self.layout](tensor)

    @property
    def analysis(self):
        """The arguments of ``wavedecn`` after the data."""
        return self.wavelets, self.modes, self.level, self.axes

    @property
    def synthesis(self):
        """The arguments of ``waverecn`` after the bands."""
        return self.wavelets, self.modes, self.axes

    @property
    def sizes(self):
        return tuple(self.shape[axis] for axis in self.axes)


@st.composite
def problems(draw, variant, wavelets=WAVELETS):
    count = len(variant.filter_lengths)
    large = count in _LARGE and draw(st.sampled_from([False, False, False, True]))
    if large:
        sizes = [draw(st.integers(limit // 3, limit)) for limit in _LARGE[count]]
    else:
        sizes = [draw(st.integers(1, _SMALL.get(count, 5))) for _ in range(count)]

    # Batch axes go before, between and after the transformed ones.
    leading = draw(st.sampled_from([(), (2,)] if large else [(), (1,), (3,), (2, 3), (37,)]))
    between = draw(st.sampled_from([(), (), (), (2,)])) if count > 1 and not large else ()
    trailing = draw(st.sampled_from([(), (), (), (3,)] + [(32,)] * (count == 1 or not large)))
    if count > 2 and trailing:
        leading = leading[:1] if leading != (37,) else ()
    shape = (*leading, sizes[0], *between, *sizes[1:], *trailing)
    first = len(leading)
    axes = [first, *range(first + 1 + len(between), first + len(between) + count)]

    # Each axis keeps its filter length in every order, so that the order costs no kernel.
    order = draw(st.permutations(range(count)))
    names = [
        draw(st.sampled_from([w for w in wavelets if pywt.Wavelet(w).dec_len == length]))
        for length in variant.filter_lengths
    ]
    # Extrapolation grows with every level and axis, and half types would overflow.
    deepest = 2 if count > 2 or variant.dtype.itemsize == 2 else 7 if count == 1 else 4
    level = draw(st.integers(1, deepest))
    modes = _draw_modes(draw, variant, sizes, level)
    return Problem(
        shape=shape,
        dtype=variant.dtype,
        layout=draw(st.sampled_from(list(LAYOUTS))),
        seed=draw(st.integers(0, 2**16)),
        wavelets=tuple(names[i] for i in order),
        modes=tuple(modes[i] for i in order),
        level=level,
        axes=tuple(axes[i] - draw(st.sampled_from([0, len(shape)])) for i in order),
    )


def _draw_modes(draw, variant, sizes, level):
    # Extrapolating an approximation multiplies its rounding errors by about half the filter length,
    # in PyWavelets as here. Problems that lose more digits than the tolerance has are left out.
    headroom = TOLERANCE[variant.dtype] / torch.finfo(variant.dtype).eps / 4
    modes = []
    for size, filter_length in zip(sizes, variant.filter_lengths, strict=True):
        growth = (filter_length / 2) ** (level - 1)
        extrapolating = ["smooth", "antireflect"] if size < filter_length else ["smooth"]
        excluded = list(extrapolating) if growth > max(headroom, 1) else []
        for _ in range(level):
            excluded += ["reflect", "antireflect"] * (size == 1)
            size = pywt.dwt_coeff_len(size, filter_length, "reflect")
        modes.append(draw(st.sampled_from([mode for mode in MODES if mode not in excluded])))
        headroom /= growth if modes[-1] in extrapolating else 1
    return modes
