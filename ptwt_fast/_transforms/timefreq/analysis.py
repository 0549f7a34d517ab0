"""The arguments that all functions share, checked: which filters meet which signal."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._arguments.arrays import Array, to_tensor
from ..._arguments.choices import choice
from ..._arguments.default_axis import axis_for, is_default
from ..._arguments.default_level import check_not_short
from ..._arguments.integers import integer, resolve_axes
from ..._ops.dispatch import run
from ..._runtime.constants import cached
from ..._runtime.dtypes import widened, widest_dtype
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import constant, is_plain, may_skip_dispatcher, settled
from ..._runtime.traces import tied_to_sizes
from ..continuous.arguments import checked_hop, moved
from ..continuous.bank import MAX_SCALE_COUNT
from . import reference
from .filters import MAX_REACH, MODES, NORMS, PASS_BAND, Bank, Filters
from .forms import FORMS, LIMITS
from .operations import Down, Output, finished
from .wavelets import check_parameter, family_and_parameters, numbers, on_the_host

_MOST_VOICES: Final = 1024
# Arguments of these types cannot change, and so can be keys.
_PLAIN: Final = frozenset({int, float, str})


class Analysis(NamedTuple):
    # Without rows if the host cannot read the frequencies or the wavelet's parameters.
    bank: Bank
    hertz: tuple[float, ...]  # the rows' frequencies as the caller gave them
    # If they come in tensors: the frequencies in hertz, and then each parameter, as (rows, 1).
    columns: tuple[Tensor, ...]
    is_uniform: bool  # whether all rows have the same wavelet
    fs: float
    length: int
    mode: str
    hop: int
    row_count: int

    def shape_for(self, signal: Tensor) -> tuple[int, ...]:
        return (*signal.shape[:-1], self.row_count, (self.length + self.hop - 1) // self.hop)

    def filters(self) -> Filters:
        if not self.columns:
            return self.bank.filters()
        return self.bank.filter([self.columns[0] / self.fs, *self.columns[1:]])

    def table(self, like: Tensor, build: Callable[..., Tensor], *arguments: Any) -> Tensor:
        """``build(self, *arguments)`` on the device of ``like``. It must not be written."""
        has_float64 = widest_dtype(like.device) == torch.float64
        if self.columns or not may_skip_dispatcher([like]) or not has_float64:
            return moved(build(self, *arguments), like.device)
        return cached(like.device, build, self, *arguments)

    def row_table(self, like: Tensor, build: Callable[..., Tensor], *arguments: float) -> Tensor:
        """The same, for a table that depends on the filters alone, and so need not be compiled."""
        if self.columns or not torch.compiler.is_dynamo_compiling():
            return self.table(like, build, *arguments)
        numbers = _listed(build, *self.bank[:3], self.is_uniform, *map(settled, arguments))
        return torch.tensor(numbers, dtype=widest_dtype(like.device), device=like.device)

    def apply(self, signal: Tensor, ending: str = "coef", is_derivative: bool = False) -> Tensor:
        """(..., rows, time) of a signal whose last axis is time."""
        if self.columns:
            widest = max(self.bank.reaches()) if self.bank.rows else None
            filters = reference.taps_of_tensors(
                self.filters(), widest, self.length, self.mode, is_derivative
            )
            values = reference.down(widened(signal), *filters, self.mode, self.hop)
            values = finished(values, ending)
            return values if values.is_complex() or signal.is_complex() else values.to(signal.dtype)
        bank = Bank(*self.bank[:3], True) if is_derivative else self.bank
        kind = Down if ending == "coef" else Output
        operation = kind(
            bank, self.mode, self.hop, signal.shape, signal.dtype, chosen_backend(), ending
        )
        return run(operation, [signal])[0]

    def axes(self, like: Tensor) -> list[Tensor]:
        """The frequencies, the times and the cone of influence, in the caller's units."""
        count = (self.length + self.hop - 1) // self.hop
        return list(
            self.table(like, _axes).clone().split_with_sizes([self.row_count, count, count])
        )


@constant
def _listed(build: Any, family: str, rows: Any, norm: str, is_uniform: bool, *more: float) -> Any:
    analysis = Analysis(Bank(family, rows, norm), (), (), is_uniform, 1.0, 2, "zero", 1, len(rows))
    table = build(analysis, *more)
    # Under torch.func, the tolist() of torch 2.9 finds no storage.
    return np.reshape([each.item() for each in table.flatten()], table.shape).tolist()


def _folding_times(analysis: Analysis) -> Tensor:
    return analysis.filters().folding_times()  # type: ignore[no-any-return]


def distances(analysis: Analysis, like: Tensor) -> Tensor:
    """From each coefficient to the nearer end of the signal."""
    at = torch.arange(0, analysis.length, analysis.hop, dtype=like.dtype, device=like.device)
    return torch.minimum(at, analysis.length - 1 - at) + 0.5


