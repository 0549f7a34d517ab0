"""The dual tree and its scattering layers on the native back ends.

The kernels take dense tensors that begin at multiples of 16 bytes. Any other is copied first, which
moves few bytes beside those of a redundant transform.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Final

import torch
from torch import Tensor

from ... import _native
from ..._cascade.native import check_bands
from ..._runtime import plans
from ..._runtime.cpu import CpuBackend
from ..._runtime.dtypes import SCALAR_TYPES
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import dense_layout
from .steps import Steps, add_scattering, add_tree
from .tree import Shape, Tree, band_shapes, scattered_shape

_PLANNERS: Final = plans.Planners(_native.plan_tree_on_cpu, _native.plan_tree_on_gpu)


def transform(
    backend: Backend, data: Tensors, taps: Tensors, shape: Shape, tree: Tree, is_down: bool
) -> Compute | None:
    """``shape`` is the signal's, whichever of the two maps this is."""
    description = is_down, tuple(shape), tree
    return _on_dense_tensors(backend, _prepare_tree, description, data, taps, shape[: -tree.rank])


def scattering(
    backend: Backend, data: Tensors, taps: Tensors, tree: Tree, bias: float
) -> Compute | None:
    """The layer of the images in ``data``, or their gradient if that of its result follows them."""
    return _on_dense_tensors(backend, _prepare_scattering, (tree, bias), data, taps, (1, 1))


def _on_dense_tensors(
    backend: Backend,
    preparation: plans.Preparation,
    description: tuple[Hashable, ...],
    data: Tensors,
    taps: Tensors,
    batch: Sequence[int],
) -> Compute | None:
    # The kernels take one set of taps, or one for each item.
    is_shared = all([math.prod(each.shape[:-1]) == 1 for each in taps])

    def dense_taps(taps: Tensors) -> Tensors:
        return [(each if is_shared else each.expand(*batch, -1)).contiguous() for each in taps]

    # Preparations read only the shapes, so the strides of these tensors do not matter.
    compute = backend.prepare(preparation, (is_shared, *description), data, taps)
    if compute is None:
        return None
    return lambda data, taps: compute(list(map(_dense, data)), dense_taps(taps))


def _dense(tensor: Tensor) -> Tensor:
    if tensor.is_contiguous() and tensor.data_ptr() % 16 == 0:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def _prepare_tree(
    backend: Backend, request: Request, is_shared: bool, is_down: bool, shape: Shape, tree: Tree
) -> PreparedCall | None:
    shapes = [shape, *band_shapes(shape, tree)]
    read = [(i == 0) == is_down for i in range(len(shapes))]
    check_bands(request.layouts[: sum(read)], shapes[:1] if is_down else shapes[1:])
    is_fused = tree.rank == 1 and not isinstance(backend, CpuBackend)
    steps = Steps(len(shapes) + (not tree.taps))
    add_tree(steps, is_down, shape, tree, _native.MOST_FUSED_TREE_LEVELS if is_fused else 1)
    written = [None if is_read else each for is_read, each in zip(read, shapes, strict=True)]
    call = _prepare(backend, request, is_shared, tree, 0.0, steps, written)
    return call and call._replace(results_first=not is_down)


def _prepare_scattering(
    backend: Backend, request: Request, is_shared: bool, tree: Tree, bias: float
) -> PreparedCall | None:
    data = request.layouts[: len(request.layouts) - (not tree.taps)]
    shape, order, is_gradient = tuple(data[0].shape), len(tree.kept), len(data) == 2
    shapes = [shape, scattered_shape(shape, order)]
    check_bands(data, shapes[: len(data)])
    steps = Steps(len(request.layouts) + 1)
    if 0 not in shape:
        add_scattering(steps, shape, order, is_gradient)
    written = [None, None, shape] if is_gradient else [None, shapes[1]]
    return _prepare(backend, request, is_shared, tree, bias, steps, written)


def _prepare(
    backend: Backend,
    request: Request,
    is_shared: bool,
    tree: Tree,
    bias: float,
    steps: Steps,
    written: Sequence[Shape | None],
) -> PreparedCall | None:
    """``written`` has for each slot the shape of its result, or None for data."""
    results = [Buffer(*dense_layout(shape), request.dtype) for shape in written if shape]
    if 0 in results[0].shape:
        return PreparedCall(results)
    sizes = [math.prod(shape) if shape else 0 for shape in written] + [0] * (not tree.taps)
    problem = _native.TreeProblem(
        SCALAR_TYPES[request.dtype],
        tree.repeats,
        tree.lengths,
        tree.taps,
        len(written),
        0 if is_shared else tree.tap_count(),
        bias,
        steps.steps,
        sizes + steps.scratch_sizes,
    )
    plan = backend.plan(_PLANNERS, request.ordinal, problem)
    if plan is None:
        return None
    between_steps = [Buffer((size,), (1,), request.dtype) for size in steps.scratch_sizes]
    return PreparedCall(results, plan, between_steps + plans.scratch_of(plan, request.dtype))
