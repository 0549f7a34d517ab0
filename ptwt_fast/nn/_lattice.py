"""Orthogonal filter banks as functions of angles, and the angles of a given one.

Write the low-pass filter h as a polynomial in the delay z, whose coefficients are the pairs
(h[2k], h[2k + 1]). Haar's is the constant (1, 1) / sqrt(2). A *stage* with the direction
v = (cos a, sin a) delays the component along v, that is, multiplies by I + (z - 1) v v^T, and adds
two taps. That matrix is unitary on the unit circle and the identity at z = 1. So any angles give an
orthogonal bank whose high-pass filter sums to 0, and all such banks of F taps arise from
F / 2 - 1 angles.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import torch
from torch import Tensor

from .. import _native
from .._arguments.verdicts import take_as_aligned
from .._arguments.wavelets import FilterBank
from .._ops.dispatch import run
from .._ops.job import Job
from .._ops.sharding import stacked
from .._runtime import routing, torch_private
from .._runtime.dtypes import SCALAR_TYPES, flipped, widened, widest_dtype
from .._runtime.plans import Backend, Buffer, Compute, Planners, PreparedCall, Request, Tensors
from .._runtime.strides import dense_layout

# PyWavelets' tables of the symlets are orthogonal only to 1e-11.
_EXACT: Final = 1e-10
_FITTING_STEPS: Final = 100

_PLANNERS: Final = Planners(_native.plan_lattice_on_cpu, _native.plan_lattice_on_gpu)


def filter_bank(angles: Tensor) -> FilterBank:
    """``(..., F / 2 - 1)`` angles give filters of the shape ``(..., F)``, in double precision."""
    filters = run(Lattice(routing.chosen_backend()), [widened(angles)])
    return take_as_aligned(FilterBank(*filters))


@dataclass(eq=False)
class Lattice(Job):
    """Takes the angles to the four filters. The kernels are those of ``csrc/lattice/``.

    It is no operator, since a compiler fuses the composition as well.
    """

    choice: str

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        rec_lo = _low_pass(data[0].to(widest_dtype(data[0].device)))
        dec_lo = flipped(rec_lo)
        rec_hi = torch.stack([dec_lo[..., 0::2], -dec_lo[..., 1::2]], -1).flatten(-2)
        return [dec_lo, flipped(rec_hi), rec_lo, rec_hi]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        return backend.prepare(_prepare, (), data)

    def gradients(
        self, gradients: Tensors, data: Tensors, extras: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        backend = routing.backend_for(data[0].device, self.choice)
        if backend is None or not torch_private.is_plain(*data, *gradients):
            return super().gradients(gradients, data, extras, wanted)
        return backend.execute(_prepare, (), [*data, *gradients])


def _prepare(backend: Backend, request: Request) -> PreparedCall | None:
    """The request's data is the angles, followed in a backward pass by the filters' gradients."""
    (*batch, stages), is_backward = request.layouts[0].shape, len(request.layouts) > 1
    if len(batch) > 1 or 0 in (*batch, stages):
        return None
    if is_backward:
        results = [Buffer(*dense_layout((*batch, stages)), request.dtype)]
    else:
        results = [Buffer(*dense_layout((*batch, 2 * stages + 2)), torch.float64)] * 4
    rows = [each.strides for each in request.layouts] + [each.strides for each in results]
    # Without channels there is one row, and any stride will do for the next.
    strides = [each if batch else (0, *each) for each in rows]
    problem = SCALAR_TYPES[request.dtype], math.prod(batch), stages, strides
    plan = backend.plan(_PLANNERS, request.ordinal, *problem)
    return None if plan is None else PreparedCall(results, plan)


def angles_of(rec_lo: Tensor) -> Tensor:
    """The angles of one float64 filter, or of an orthogonal one near it."""
    pairs = rec_lo.reshape(-1, 2)
    angles = rec_lo.new_empty(len(pairs) - 1)
    for stage in reversed(range(len(angles))):
        # The last pair lies along the stage's direction and the first across it. Either may be
        # as small as 1e-18, or 0, so both vote: v is the main axis of last last^T - first first^T.
        votes = pairs[-1].outer(pairs[-1]) - pairs[0].outer(pairs[0])
        angles[stage] = torch.atan2(2 * votes[0, 1], votes[0, 0] - votes[1, 1]) / 2
        pairs = _shifted(pairs, _directions(angles[stage]), -1)[:-1]
    return _fitted(angles, rec_lo)


def _low_pass(angles: Tensor) -> Tensor:
    haar = angles.new_full((*angles.shape[:-1], 1, 2), math.sqrt(0.5))
    if angles.shape[-1] == 0:
        # We add an empty sum, so that backward and DistributedDataParallel find the parameter used.
        return haar.flatten(-2) + angles.sum(-1, keepdim=True)
    pairs = torch.nn.functional.pad(haar, (0, 0, 0, angles.shape[-1]))
    for direction in _directions(angles).unsqueeze(-2).unbind(-3):
        pairs = _shifted(pairs, direction, 1)
    return pairs.flatten(-2)


def _directions(angles: Tensor) -> Tensor:
    return stacked([angles.cos(), angles.sin()], -1)


def _shifted(pairs: Tensor, direction: Tensor, delay: int) -> Tensor:
    # We avoid a matrix product, which autocast and TF32 would round.
    along = (pairs * direction).sum(-1, keepdim=True)
    return pairs + (along.roll(delay, -2) - along) * direction


def _fitted(angles: Tensor, rec_lo: Tensor) -> Tensor:
    """Refines the angles by Levenberg-Marquardt steps.

    They need it, because undoing the stages magnifies any lack of orthogonality in the filter.
    """
    identity = torch.eye(len(angles), dtype=angles.dtype, device=angles.device)
    misfit, damping = _low_pass(angles) - rec_lo, 1e-3
    for _ in range(_FITTING_STEPS):
        if misfit.norm() <= _EXACT:
            break
        # The taps are sinusoids of twice each angle, so this difference is their exact derivative.
        turn = identity * math.pi / 4
        slopes = _low_pass(angles + turn) - _low_pass(angles - turn)
        trial = angles - torch.linalg.solve(slopes @ slopes.T + damping * identity, slopes @ misfit)
        trial_misfit = _low_pass(trial) - rec_lo
        if trial_misfit.norm() < misfit.norm():
            angles, misfit, damping = trial, trial_misfit, max(damping / 5, 1e-14)
        else:
            damping *= 4
    return angles
