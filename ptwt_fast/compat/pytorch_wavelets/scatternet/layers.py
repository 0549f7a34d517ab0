"""The scattering layers of (N, C, H, W) images."""

import math
from collections.abc import Sequence
from typing import Any, Final

import torch
from torch import Tensor

from ...._arguments.warn import warn
from ...._runtime.torch_private import constant, hold_their_values
from ...._transforms.dualtree import levels, scattering
from .. import _dual_tree as tree
from ..dwt.lowlevel import int_to_mode, mode_to_int

__all__ = ["ScatLayer", "ScatLayerj2"]

_DIAGONALS: Final = 1, 4


class _Scattering(tree.TreeModule):
    # Whether a high-pass filter stands in for a band-pass one. A pickle of the original has none.
    _lacks_band_pass: bool = False

    def __init__(
        self, biort: Any, qshift: Any, mode: str, magbias: float, combine_colour: bool
    ) -> None:
        """``qshift`` is None for the first order."""
        super().__init__()
        self.biort, self.mode_str = biort, tree.check_mode(mode, 1 if qshift is None else 2)
        self.mode = mode_to_int(mode)
        if not math.isfinite(magbias):
            raise ValueError(f"magbias must be finite, got {magbias}")
        self.magbias, self.combine_colour = magbias, combine_colour
        self.bandpass_diag = isinstance(biort, str) and biort == tree.BAND_PASS[0]
        if self.bandpass_diag:
            if qshift is not None and not (isinstance(qshift, str) and qshift == tree.BAND_PASS[1]):
                raise ValueError(f"biort={biort!r} needs qshift={tree.BAND_PASS[1]!r}")
            biort, qshift = "near_sym_b", qshift and "qshift_b"

        taps: tree.Taps = {}
        for level in tree.first_taps(biort), {} if qshift is None else tree.qshift_taps(qshift):
            taps |= level
            # We have no band-pass filters, so the high-pass ones stand in until some are loaded.
            if self.bandpass_diag:
                taps |= {f"h2{name[2]}": level[name] for name in level if name[1] == "1"}
        self._hold(taps, as_parameters=True)
        self._lacks_band_pass = self.bandpass_diag

    def _load_from_state_dict(self, *arguments: Any, **keywords: Any) -> None:
        super()._load_from_state_dict(*arguments, **keywords)
        state, prefix = arguments[:2]
        names = [name for name in self._parameters if name.startswith("h2")]
        if names and all(prefix + name in state for name in names):
            # A checkpoint may have come from a layer of ours that had only the stand-ins.
            pairs = [(getattr(self, name), getattr(self, f"h1{name[2]}")) for name in names]
            self._lacks_band_pass = any(
                hold_their_values(pair) and torch.equal(*pair) for pair in pairs
            )

    def _scatter(self, images: Tensor, order: int) -> Tensor:
        if self.combine_colour and images.shape[1] != 3:
            raise ValueError(f"combine_colour needs 3 channels, got x of {tuple(images.shape)}")
        filters, bias = self._filters(images), float(self.magbias)
        margin = tree.zero_margin(int_to_mode(self.mode), order, filters)
        images = tree.with_zeros(images, margin)
        if not (self.combine_colour or self.bandpass_diag):
            return tree.cropped(scattering.scatter(images, order, filters, bias), margin)
        if self._lacks_band_pass:
            _warn_of_stand_ins()
        band_pass = self._filters(images, 2) if self.bandpass_diag else None

        def split(images: Tensor, is_first: bool) -> Sequence[Tensor]:
            low, high = levels.decompose(images, 2, [True], filters, is_first)
            if band_pass is None:
                return low, high
            _, diagonal = levels.decompose(images, 2, [True], band_pass, is_first)
            oriented = [(diagonal if i in _DIAGONALS else high)[:, :, i] for i in range(6)]
            return low, torch.stack(oriented, 2)

        result = scattering.composed(images, order, split, bias, self.combine_colour)
        return tree.cropped(result, margin)

    def extra_repr(self) -> str:
        return f"biort={self.biort!r}, mode={self.mode_str!r}, magbias={self.magbias}"


class ScatLayer(_Scattering):
    """First-order scattering: (N, C, H, W) becomes (N, 7C, H / 2, W / 2), rounded up.

    The channels are the 2 x 2 means of the first level's low band, and then for each orientation
    sqrt(|z|^2 + magbias^2) - magbias of its high band. With ``combine_colour``, |z|^2 is summed
    over three channels, which gives 9. ``mode`` is ``"symmetric"`` or ``"zero"``.

    With ``biort="near_sym_b_bp"``, a call warns until a checkpoint of the original is loaded.
    """

    def __init__(
        self,
        biort: Any = "near_sym_a",
        mode: str = "symmetric",
        magbias: float = 1e-2,
        combine_colour: bool = False,
    ) -> None:
        super().__init__(biort, None, mode, magbias, combine_colour)

    def forward(self, x: Tensor) -> Tensor:
        return tree.as_given(self._scatter(tree.images_of(x), 1), x)


class ScatLayerj2(_Scattering):
    """Second-order scattering over two levels: (N, C, H, W) becomes (N, 49C, H / 4, W / 4).

    The image first grows to multiples of 8, by copies of its outermost rows and columns.
    ``combine_colour`` gives 51 channels.
    """

    def __init__(
        self,
        biort: Any = "near_sym_a",
        qshift: Any = "qshift_a",
        mode: str = "symmetric",
        magbias: float = 1e-2,
        combine_colour: bool = False,
    ) -> None:
        if qshift is None:
            raise ValueError("qshift must be a name or the filters h0a, h0b, h1a, h1b, got None")
        super().__init__(biort, qshift, mode, magbias, combine_colour)
        self.qshift = qshift

    def forward(self, x: Tensor) -> Tensor:
        images = tree.images_of(x)
        for axis in 2, 3:
            size, missing = images.shape[axis], -images.shape[axis] % 8
            if size < 3:
                raise ValueError(f"x must have at least 3 x 3 pixels, got shape {tuple(x.shape)}")
            before, after = missing // 2, (missing + 1) // 2
            if torch.compiler.is_compiling() and not _is_known(missing == 0):
                # Slices that may be empty would tie the program to the sizes that it has met.
                places = torch.arange((size + 7) // 8 * 8, device=images.device) - before
                places = places + before * (places < 0) - after * (places >= size)
                images = images.index_select(axis, places)
            # A trace must also hold the copies that other sizes need.
            elif torch.jit.is_tracing() or missing:
                ends = images.narrow(axis, 0, before), images.narrow(axis, size - after, after)
                images = torch.cat([ends[0], images, ends[1]], axis)
        return tree.as_given(self._scatter(images, 2), x)


def _is_known(condition: Any) -> bool:
    return torch.fx.experimental.symbolic_shapes.statically_known_true(condition)


@constant
def _warn_of_stand_ins() -> None:
    """As a constant, it also warns while torch.compile traces the layer."""
    warn(
        f"the band-pass filters of {tree.BAND_PASS[0]!r} are licensed for research only and not "
        "included, so this layer's diagonal magnitudes are about 44% off pytorch_wavelets'. Give "
        "load_state_dict a checkpoint of the original layer, or ask for 'near_sym_b', whose values "
        "these are.",
        UserWarning,
    )
