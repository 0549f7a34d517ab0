"""Banks of random filters, and the direct sums in float64 that the kernels are compared with."""

from typing import NamedTuple

import numpy as np
import torch

from ..support.oracle import widened


class RandomFilters(NamedTuple):
    """A ``native.Source``. Its taps do not fall off, so a reach that is off by one shows."""

    own_spans: tuple[int, ...]
    is_complex: bool

    def spans(self):
        return self.own_spans

    def filter(self, scale):
        """The taps from the lag -ceil(span / 2) on, with an energy of about 1."""
        count, rng = self.own_spans[scale] + 1, np.random.default_rng(scale)
        phases = np.exp(2j * np.pi * rng.random(count))
        return (phases if self.is_complex else np.sign(phases.real)) * count**-0.5

    def taps(self, scales, reach):
        rows = []
        for scale in scales:
            span = self.own_spans[scale]
            padded = np.pad(self.filter(scale), (reach, reach))
            rows.append(padded[(span + 1) // 2 :][: 2 * reach + 1])
        return torch.from_numpy(np.stack(rows))


def correlated(rows, taps, behind):
    """Each row's sums of taps[i] * row[n - behind + i]. A gap gives NaN wherever it is covered."""
    # Taps that lie further out than the row is long meet nothing but zeros.
    first = max(behind - rows.shape[-1], 0)
    taps, behind = taps[first : behind + rows.shape[-1] + 1], behind - first
    padded = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(behind, len(taps) - 1 - behind)])
    padded = np.where(np.isfinite(padded), padded, np.nan)
    return np.apply_along_axis(np.convolve, -1, padded, taps[::-1], "valid")


def down(signal, source, hop=1):
    rows = [
        correlated(widened(signal), source.filter(scale), (span + 1) // 2)[..., ::hop]
        for scale, span in enumerate(source.spans())
    ]
    return np.stack(rows, -2)


def up(coefficients, source, length, hop=1):
    values = widened(coefficients)
    spread = np.zeros((*values.shape[:-1], length), values.dtype)
    spread[..., ::hop] = values
    return sum(
        correlated(spread[..., scale, :], source.filter(scale)[::-1].conj(), span // 2)
        for scale, span in enumerate(source.spans())
    )


class Magnitudes(RandomFilters):
    """With these, the sums of squares say how large a result is that is not cancelled by chance."""

    def filter(self, scale):
        return np.ones(self.own_spans[scale] + 1)
