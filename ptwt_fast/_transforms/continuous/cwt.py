"""The continuous wavelet transform, and the region that the ends of the signal disturb."""

import functools
import math
from typing import Any, Literal

import numpy as np
import torch
from numpy.exceptions import AxisError
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments import memory
from ..._arguments.arrays import Array, like, to_tensor
from ..._arguments.choices import choice
from ..._arguments.integers import has_entries, integer, resolve_axes
from ..._ops.dispatch import run
from ..._runtime.constants import cached
from ..._runtime.dtypes import widest_dtype
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import may_skip_dispatcher
from .arguments import (
    ContinuousWavelet,
    checked_hop,
    checked_period,
    checked_precision,
    checked_scales,
    describe_bank,
    is_full_name,
    mother_of,
    moved,
)
from .bank import on_the_host
from .jobs import OUTPUTS, Scalogram
from .maps import CwtDown
from .mother import centre_frequency, samples
from .operation import BankOperation


def cwt(
    data: Array,
    scales: Any,
    wavelet: ContinuousWavelet,
    sampling_period: float = 1.0,
    method: Literal["conv", "fft", "exact"] = "conv",
    axis: int = -1,
    *,
    precision: int | None = None,
    hop: int = 1,
    output: Literal["coef", "abs", "power"] = "coef",
) -> tuple[Array, Array]:
    """The continuous wavelet transform along ``axis``, as ``(coefs, frequencies)``.

    ``coefs`` has the shape ``(len(scales), *data.shape)`` and the data's precision. It is complex
    if the data or the wavelet is. The signal is zero beyond its ends. ``frequencies`` has one
    float64 for each scale, in cycles per unit of ``sampling_period``, or in hertz if that is
    a timedelta.

    ``method`` names the values, not the algorithm. With ``"conv"`` and ``"fft"``, each tap is the
    wavelet's integral over one sample, and the filters lag by half a sample. ``"exact"`` samples
    the wavelet's closed form, less what would alias; it is centred, and has gradients for a tensor
    of ``scales``. A ``precision`` gives PyWavelets' values and frequencies instead, from a table of
    ``2**precision`` samples of the wavelet; its default is 12.

    A NaN, an infinity or a fill value of any size reaches only the coefficients whose filters
    cover it.

    ``hop`` keeps every hop-th coefficient along ``axis``, from the first. ``output="abs"`` gives
    the magnitudes and ``"power"`` their squares.
    """
    given = to_tensor("data", data)
    values, scale_tensors = checked_scales(scales)
    count = scale_tensors[0].shape[0] if scale_tensors else len(values)
    period = checked_period(sampling_period)

    # Checking the arguments takes longer than a small transform, so the answers are kept.
    is_eager = not torch.compiler.is_compiling() and may_skip_dispatcher([given])
    are_hashable = type(axis) is type(hop) is int and type(method) is str and type(output) is str
    may_recall = is_eager and are_hashable and is_full_name(wavelet) and not has_entries(precision)
    operation, axis, centre = (_recalled if may_recall else _described)(
        *(values, count, wavelet, method, precision, hop, output, axis),
        *(given.shape, given.dtype, given.device, chosen_backend()),
    )

    extras = [
        tensor.to(widest_dtype(given.device))[(None,) * (given.ndim - 1)]
        for tensor in scale_tensors
    ]
    if extras and extras[0].requires_grad:
        operation.check_scales_have_gradients()
    if axis == given.ndim - 1:
        coefs = run(operation, [given], extras)[0].movedim(-2, 0)
    else:
        coefs = run(operation, [given.movedim(axis, -1)], extras)[0].movedim(
            (-2, -1), (0, axis + 1)
        )

    dtype = widest_dtype(given.device)
    if scale_tensors:
        frequencies = _frequencies(centre, moved(scale_tensors[0], given.device), period)
    elif is_eager:
        frequencies = cached(
            given.device, _known_frequencies, centre, values, period, dtype
        ).clone()
    elif torch.compiler.is_compiling():
        frequencies = _frequencies(
            centre, torch.tensor(values, dtype=dtype, device=given.device), period
        )
    else:
        frequencies = moved(_known_frequencies(centre, values, period, dtype), given.device)
    coefs, frequencies = like(data, [coefs, frequencies])
    return coefs, frequencies