def _axes(analysis: Analysis) -> Tensor:
    if analysis.columns:
        hertz = analysis.columns[0]
    else:
        hertz = torch.tensor(analysis.hertz, dtype=torch.float64, device="cpu")[:, None]
    room, needed = distances(analysis, hertz), analysis.row_table(hertz, _folding_times)
    if analysis.is_uniform:
        cone = (needed * hertz)[0] / room
    else:
        # The lowest frequency that lies above all those that feel an end.
        highest = torch.where(needed > room, hertz, 0).amax(0)
        cone = torch.where(hertz > highest, hertz, math.inf).amin(0)
    at = torch.arange(0, analysis.length, analysis.hop, dtype=hertz.dtype, device=hertz.device)
    return torch.cat([hertz[:, 0], at / analysis.fs, cone])


def signal_of(name: str, data: Array, axis: Any) -> tuple[Tensor, int]:
    """The data with time as its last axis, and the axis that time had."""
    given = to_tensor(name, data)
    (index,) = resolve_axes((integer("axis", axis_for(data, axis)),), given.shape)
    if given.shape[index] < 2:
        raise ValueError(
            f"{name} must have at least 2 samples along axis {index}, "
            f"got shape {tuple(given.shape)}"
        )
    if is_default(axis) and given.ndim > 1 and not torch.compiler.is_compiling():
        check_not_short(given.shape, [index], "axis", f"pass axis={index}")
    given = tied_to_sizes(given, [index])
    return given if index == given.ndim - 1 else given.movedim(index, -1), index


def number(name: str, value: Any, low: float, high: float) -> float:
    """A number strictly between the bounds."""
    try:
        # float() would count a span of time in its own unit.
        if isinstance(value, (np.timedelta64, np.datetime64)):
            raise TypeError
        result = float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number, got {value!r}") from None
    if not low < result < high:
        raise ValueError(f"{name} must be above {low:g} and below {high:g}, got {result}")
    return result


def describe(
    signal: Tensor, fs: Any, freqs: Any, wavelet: Any, norm: Any, mode: Any, voices: Any, hop: Any
) -> Analysis:
    family, parameters = family_and_parameters(wavelet)
    length, options = signal.shape[-1], (fs, norm, mode, voices, hop)
    # Checking the arguments takes longer than a small transform, so the answers are kept.
    if (
        not torch.compiler.is_compiling()
        and {*map(type, (length, *options, *parameters))} <= _PLAIN
    ):
        if freqs is None:
            return _recalled(length, None, family, *options, *parameters)
        if type(freqs) is np.ndarray and freqs.dtype == np.float64 and freqs.ndim == 1:
            return _recalled(length, freqs.tobytes(), family, *options, *parameters)
    return _described(signal.device, length, freqs, family, parameters, *options)


class _HashedOnce(tuple[Any, ...]):
    """Rows are part of several keys in each call, and a plain tuple is hashed anew for each."""

    @functools.cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


@functools.lru_cache(maxsize=256, typed=True)
def _recalled(length: int, freqs: bytes | None, family: str, *rest: Any) -> Analysis:
    """``rest`` has the five options of ``_described``, and then the wavelet's parameters."""
    hertz = None if freqs is None else np.frombuffer(freqs)
    found = _described(torch.device("cpu"), length, hertz, family, rest[5:], *rest[:5])
    bank = found.bank._replace(rows=_HashedOnce(found.bank.rows))
    return found._replace(bank=bank, hertz=_HashedOnce(found.hertz))


def _described(
    device: torch.device,
    length: Any,
    freqs: Any,
    family: str,
    parameters: Sequence[Any],
    fs: Any,
    norm: Any,
    mode: Any,
    voices: Any,
    hop: Any,
) -> Analysis:
    rate = settled(number("fs", fs, 0, math.inf))
    # torch.jit.trace makes a tensor of a size, but its programs serve one length only.
    length = int(length) if isinstance(length, Tensor) else length
    choice("norm", norm, NORMS)
    given = [each if isinstance(each, (tuple, Tensor)) else (each,) for each in parameters]
    is_uniform = all(_count(each) == 1 for each in given)
    if freqs is None:
        known = [_known(each) for each in given]
        if None in known or not is_uniform:
            raise ValueError(
                "freqs must be given if the wavelet has parameters for each frequency, or if they "
                "are tensors that are traced or on a GPU"
            )
        steps = integer("voices", voices)
        if not 1 <= steps <= _MOST_VOICES:
            raise ValueError(f"voices must be between 1 and {_MOST_VOICES}, got {steps}")
        given.insert(
            0, _default_freqs(family, tuple(known), norm, rate, operator.index(length), steps)
        )
    else:
        if isinstance(freqs, range) and freqs[MAX_SCALE_COUNT:]:
            raise ValueError(f"freqs must be at most {MAX_SCALE_COUNT} in number")
        is_traced_array = torch.compiler.is_dynamo_compiling() and hasattr(freqs, "shape")
        given.insert(0, numbers("freqs", torch.as_tensor(freqs) if is_traced_array else freqs))

    count = _count(given[0])
    for each, (name, _, _) in zip(given[1:], LIMITS[family], strict=True):
        if _count(each) not in (1, count):
            raise ValueError(
                f"the wavelet's {name} must be one number, or one for each of the {count} freqs, "
                f"got {_count(each)}"
            )
    known = [_known(each) for each in given]
    rows: Any = ()
    hertz: Any = ()
    columns: tuple[Tensor, ...] = ()
    if all(each is not None for each in known):
        # The rows take milliseconds to check, and are the same for signals of any length.
        rows = (_rows if torch.compiler.is_compiling() else _recalled_rows)(
            family, norm, rate, *known
        )
        hertz = known[0]
    elif known[0] is not None:
        _check_freqs(known[0], rate)
    if not rows or not all(is_plain(each) for each in given if isinstance(each, Tensor)):
        columns = tuple([_column(each, count, device) for each in given])
    rest = is_uniform, rate, length, choice("mode", mode, MODES), checked_hop(hop), count
    return Analysis(Bank(family, rows, norm), hertz, columns, *rest)


