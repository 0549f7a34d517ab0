"""How far the filters of a stationary transform move an event."""

import pywt

from ..._arguments.wavelets import FilterBank, Wavelet, constant_of_wavelet


def delays(wavelet: Wavelet, levels: int) -> tuple[tuple[int, int], ...]:
    """By how many samples the low-pass and the high-pass band of each level lag, finest first.

    A band that leads has a negative delay.
    """
    if isinstance(wavelet, FilterBank):
        raise ValueError(
            "align=True needs a name or a Wavelet: the taps of a FilterBank may change, and differ "
            "from channel to channel"
        )
    return _delays(wavelet, levels)


@constant_of_wavelet
def _delays(wavelet: str | pywt.Wavelet, levels: int) -> tuple[tuple[int, int], ...]:
    """A filter delays an event by the centre of its energy, and the delays of filters add up."""
    bank = pywt.Wavelet(wavelet.lower()) if isinstance(wavelet, str) else wavelet
    low, high = _centre(bank.dec_lo), _centre(bank.dec_hi)
    half: int = bank.dec_len // 2

    def delay(step: int, last: float) -> int:
        # We round the delay of the causal band, as waveslim does, and so break ties in its way.
        return round((step - 1) * low + step * last) - (2 * step - 1) * half

    return tuple([(delay(1 << done, low), delay(1 << done, high)) for done in range(levels)])


def _centre(taps: list[float]) -> float:
    """The centre of a symmetric filter comes out exactly, in spite of rounding errors."""
    energy = sum([tap * tap for tap in taps])
    return round(sum([j * tap * tap for j, tap in enumerate(taps)]) / energy, 12) if energy else 0