def cone_of_influence(
    length: int,
    wavelet: ContinuousWavelet,
    sampling_period: float = 1.0,
    *,
    precision: int | None = None,
    hop: int = 1,
) -> NDArray[np.float64]:
    """For each coefficient of a signal of ``length``, the lowest frequency clear of the ends.

    The arguments are those of ``cwt``, and ``frequencies[:, None] >= cone`` selects the
    coefficients to trust. At that frequency, the nearer end lies at the radius that holds 95.4% of
    the wavelet's energy. For a Morlet wavelet this is Torrence and Compo's e-folding time, sqrt(2)
    times the scale.
    """
    count = integer("length", length)
    if count < 1:
        raise ValueError(f"length must be positive, got {count}")
    table = checked_precision(precision)
    mother = mother_of(wavelet, table)

    energies = np.abs(samples(mother, table)) ** 2
    times = np.linspace(mother.lower, mother.upper, len(energies))
    # PyWavelets' filters are centred on the middle of the support.
    radii = np.abs(times - times.mean())
    order = radii.argsort()
    radius = np.interp(math.erf(2**0.5) * energies.sum(), energies[order].cumsum(), radii[order])

    at = np.arange(0, count, checked_hop(hop))
    distances = (np.minimum(at, count - 1 - at) + 0.5) * checked_period(sampling_period)
    cone: NDArray[np.float64] = centre_frequency(table, *mother) * radius / distances
    return cone


def transformed_axis(name: str, axis: Any, shape: tuple[int, ...]) -> int:
    if isinstance(axis, (tuple, list)):
        raise AxisError(f"axis must be one axis, got {axis!r}")
    index = integer("axis", axis)
    # PyWavelets ignores the axis of a single signal, and its own tests rely on that.
    (resolved,) = resolve_axes((0 if len(shape) == 1 else index,), shape)
    if shape[resolved] == 0:
        raise ValueError(
            f"{name} must not be empty along the transformed axis, got shape {tuple(shape)} and "
            f"axis {axis}"
        )
    return resolved


def _described(
    scales: tuple[float, ...],
    count: int,
    wavelet: Any,
    method: Any,
    precision: Any,
    hop: Any,
    output: Any,
    axis: Any,
    shape: torch.Size,
    dtype: torch.dtype,
    device: torch.device,
    backend: str,
) -> tuple[BankOperation, int, float]:
    """The operation, which works along the last axis; the data's axis; and the centre frequency."""
    bank = describe_bank(scales, wavelet, method, precision, hop)
    axis = transformed_axis("data", axis, shape)
    signal_shape = (*shape[:axis], *shape[axis + 1 :], shape[axis])
    job = Scalogram(bank, signal_shape, dtype, count, backend, choice("output", output, OUTPUTS))
    # Compiled code should not be tied to the sizes that fit.
    if not (torch.compiler.is_compiling() or torch.jit.is_tracing() or device.type == "meta"):
        _check_size(job, on_cpu=device.type == "cpu")
    # The plain coefficients of fixed scales are a map, whose gradient does not need the signal.
    operation = job.as_kind(CwtDown, dtype) if scales and output == "coef" else job
    return operation, axis, centre_frequency(bank.precision, *bank.mother)


_recalled = functools.lru_cache(maxsize=256, typed=True)(_described)


def _check_size(job: Scalogram, *, on_cpu: bool) -> None:
    *batch, scales, count = job.coefficient_shape()
    byte_count = job.result_dtype().itemsize * scales * count * math.prod(batch)
    if not memory.fits(byte_count, on_cpu=on_cpu):
        shape = " x ".join(map(str, (scales, *batch, count)))
        request = f"scales and hop ask for {shape} coefficients"
        raise memory.too_large(request, int(byte_count), on_cpu=on_cpu)


def _frequencies(centre: float, scales: Tensor, period: float) -> Tensor:
    # A number divided by a tensor is multiplied by the reciprocal, which rounds twice.
    return torch.full_like(scales, centre) / scales / period


def _known_frequencies(
    centre: float, scales: tuple[float, ...], period: float, dtype: torch.dtype
) -> Tensor:
    return _frequencies(centre, on_the_host(scales), period).to(dtype)
