"""A call of each function of the dual tree, for the tests of the kinds of array."""

import ptwt_fast as pw

from ..support.call import Inverse, on_data

_FORWARD = on_data(pw.dtcwt, 2, -1)

CALLS = {"dtcwt": _FORWARD, "idtcwt": Inverse(pw.idtcwt, _FORWARD, -1)}
