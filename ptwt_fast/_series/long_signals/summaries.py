"""The statistics of ``features`` for bands that come in consecutive parts."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ..._transforms.features.features import features

Column = NDArray[Any]

_MEASURED: Final = (
    *("mean", "mean_abs", "std", "rms", "max_abs"),
    *("skew", "kurtosis", "entropy", "zero_crossings"),
)


class Summary(NamedTuple):
    """Each field has a value for each band. All are 0 for a band without coefficients."""

    number: Column  # of the coefficients that count
    first_sign: Column  # 1, or -1 if the first of those is negative
    last_sign: Column
    mean: Column
    mean_abs: Column
    std: Column
    rms: Column
    max_abs: Column
    skew: Column
    kurtosis: Column
    entropy: Column
    zero_crossings: Column


def summary_of(bands: Tensor, nan: str) -> Summary:
    """Of a stack ``(bands, length)``."""
    table = features(bands, "haar", level=0, stats=_MEASURED, nan=nan)[:, 0].double().numpy()
    values, rows = bands.numpy(), np.arange(len(bands))
    counts = np.isfinite(values) if nan == "omit" else np.ones(values.shape, bool)
    ends = counts.argmax(1), -1 - counts[:, ::-1].argmax(1)
    number, signs = counts.sum(1), [np.where(values[rows, end] < 0, -1, 1) for end in ends]
    return Summary(*np.where(number > 0, [number, *signs, *table.T], 0))


def merged(earlier: Summary | None, later: Summary) -> Summary:
    if earlier is None:
        return later
    both = Summary(*np.stack([earlier, later], 1))
    number, peak = both.number.sum(0), both.max_abs.max(0)
    weights = _ratio(both.number, number)

    def mean(values: Column) -> Column:
        total: Column = (weights * values).sum(0)
        return total

    # Powers are taken in units of the peak. The means are counted from one of them, so that a
    # constant band has no spread at all.
    origin = np.where(earlier.number > 0, earlier.mean, later.mean)
    shift = _ratio(both.mean - origin - mean(both.mean - origin), peak)
    std = _ratio(both.std, peak)
    third, fourth = both.skew * std**3, (both.kurtosis + 3) * std**4
    variance = mean(std**2 + shift**2)
    skew = _ratio(mean(third + 3 * std**2 * shift + shift**3), variance**1.5)
    kurtosis = mean(fourth + 4 * third * shift + 6 * std**2 * shift**2 + shift**4)

    energies = weights * _ratio(both.rms, peak) ** 2
    shares = _ratio(energies, energies.sum(0))
    return Summary(
        number=number,
        first_sign=np.where(earlier.number > 0, earlier.first_sign, later.first_sign),
        last_sign=np.where(later.number > 0, later.last_sign, earlier.last_sign),
        mean=origin + mean(both.mean - origin),
        mean_abs=mean(both.mean_abs),
        std=peak * np.sqrt(variance),
        rms=peak * np.sqrt(energies.sum(0)),
        max_abs=peak,
        skew=skew,
        kurtosis=_ratio(kurtosis - 3 * variance**2, variance**2),
        entropy=(shares * (both.entropy - np.log(np.where(shares == 0, 1, shares)))).sum(0),
        zero_crossings=both.zero_crossings.sum(0) + (earlier.last_sign * later.first_sign < 0),
    )


def table_of(summary: Summary, names: list[str]) -> NDArray[Any]:
    """The table ``(bands, names)``. A band without coefficients has NaN."""
    scaled = summary.number * _ratio(summary.rms, summary.rms.max()) ** 2
    columns = summary._asdict() | {
        "energy": summary.number * summary.rms**2,
        "relative_energy": _ratio(scaled, scaled.sum()),
    }
    return np.where(summary.number > 0, [columns[name] for name in names], np.nan).T


def _ratio(numerator: Column, denominator: Any) -> Column:
    """The quotient, or 0 where the denominator is."""
    ratio: Column = numerator / np.where(denominator == 0, np.inf, denominator)
    return ratio
