"""The gradients of taps as an operation of their own, with derivatives."""

from ptwt_fast._arguments.modes import SYMMETRIC
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._cascade.gradients import UP, TapGradients
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._runtime.routing import chosen_backend

from ..support.subject import Subject


def _gradients(signal, low, high, taps):
    cascade = Cascade((2,), (SYMMETRIC,), (4,), ((),), 1)
    taps = taps.to(accumulation_dtype(signal.dtype)).view(1, 1, 2, 4)
    job = TapGradients(cascade, (taps.shape,), UP, chosen_backend())
    # The suite wants each result to depend on each argument.
    of_taps, merged = run(job, [signal, low, high], [taps])
    return [merged + of_taps.cos().sum()]


SUBJECTS = [
    Subject(
        "tap_gradients",
        ["tap_gradients"],
        _gradients,
        lambda b, n: [(b, 2, n), *[(b, 2, (n + 3) // 2)] * 2, (2, 4)],
        basic=True,
    ),
]
