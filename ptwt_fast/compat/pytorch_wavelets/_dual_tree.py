"""What the dual tree's four modules share: filters under the original's names, and the modes."""

from collections.abc import Mapping
from typing import Any, ClassVar, Final

import torch
from torch import Tensor, nn

from ..._arguments.arrays import to_tensor
from ..._arguments.choices import choice
from ..._cascade.containers import spell
from ..._ops.dispatch import run
from ..._runtime.dtypes import widened
from ..._runtime.routing import chosen_backend
from ..._transforms.dualtree import filters as known
from ..._transforms.dualtree.filters import Filters
from .._tables import to_text
from ._buffers import TreeTaps
from ._filters import as_numbers, checked_tensor

MODES: Final = ("symmetric", "zero")
# These sets have a third filter, for the diagonal orientations.
BAND_PASS: Final = "near_sym_b_bp", "qshift_b_bp"

Taps = dict[str, list[float]]


class TreeModule(nn.Module):
    """The base of the four modules, which reads its filters on every call.

    A filter's name is ``h`` for analysis or ``g`` for synthesis, its band, and ``o`` for the first
    level or its tree. The modules hold each one backwards.
    """

    _IS_ANALYSIS: ClassVar[bool] = True
    # For each high band, the unrounded taps as text. A pickle of the original's module has none.
    _exact_taps: Mapping[int, str] = {}

    def _hold(self, taps: Taps, *, as_parameters: bool = False) -> None:
        tensors = {name: torch.tensor(each).view(1, 1, -1, 1) for name, each in taps.items()}
        _check({name: torch.tensor(each, device="cpu") for name, each in taps.items()})
        for name, tensor in tensors.items():
            if as_parameters:
                self.register_parameter(name, nn.Parameter(tensor, requires_grad=False))
            else:
                self.register_buffer(name, tensor)
        self._exact_taps = {
            band: to_text([taps[name] for name in self._names(band)])
            for band in (1, 2)
            if self._names(band)[1] in taps
        }

    def _names(self, high: int) -> list[str]:
        """The filters that make the taps of a tree. Tree b's, held backwards, are tree a's."""
        letter, tree = ("h", "b") if self._IS_ANALYSIS else ("g", "a")
        kinds = ["o", tree] if hasattr(self, f"{letter}0a") else ["o"]
        return [f"{letter}{band}{kind}" for kind in kinds for band in (0, high)]

    def _filters(self, data: Tensor, high: int = 1) -> Filters:
        """For data with two batch axes."""
        names = self._names(high)
        held = [getattr(self, name) for name in names]
        if any([each.requires_grad for each in held]):
            # Half of the taps mirror the others. With the same gradients, they go on doing so.
            twins = [getattr(self, _twin(name)).flatten().flip(0) for name in names]
            held = [(each.flatten() + twin) / 2 for each, twin in zip(held, twins, strict=True)]
        if held[0].device != data.device:
            raise ValueError(
                f"the module's filters must be on the data's device, {data.device}, "
                f"got {held[0].device}"
            )
        lengths = [int(each.numel()) for each in held]
        read = TreeTaps(self._exact_taps.get(high, ""), data.dtype, chosen_backend())
        return Filters((*lengths, 0)[:3], (), tuple(run(read, held)))

    def _load_from_state_dict(self, *arguments: Any, **keywords: Any) -> None:
        state, prefix = arguments[:2]
        names = [name for name in (*self._buffers, *self._parameters) if len(name) == 3]
        given = {name: state.get(prefix + name) for name in names if hasattr(self, _twin(name))}
        # Sharded and meta tensors have no values here, and torch reports what is missing.
        if all(type(t) in (Tensor, nn.Parameter) and not t.is_meta for t in given.values()):
            _check({name: taps.detach().flatten().cpu().double() for name, taps in given.items()})
        super()._load_from_state_dict(*arguments, **keywords)


