"""The taps of ``method="exact"`` in one native call. ``taps.py`` defines them."""

import functools
import math
from typing import Final

import numpy as np
import torch
from torch import Tensor

from ... import _native
from ..._runtime.dtypes import SCALAR_TYPES
from ..._runtime.plans import Backend, Buffer, Planners, PreparedCall, Request
from ..._runtime.strides import dense_layout
from .bank import LOW_PASS_REACH, MAX_SCALE, PASS_BAND, Bank
from .mother import NO_TABLE, Mother, closed_form, gaussian_norm, is_complex, top_frequency
from .taps import BELL_RATE, low_pass_nodes

_PLANNERS: Final = Planners(_native.plan_sampled_on_cpu, _native.plan_sampled_on_gpu)


def sampled_taps(
    backend: Backend, bank: Bank, scales: Tensor, reach: int, is_slope: bool, dtype: torch.dtype
) -> list[Tensor]:
    """The taps of a row of scales, from the lag -reach on, and their spans.

    ``dtype`` is the real one of the taps. A scale that has no filter gets zeros, and the span -1.
    """
    description = bank.mother, bank.precision == NO_TABLE, reach, is_slope, dtype
    return backend.execute(_prepare, description, [scales.double()])


def _prepare(
    backend: Backend,
    request: Request,
    mother: Mother,
    limits_band: bool,
    reach: int,
    is_slope: bool,
    dtype: torch.dtype,
) -> PreparedCall:
    (count,), (stride,) = request.layouts[0]
    results = [
        Buffer(
            *dense_layout((count, 2 * reach + 1)),
            dtype.to_complex() if is_complex(mother) else dtype,
        ),
        Buffer(*dense_layout((count,)), torch.int64),
    ]
    # Without a top frequency, no scale counts as one that would alias, and no node is read.
    top, nodes = (top_frequency(mother), low_pass_nodes(mother)) if limits_band else (0, 1)
    arguments = _native.SampledArguments(
        *(count, stride, reach, MAX_SCALE, is_complex(mother), is_slope, _wavelet(mother)),
        _native.SampledLowPass(PASS_BAND, top, BELL_RATE, LOW_PASS_REACH, nodes),
    )
    plan = backend.plan(_PLANNERS, request.ordinal, SCALAR_TYPES[dtype], arguments)
    return PreparedCall(results, plan, extras=[(_node_values, mother, nodes)])


def _node_values(mother: Mother, count: int) -> Tensor:
    """(count, 2): both parts of the wavelet's conjugate at each node."""
    middles = torch.arange(count, dtype=torch.float64, device="cpu") + 0.5
    parts = closed_form(mother, mother.lower + (mother.upper - mother.lower) / count * middles)
    return torch.stack([*parts, torch.zeros_like(middles)][:2], -1)


def _wavelet(mother: Mother) -> _native.SampledWavelet:
    """The factors of ``closed_form``, as ``csrc/continuous/sampled/sampled.h`` lists them."""
    family, parameters, lower, upper = mother
    wavelet = functools.partial(_native.SampledWavelet, lower=lower, upper=upper)
    if family == "morl":
        return wavelet([1], decay=0.5, half_turns=5 / math.pi)
    if family == "mexh":
        height = 2 / (3**0.5 * math.pi**0.25)
        return wavelet([height, 0, -height], decay=0.5)
    if family in ("gaus", "cgau"):
        order, w = int(parameters[0]), int(family == "cgau")
        # The derivative of p(t) exp(i w t - t^2) has the polynomial p' + (i w - 2 t) p.
        terms = np.array([1 / gaussian_norm(order, w)], complex)
        for _ in range(order):
            slope = terms[1:] * np.arange(1, len(terms))
            terms = np.pad(slope, (0, 2)) + np.convolve(terms, [1j * w, -2])
        return wavelet(terms.tolist(), decay=1, half_turns=w / math.pi)

    bandwidth, half_turns = parameters[-2], -2 * parameters[-1]
    if family == "cmor":
        height = 1 / math.sqrt(math.pi * bandwidth)
        return wavelet([height], decay=1 / bandwidth, half_turns=half_turns)
    order = int(parameters[0]) if family == "fbsp" else 1
    return wavelet(
        [math.sqrt(bandwidth)], bandwidth=bandwidth / order, order=order, half_turns=half_turns
    )
