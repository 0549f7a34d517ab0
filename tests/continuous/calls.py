"""A call of cwt and of icwt, for the tests of the kinds of array."""

import numpy as np

import ptwt_fast as pw

from ..support.call import DATA, on_data

CALLS = {
    "cwt": on_data(pw.cwt, [1.5, 3], "cmor1.5-1.0"),
    "icwt": on_data(pw.icwt, np.geomspace(1, 8, len(DATA)), "mexh"),
}