def check_is_ordered(analysis: Analysis) -> None:
    steps = [b - a for a, b in zip(analysis.hertz, analysis.hertz[1:])]  # noqa: B905
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        raise ValueError("freqs must rise or fall throughout, since neighbouring rows are combined")


def check_is_complex(analysis: Analysis, purpose: str) -> None:
    if not analysis.bank.is_complex:
        raise ValueError(f"wavelet must be complex for {purpose}, but DOG is real and has no phase")


def _known(values: Any) -> tuple[float, ...] | None:
    known = on_the_host(values)
    if known is not None and torch.compiler.is_dynamo_compiling():
        return tuple([settled(each) for each in known])
    return known


def _count(values: Any) -> int:
    return values.numel() if isinstance(values, Tensor) else len(values)


def _column(values: Any, count: int, device: torch.device) -> Tensor:
    if not isinstance(values, Tensor):
        # Filling needs no upload, which a CUDA graph could not hold.
        if len(values) == 1:
            return torch.full((count, 1), values[0], dtype=widest_dtype(device), device=device)
        values = torch.tensor(values, dtype=widest_dtype(device), device="cpu")
    return moved(values, device).reshape(-1, 1).expand(count, 1)


def _check_freqs(hertz: tuple[float, ...], fs: float) -> None:
    if len(hertz) > MAX_SCALE_COUNT:
        raise ValueError(f"freqs must be at most {MAX_SCALE_COUNT} in number")
    for value in hertz:
        # A grid that ends at fs / 2 may pass it by a rounding error of float32.
        if not 0 < value <= fs / 2 * (1 + 1e-6):
            raise ValueError(
                f"freqs must be positive and at most half the sampling rate, got {value:g} with "
                f"fs={fs:g}. Both are in the same unit, such as hertz"
            )


@constant
def _rows(family: str, norm: str, fs: float, *columns: Any) -> Any:
    hertz, *parameters = columns
    _check_freqs(hertz, fs)
    for index, values in enumerate(parameters):
        check_parameter(family, index, LIMITS[family][index][0], values)
    full = [each * len(hertz) if len(each) == 1 else each for each in parameters]
    rows = tuple(zip([min(value / fs, 0.5) for value in hertz], *full, strict=True))
    bank = Bank(family, rows, norm)
    for row in rows:
        if row[0] * MAX_REACH < 0.01 or bank.filter(row).reaches() > MAX_REACH:
            raise ValueError(
                f"freqs must have wavelets that reach at most {MAX_REACH} samples to each side, "
                f"but {row[0] * fs:g} is too low for that at fs={fs:g}: lower the sampling rate"
            )
    return rows


@constant
def _default_freqs(
    family: str, parameters: Any, norm: str, fs: float, length: int, voices: int
) -> tuple[float, ...]:
    """From where half the sampling rate gets half of the peak, down to the tip of the cone."""
    for index, values in enumerate(parameters):
        check_parameter(family, index, LIMITS[family][index][0], values)
    unit = Filters(FORMS[family](*[each[0] for each in parameters]), 1.0, norm)
    half_height = unit.form.peak() + math.log(4) ** 0.5 / unit.form.duration()
    top = min(math.pi * unit.scales() / half_height, PASS_BAND)
    longest = MAX_REACH / (unit.form.radius() * unit.scales()) / 2
    bottom = max(unit.folding_times() / (length / 2), 1 / longest)
    count = max(math.floor(voices * math.log2(top / bottom)), 0) + 1
    return tuple([fs * top * 2 ** (-step / voices) for step in range(count)])


_recalled_rows = functools.lru_cache(maxsize=256)(_rows)
