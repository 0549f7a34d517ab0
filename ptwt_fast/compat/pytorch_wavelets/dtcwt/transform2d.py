"""The dual-tree complex transform of (N, C, H, W) images."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from torch import Tensor, nn

from ...._arguments.arrays import to_tensors
from ...._arguments.integers import checked_level, integer, shape_sizes
from ...._runtime.dtypes import widened
from ...._transforms.dualtree import levels
from .. import _dual_tree as tree
from .._filters import checked_tensor
from .._module import split_coeffs

__all__ = ["DTCWTForward", "DTCWTInverse"]

# Where the maps have the orientations, and the real and imaginary parts.
_OWN_PLACES: Final = 2, 5


class DTCWTForward(tree.TreeModule):
    """``J`` levels of the dual tree.

    Args:
        biort: The name of the first level's filters, or ``(h0o, h1o)``.
        qshift: The name of the later levels' filters, or ``(h0a, h0b, h1a, h1b)``. The names of
            Kingsbury's tables give our filters of the same lengths, until a checkpoint is loaded.
        J: The number of levels.
        skip_hps: Whether to leave the high band out, for all levels or for each from the finest.
        include_scale: Whether to return the low band, likewise.
        o_dim: The axis of a high band that has its six orientations.
        ri_dim: The axis that has its real and imaginary parts.
        mode: ``"symmetric"``, or for one level also ``"zero"``.
    """

    def __init__(
        self,
        biort: Any = "near_sym_a",
        qshift: Any = "qshift_a",
        J: int = 3,
        skip_hps: Any = False,
        include_scale: Any = False,
        o_dim: int = 2,
        ri_dim: int = -1,
        mode: str = "symmetric",
    ) -> None:
        super().__init__()
        count = checked_level(integer("J", J)) or 0
        _places(o_dim, ri_dim)
        self.biort, self.qshift, self.J = biort, qshift, count
        self.o_dim, self.ri_dim, self.mode = o_dim, ri_dim, tree.check_mode(mode, count)
        self.skip_hps = _per_level("skip_hps", skip_hps, count)
        self.include_scale = _per_level("include_scale", include_scale, count)
        self._hold(tree.first_taps(biort) | tree.qshift_taps(qshift))

    def forward(self, x: Tensor) -> tuple[Any, Any]:
        """The low band, and a list of the high bands from the finest.

        If ``include_scale`` has a level, the first is a list too. A band that is left out is a
        tensor without axes.
        """
        low, count = tree.images_of(x), checked_level(integer("J", self.J))
        if not count:
            return x, None
        skipped = _per_level("skip_hps", self.skip_hps, count)
        included = _per_level("include_scale", self.include_scale, count)
        filters, places = self._filters(low), _places(self.o_dim, self.ri_dim)
        margin = tree.zero_margin(self.mode, count, filters)
        low = tree.with_zeros(low, margin)

        # One call goes as far as the next low band that is wanted.
        lows: list[Tensor | None] = []
        highs: list[Tensor | None] = []
        for end in [j + 1 for j in range(count) if included[j] or j + 1 == count]:
            kept = [not each for each in skipped[len(lows) : end]]
            made = list(levels.decompose(low, 2, kept, filters, has_first=not lows))
            low = made.pop(0)
            for is_kept in kept:
                lows.append(None)
                highs.append(tree.cropped(made.pop(), margin, 3) if is_kept else None)
            lows[-1] = tree.cropped(low, 2 * margin)

        def returned(band: Any) -> Tensor:
            return tree.as_given(low.new_zeros(()) if band is None else band.contiguous(), x)

        bands = [returned(h if h is None else h.movedim(_OWN_PLACES, places)) for h in highs]
        if not any(included[:count]):
            return returned(lows[-1]), bands
        return [returned(lows[j] if included[j] else None) for j in range(count)], bands


class DTCWTInverse(tree.TreeModule):
    """The inverse of ``DTCWTForward``. Custom filters are those of synthesis, ``g0o`` and so on."""

    _IS_ANALYSIS = False

    def __init__(
        self,
        biort: Any = "near_sym_a",
        qshift: Any = "qshift_a",
        o_dim: int = 2,
        ri_dim: int = -1,
        mode: str = "symmetric",
    ) -> None:
        super().__init__()
        _places(o_dim, ri_dim)
        self.biort, self.qshift = biort, qshift
        self.o_dim, self.ri_dim, self.mode = o_dim, ri_dim, tree.check_mode(mode, 1)
        self._hold(tree.first_taps(biort, False) | tree.qshift_taps(qshift, False))

    def forward(self, coeffs: tuple[Any, Any], shape: Sequence[int] | None = None) -> Tensor:
        """A band that is None, empty or without axes stands for zeros.

        The result is the largest image that has these bands, unless ``shape`` gives its height and
        width. So odd sizes come back one longer, and without the finest band others may too.
        """
        low, highs = split_coeffs((coeffs[0], ()) if _has_no_levels(coeffs) else coeffs)
        given = [_unless_absent(band) for band in (low, *highs)]
        checked_level(len(highs))
        present = [band for band in given if band is not None]
        if not present:
            raise ValueError("coeffs must hold at least one band that is not absent")
        present = to_tensors("coeffs", present)
        if not highs:
            return present[0]
        like, bands = present[0], self._in_our_layout(given, present)

        signal_shape, sizes = levels.longest_signal(bands, 2), shape_sizes(shape)
        if sizes is not None and len(sizes) != 2:
            raise ValueError(f"shape must be the height and the width, got {sizes}")
        signal_shape = (*signal_shape[:2], *(sizes or signal_shape[2:]))
        if wrong := levels.misfit(bands, signal_shape, 2):
            place, wanted = wrong
            name = f"coeffs[1][{len(highs) - place}]" if place else "coeffs[0]"
            raise ValueError(
                f"{name} does not fit an image of shape {signal_shape}: it must have the sizes "
                f"{wanted}, got {tuple(given[place].shape)}"  # type: ignore[union-attr]
            )

        filters = self._filters(next(band for band in bands if band is not None))
        margin = tree.zero_margin(self.mode, len(highs), filters)
        if not margin:
            return tree.as_given(levels.reconstruct(bands, signal_shape, 2, filters), like)
        pads = (2 * margin,) * 4, (0, 0, *(margin,) * 4)
        bands = [b if b is None else nn.functional.pad(b, pads[i]) for i, b in enumerate(bands)]
        framed = levels.reconstruct(bands, levels.longest_signal(bands, 2), 2, filters)
        height, width = signal_shape[2:]
        image = framed.narrow(2, 2 * margin, height).narrow(3, 2 * margin, width)
        return tree.as_given(image.contiguous(), like)

    def _in_our_layout(
        self, given: list[Tensor | None], present: list[Tensor]
    ) -> list[Tensor | None]:
        places, rest = _places(self.o_dim, self.ri_dim), iter(present)
        bands: list[Tensor | None] = []
        for band in [None if each is None else widened(next(rest)) for each in given]:
            if band is not None and (band.is_complex() or band.ndim != (6 if bands else 4)):
                raise ValueError(
                    "coeffs must be real, with 4 axes for the low band and 6 for a high band, got "
                    f"{band.dtype} of shape {tuple(band.shape)}"
                )
            bands.append(band.movedim(places, _OWN_PLACES) if bands and band is not None else band)
        return bands


def _places(o_dim: int, ri_dim: int) -> tuple[int, int]:
    orientations, parts = integer("o_dim", o_dim), integer("ri_dim", ri_dim)
    if not (-6 <= orientations < 6 and -6 <= parts < 6) or orientations % 6 == parts % 6:
        raise ValueError(f"o_dim and ri_dim must be two of the six axes, got {o_dim} and {ri_dim}")
    return orientations % 6, parts % 6


def _per_level(name: str, flags: Any, count: int) -> list[bool]:
    if not isinstance(flags, (list, tuple, np.ndarray)):
        return [bool(flags)] * count
    if len(flags) < count:
        raise ValueError(f"{name} must have an entry for each of the {count} levels, got {flags}")
    return [bool(flag) for flag in flags]


def _has_no_levels(coeffs: Any) -> bool:
    return isinstance(coeffs, (tuple, list)) and len(coeffs) == 2 and coeffs[1] is None


def _unless_absent(band: Any) -> Tensor | None:
    if band is None or checked_tensor("each band of coeffs", band).shape in ((), (0,)):
        return None
    return band  # type: ignore[no-any-return]
