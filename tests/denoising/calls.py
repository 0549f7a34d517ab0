"""A call of each function that thresholds or denoises, for the tests of the kinds of array."""

import ptwt_fast as pw

from ..support.call import on_data

CALLS = {
    "threshold": on_data(pw.threshold, 2.5),
    "threshold_firm": on_data(pw.threshold_firm, 2.5, 7.5),
    "shrink": on_data(pw.shrink, "db2", 1.5, axes=-1),
    "denoise": on_data(pw.denoise, "db2", axes=-1),
    "estimate_sigma": on_data(pw.estimate_sigma, "db2", axes=-1),
}
