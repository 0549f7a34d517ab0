"""A call of each function that takes data, for the tests of the kinds of array."""

from ptwt_fast import timefreq

from ..support.call import DATA

_FREQS = [0.4, 0.3, 0.2]


def _transform(wrap):
    return timefreq.transform(wrap(DATA), 1.0, _FREQS, axis=1)


CALLS = {
    "timefreq.transform": lambda wrap: _transform(wrap).values,
    "timefreq.inverse": lambda wrap: timefreq.inverse(_transform(wrap)),
    "timefreq.red_noise_level": lambda wrap: timefreq.red_noise_level(_transform(wrap), wrap(DATA)),
    "timefreq.coherence": lambda wrap: (
        timefreq.coherence(wrap(DATA), wrap(DATA), 1, _FREQS, axis=1).cross
    ),
    "timefreq.synchrosqueeze": lambda wrap: (
        timefreq.synchrosqueeze(wrap(DATA), 1, _FREQS, axis=1).values
    ),
}
