"""The continuous wavelet transform, and the region that the ends of the signal disturb."""

import functools
import math
from typing import Any, Final, Literal

import numpy as np
import torch
from numpy.exceptions import AxisError
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments import memory
from ..._arguments.arrays import Array, like, to_tensor
from ..._arguments.choices import choice
from ..._arguments.integers import integer, resolve_axes
from ..._ops.dispatch import run
from ..._runtime.constants import cached
from ..._runtime.dtypes import widened
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import is_plain
from . import fixed
from .arguments import (
    ContinuousWavelet,
    checked_hop,
    checked_period,
    checked_precision,
    describe_bank,
    mother_of,
    moved,
    widest_dtype,
)
from .bank import Bank, coefficient_count, coefficient_dtype, on_the_host
from .maps import CwtDown
from .mother import centre_frequency, samples

_OUTPUTS: Final = ("coef", "abs", "power")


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

    A NaN or an infinity spoils only the coefficients whose filters cover it.

    ``hop`` keeps every hop-th coefficient along ``axis``, from the first. ``output="abs"`` gives
    the magnitudes and ``"power"`` their squares.
    """
    given = to_tensor("data", data)
    bank, scale_tensors = describe_bank(scales, wavelet, method, precision, hop)
    period = checked_period(sampling_period)
    choice("output", output, _OUTPUTS)
    axis = transformed_axis("data", axis, given.shape)

    signal = given.movedim(axis, -1)
    dtype = _result_dtype(bank, given.dtype, output)
    count = scale_tensors[0].shape[0] if scale_tensors else len(bank.scales)
    _check_size(bank, count, signal, dtype)
    signal, finish = widened(signal), functools.partial(_finish, output)
    if not scale_tensors and is_plain(signal) and chosen_backend() != "reference":
        is_finished = output == "coef" and dtype == coefficient_dtype(bank, signal.dtype)
        coefs = fixed.down(signal, bank, None if is_finished else finish, dtype)
    else:
        right = [
            tensor.to(widest_dtype(signal.device))[(None,) * (signal.ndim - 1)]
            for tensor in scale_tensors
        ]
        map_ = CwtDown(bank, signal.shape, signal.dtype, count, chosen_backend())
        coefs = finish(run(map_, [signal], right)[0]).to(dtype)

    frequencies = _frequencies(bank, scale_tensors, period, given)
    coefs, frequencies = like(data, [coefs.movedim((-2, -1), (0, axis + 1)), frequencies])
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


def _result_dtype(bank: Bank, dtype: torch.dtype, output: str) -> torch.dtype:
    if output == "coef":
        return coefficient_dtype(bank, dtype)
    return {torch.complex64: torch.float32, torch.complex128: torch.float64}.get(dtype, dtype)


def _check_size(bank: Bank, count: int, signal: Tensor, dtype: torch.dtype) -> None:
    # Compiled code should not be tied to the sizes that fit.
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or signal.is_meta:
        return
    shape = (count, *signal.shape[:-1], coefficient_count(bank, signal.shape[-1]))
    byte_count = dtype.itemsize * math.prod(shape)
    if not memory.fits(byte_count, on_cpu=signal.is_cpu):
        request = f"scales and hop ask for {' x '.join(map(str, shape))} coefficients"
        raise memory.too_large(request, int(byte_count), on_cpu=signal.is_cpu)


def _finish(output: str, coefs: Tensor) -> Tensor:
    if output != "power":
        return coefs if output == "coef" else coefs.abs()
    if coefs.is_complex():
        return torch.addcmul(coefs.real * coefs.real, coefs.imag, coefs.imag)
    return coefs * coefs


def _frequencies(bank: Bank, scale_tensors: list[Tensor], period: float, data: Tensor) -> Tensor:
    centre, dtype = centre_frequency(bank.precision, *bank.mother), widest_dtype(data.device)
    if scale_tensors:
        scales = moved(scale_tensors[0], data.device)
    elif torch.compiler.is_compiling():
        scales = torch.tensor(bank.scales, dtype=dtype, device=data.device)
    elif not data.is_cpu and is_plain(data.detach()):
        scales = cached(data.device, on_the_host, bank.scales, dtype)
    else:
        scales = moved(on_the_host(bank.scales), data.device)
    # A number divided by a tensor is multiplied by the reciprocal, which rounds twice.
    return torch.full_like(scales, centre) / scales / period
