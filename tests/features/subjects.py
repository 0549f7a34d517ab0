"""features. Tracers see it as a composition of the decimated transform."""

import ptwt_fast

from ..support.subject import Subject


def _features(signal):
    # Some tests pass constant rows. In this mode their details are more than rounding errors.
    stats = ("relative_energy", "std", "entropy", "rms")
    return [ptwt_fast.features(signal, "db2", "zero", 2, stats=stats, window=9, hop=2)]


SUBJECTS = [
    Subject("features", ["dwt_down"], _features, lambda b, n: [(b, 2, n)]),
]
