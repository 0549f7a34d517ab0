"""Features as people write them with NumPy and SciPy."""

import warnings

import numpy as np
import scipy.stats

from ..support.oracle import widened

STATISTICS = {
    "energy": lambda c: (abs(c) ** 2).sum(-1),
    "relative_energy": lambda c: (abs(c) ** 2).sum(-1),
    "mean": lambda c: c.mean(-1),
    "mean_abs": lambda c: abs(c).mean(-1),
    "std": lambda c: c.std(-1),
    "rms": lambda c: np.sqrt((abs(c) ** 2).mean(-1)),
    "max_abs": lambda c: abs(c).max(-1),
    "skew": lambda c: scipy.stats.skew(c, -1),
    "kurtosis": lambda c: scipy.stats.kurtosis(c, -1),
    "entropy": lambda c: scipy.stats.entropy(abs(c) ** 2, axis=-1),
    "zero_crossings": lambda c: np.diff(c < 0).sum(-1),
}
ALL = tuple(STATISTICS)


def statistics_of(bands, stats=ALL):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = [np.stack([STATISTICS[name](widened(c)) for name in stats], -1) for c in bands]
    table = np.stack(rows, -2).astype(np.float64)
    if "relative_energy" in stats:
        column = table[..., stats.index("relative_energy")]
        with np.errstate(invalid="ignore"):
            column /= column.sum(-1, keepdims=True)
    return table


def assert_statistics(found, expected, tolerance, stats=ALL, what=""):
    """Each statistic to a share of its own largest value, or of 1 if that is larger."""
    assert tuple(found.shape) == expected.shape, what
    for index, name in enumerate(stats):
        wanted = expected[..., index]
        scale = np.abs(wanted).max(initial=1, where=np.isfinite(wanted))
        np.testing.assert_allclose(
            widened(found)[..., index], wanted, 0, tolerance * scale, err_msg=f"{name} {what}"
        )
