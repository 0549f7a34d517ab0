"""A call of features, for the tests of the kinds of array."""

import ptwt_fast as pw

from ..support.call import on_data

CALLS = {"features": on_data(pw.features, "db2", axis=-1)}