def first_taps(biort: Any, is_analysis: bool = True) -> Taps:
    letter = "h" if is_analysis else "g"
    if isinstance(biort, str):
        h0, g0 = known.FIRST[choice("biort", biort, tuple(known.FIRST))]
        own, other = (h0, g0) if is_analysis else (g0, h0)
        biort = own, known.first_high_pass(other)
    return _named("biort", biort, [f"{letter}0o", f"{letter}1o"])


def qshift_taps(qshift: Any, is_analysis: bool = True) -> Taps:
    letter = "h" if is_analysis else "g"
    if isinstance(qshift, str):
        name = choice("qshift", qshift, (*known.STAND_INS, *known.QSHIFT))
        low = known.QSHIFT[known.STAND_INS.get(name, name)]
        high, way = known.qshift_high_pass(low), 1 if is_analysis else -1
        qshift = low[::way], low[::-way], high[::way], high[::-way]
    return _named("qshift", qshift, [f"{letter}{band}{tree}" for band in "01" for tree in "ab"])


def images_of(x: Any) -> Tensor:
    """The input in the dtype in which we compute."""
    images = to_tensor("x", checked_tensor("x", x))
    if images.is_complex():
        raise TypeError(f"x must be real, got {images.dtype}")
    if images.ndim != 4:
        raise ValueError(f"x must have the shape (N, C, H, W), got {tuple(images.shape)}")
    return widened(images)


def as_given(result: Tensor, given: Tensor) -> Tensor:
    return result.to(given.dtype) if given.is_floating_point() else result


def zero_margin(mode: str, levels: int, filters: Filters) -> int:
    """With how many cells of zeros around it an image gets the values of this mode."""
    if check_mode(mode, levels) == "symmetric":
        return 0
    return (max(filters.lengths[0], filters.lengths[1]) + 1) // 4


def check_mode(mode: str, levels: int) -> str:
    if choice("mode", mode, MODES) != "symmetric" and levels > 1:
        raise ValueError(f"mode must be 'symmetric' for more than one level, got {mode!r}")
    return mode


def with_zeros(images: Tensor, margin: int) -> Tensor:
    """An odd size first repeats its last row, as it does in every mode."""
    if not margin:
        return images
    height, width = images.shape[2:]
    even = nn.functional.pad(images, (0, width % 2, 0, height % 2), "replicate")
    return nn.functional.pad(even, (2 * margin,) * 4)


def cropped(tensor: Tensor, margin: int, first_axis: int = 2) -> Tensor:
    for axis in (first_axis, first_axis + 1) if margin else ():
        tensor = tensor.narrow(axis, margin, tensor.shape[axis] - 2 * margin)
    return tensor.contiguous()


def _named(argument: str, filters: Any, names: list[str]) -> Taps:
    if not hasattr(filters, "__len__") or len(filters) != len(names):
        raise ValueError(
            f"{argument} must be a name or the filters {', '.join(names)}, got {spell(filters)}"
        )
    pairs = zip(names, filters, strict=True)
    return {name: as_numbers(taps, is_analysis=True) for name, taps in pairs}


def _twin(name: str) -> str:
    """The filter that is this one backwards."""
    return name[:2] + {"a": "b", "b": "a"}.get(name[2], name[2])


def _check(filters: Mapping[str, Tensor]) -> None:
    for name, taps in filters.items():
        twin, is_first = filters[_twin(name)].flip(0), name[2] == "o"
        known.check_length(name, len(taps), int(is_first))
        if not is_first and len(taps) != len(filters[f"{name[0]}0a"]):
            raise ValueError(f"{name} must have as many taps as {name[0]}0a, got {len(taps)}")
        if len(taps) != len(twin) or not torch.allclose(taps, twin, 0, known.TOLERANCE):
            rule = "symmetric" if is_first else f"{_twin(name)} backwards"
            raise ValueError(f"the filter {name} of a dual tree must be finite and {rule}")
