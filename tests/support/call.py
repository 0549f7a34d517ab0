"""What a family's ``calls.py`` is written with. Its ``CALLS`` has a call for each public name.

A call takes ``wrap``, which turns each NumPy array among its arguments into the kind under test.
"""

import numpy as np
from torch.utils._pytree import tree_map

# Whole numbers, which every dtype holds exactly, in windows that slide by one sample.
DATA = np.lib.stride_tricks.sliding_window_view(np.arange(23.0) ** 2 % 11, 16).copy()


def on_data(function, *arguments, **keywords):
    """A call whose first argument is ``DATA``."""
    return lambda wrap: function(wrap(DATA), *arguments, **keywords)


class Inverse:
    """A call whose first argument is a container of bands, like the result of ``forward``."""

    def __init__(self, function, forward, *arguments, **keywords):
        self.forward = forward
        self.function = lambda coeffs: function(coeffs, *arguments, **keywords)

    def __call__(self, wrap):
        bands = self.forward(np.asarray)
        return self.function(tree_map(lambda band: wrap(np.abs(band).round()), bands))
