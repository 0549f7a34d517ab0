"""A recipe and its extras as the arguments of an operator, and back.

Operators are also called by saved programs, with tensors that no public function has seen. So
reading their arguments checks everything on which the kernels' addresses depend.
"""

from typing import Any, Final

import torch
from torch import Tensor

from ..._arguments.choices import choice
from ..._arguments.modes import ZERO, mode_code
from ..._cascade.schema import read_cascade
from ..._ops.library import write_sizes
from ..._runtime.plans import Tensors
from ..packets.orders import ORDERS
from .arguments import check_depth, checked_stats, checked_windows
from .recipe import TRANSFORMS, Recipe, rows_shape

# The first two lists have at most one tensor. ``stats`` are joined by commas. ``windows`` is empty,
# or has their length and their hop.
RECIPE: Final = (
    "Tensor[] lengths, Tensor[] tap_tensors, str transform, int mode, float[] taps, float leak, "
    "int levels, str stats, str order, bool omits, SymInt[] windows"
)


def write_recipe(recipe: Recipe, extras: Tensors) -> tuple[Any, ...]:
    count = int(recipe.has_lengths)
    return (
        *(list(extras[:count]), list(extras[count:]), recipe.transform, recipe.mode),
        *(list(recipe.taps), recipe.leak, recipe.levels, ",".join(recipe.names), recipe.order),
        *(recipe.omits, [] if recipe.windows is None else write_sizes(recipe.windows)),
    )


def read_recipe(signal: Tensor, *arguments: Any) -> tuple[Recipe, list[Tensor]]:
    lengths, tap_tensors, transform, mode, taps, leak, levels, stats, order, omits, sizes = (
        arguments
    )
    if signal.ndim == 0 or len(sizes) not in (0, 2) or len(lengths) > 1:
        raise ValueError(
            f"windows={sizes} and {len(lengths)} tensors of lengths do not describe the rows of a "
            f"signal of shape {tuple(signal.shape)}"
        )
    windows = checked_windows(sizes[0], sizes[1], signal.shape[-1]) if sizes else None
    shape = rows_shape(signal.shape, windows)
    for tensor in lengths:
        if (
            (tensor.dtype, tensor.device) != (torch.int64, signal.device)
            or tensor.ndim != len(shape) - 1
            or any(
                size not in (1, full) for size, full in zip(tensor.shape, shape[:-1], strict=True)
            )
        ):
            raise ValueError(
                f"lengths must be int64 on {signal.device}, with the sizes {shape[:-1]} or ones; "
                f"got {tensor.dtype} on {tensor.device}, of shape {tuple(tensor.shape)}"
            )

    # A cascade has at least one level, and any row can have one in the mode zero.
    modes = [mode_code(mode) if levels else ZERO]
    flat_cascade = [len(shape) - 1], modes, [len(taps) // 2], taps, levels or 1
    cascade = read_cascade(signal, shape, tap_tensors, *flat_cascade)
    check_depth(choice("transform", transform, TRANSFORMS), levels)
    recipe = Recipe(
        transform=transform,
        mode=modes[0],
        filter_length=cascade.filter_lengths[0],
        taps=cascade.taps[0],
        leak=leak,
        levels=levels,
        names=checked_stats(stats.split(","), signal.is_complex()),
        order=choice("order", order, ORDERS),
        omits=omits,
        windows=windows,
        has_lengths=bool(lengths),
    )
    return recipe, [*lengths, *tap_tensors]
