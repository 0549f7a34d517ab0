"""The filter of each row: its response to a tone, its reach and its taps.

A filter's response is the wavelet's spectrum, cut off at half the sampling rate. A sharp cut would
make the filter as long as the signal, and let one NaN spoil all of it. So the cut is a smooth
*edge*, which changes no frequency below ``PASS_BAND``.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..._runtime.traces import is_open
from .forms import FORMS, LOG_TAIL, DogForm, Form, Value, at_least, log

NORMS: Final = ("amplitude", "energy")
MODES: Final = ("reflect", "zero", "periodic")
PASS_BAND: Final = 0.475
MAX_REACH: Final = 1 << 26
# At PASS_BAND, the edge is within 1e-7 of 1.
_EDGE_WIDTH: Final = (0.5 - PASS_BAND) / 3.7
# As a share of the peak. It lies far below the rounding of float64.
_NO_RESPONSE: Final = 1e-24


class Filters(NamedTuple):
    """One filter in numbers, or several in tensors of the shape (rows, 1)."""

    form: Form
    freqs: Value
    norm: str

    def is_complex(self) -> bool:
        return not isinstance(self.form, DogForm)

    def scales(self) -> Value:
        """At which a tone of each frequency gives more than it does at any other scale."""
        return self.form.peak(0.5 if self.norm == "energy" else 0) / (2 * math.pi * self.freqs)

    def durations(self) -> Value:
        return self.form.duration() * self.scales()

    def folding_times(self) -> Value:
        """After which the power of a spike has fallen by e^2, as Torrence and Compo count it."""
        return 2**0.5 * self.durations()

    def gains(self) -> Value:
        """The factors of the spectrum that give the norm."""
        if self.norm == "energy":
            return (2 * math.pi * self.scales() / self.form.energy()) ** 0.5
        return (2 if self.is_complex() else 1) / self.form.positive(self.form.peak())

    def reaches(self) -> Value:
        """Not yet rounded down to whole samples."""
        form, scales = self.form, self.scales()
        beyond = at_least(2 * math.pi * PASS_BAND * scales, form.peak())
        height = at_least(form.positive(beyond) / form.positive(form.peak()), 1e-30)
        # The edge rings under a bell, for longer the more of the spectrum it cuts.
        ringing = at_least(log(height) - LOG_TAIL, 0) / (math.pi * _EDGE_WIDTH) ** 2
        return ((form.radius() * scales) ** 2 + ringing) ** 0.5

    def highest_tone(self) -> float:
        """The frequency, at most 1, beyond which one filter in numbers does not respond."""
        u = self.form.peak()
        floor = _NO_RESPONSE * self.form.positive(u)
        while self.form.positive(u) > floor:
            u *= 1.25
        return min(float(u / (2 * math.pi * self.scales())), 1)

    def responses(self, size: int, is_derivative: bool = False, highest: float = 1) -> Tensor:
        """(rows, size): what becomes of the tones with 0, 1, 2 ... cycles in ``size`` samples.

        Tones beyond the frequency ``highest``, of either sign, are taken to give 0.
        """
        count = size if highest == 1 else math.ceil(highest * size)
        cycles = torch.arange(count, dtype=self.freqs.dtype, device=self.freqs.device)
        scales, terms = self.scales(), []
        for tone in cycles / size, (cycles - count) / size:
            edge = torch.special.erfc((tone.abs() - 0.5) / _EDGE_WIDTH) / 2
            term = self.form.spectrum(2 * math.pi * scales * tone) * edge
            terms.append(term * (2j * math.pi * tone) if is_derivative else term)
        pad, rest = torch.nn.functional.pad, size - count
        responses: Tensor = (pad(terms[0], (0, rest)) + pad(terms[1], (rest, 0))) * self.gains()
        return responses

    def taps(
        self,
        reaches: Tensor,
        size: int,
        is_derivative: bool = False,
        highest: float = 1,
        widest: int | None = None,
    ) -> Tensor:
        """(rows, size), from the lag 0 on. The negative lags are at the end, as in an FFT.

        If the ``widest`` of the reaches is given, the zeros beyond it are left out.
        """
        taps: Tensor = torch.fft.fft(self.responses(size, is_derivative, highest), norm="forward")
        if widest is not None:
            taps = torch.cat([taps[..., : widest + 1], taps[..., size - widest :]], -1)
            size = 2 * widest + 1
        at = torch.arange(size, dtype=self.freqs.dtype, device=self.freqs.device)
        lags = torch.minimum(at, size - at)
        taps = (taps if self.is_complex() else taps.real) * (lags <= reaches)
        # Cutting the tails off has left a small mean, which would let an offset of the data in.
        bump = (1 - (lags / (reaches + 1)) ** 2).clamp(min=0) ** 2
        return taps - taps.sum(-1, keepdim=True) * (bump / bump.sum(-1, keepdim=True))


def grid_size(reach: int) -> int:
    """A number of tones at which the tails of a filter no longer wrap around onto its taps."""
    least = 3 * reach + 512
    if is_open(reach):
        # This is never less than the power of two, so it has room for the same filters.
        return 1024 * (least // 512 + 1)
    return 1 << least.bit_length()


def centred(taps: Tensor, own: int, reach: int) -> Tensor:
    """The lags from -reach to reach, of taps in an FFT's order that end at the lag ``own``."""
    kept = min(own, reach)
    middle = torch.cat([taps[..., taps.shape[-1] - kept :], taps[..., : kept + 1]], -1)
    return torch.nn.functional.pad(middle, (reach - kept, reach - kept))


class Bank(NamedTuple):
    """Filters that the host knows. This is a ``Source`` of the continuous family's kernels."""

    family: str
    rows: tuple[tuple[float, ...], ...]  # each has its frequency, and then the wavelet's parameters
    norm: str
    is_derivative: bool = False  # whether the coefficients are differentiated by time

    @property
    def is_complex(self) -> bool:
        return self.family != "dog"

    def filter(self, row: Sequence[Value]) -> Filters:
        return Filters(FORMS[self.family](*row[1:]), row[0], self.norm)

    def filters(self) -> Filters:
        """All of them, on the CPU."""
        table = torch.tensor(self.rows, dtype=torch.float64, device="cpu")
        return self.filter(table.split(1, -1))

    def reaches(self) -> list[int]:
        return [int(self.filter(row).reaches()) for row in self.rows]

    def spans(self) -> Sequence[int]:
        return _spans(self)

    def taps(self, indices: Sequence[int], reach: int, /) -> Tensor:
        chosen = self._replace(rows=tuple([self.rows[index] for index in indices]))
        parts = []
        # Each filter has a grid of its own, so its taps do not depend on the other rows.
        pairs = zip(chosen.rows, chosen.reaches(), strict=True)
        for size, members in itertools.groupby(pairs, lambda pair: grid_size(pair[1])):
            rows, reaches = zip(*members, strict=True)
            column = torch.tensor(reaches, dtype=torch.float64, device="cpu")[:, None]
            highest = max([self.filter(row).highest_tone() for row in rows])
            filters = self._replace(rows=rows).filters()
            taps = filters.taps(column, size, self.is_derivative, highest, max(reaches))
            parts.append(centred(taps, max(reaches), reach))
        return torch.cat(parts)


@functools.lru_cache(maxsize=256)
def _spans(bank: Bank) -> tuple[int, ...]:
    return tuple([2 * reach for reach in bank.reaches()])
