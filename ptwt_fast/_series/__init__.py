"""Time series as people have them: with labels, as integers, in mapped files and as Dask arrays.

This layer lies around the public functions, which know only arrays. A call with a tensor of floats
passes straight through it. Any other goes through these steps, each of which calls the next:

* ``entry``: gives ``axis`` or ``axes`` the function's own name, and binds the arguments to a call;
* ``groups``: takes each variable of a Dataset, or each series of a long table, by itself, and
  makes arrays of the labelled entries of a list;
* ``labelled``: takes the labels off the data, and puts them on the results;
* ``lazy`` or ``conversion``: divides the data into ``pieces``, for Dask or to bound the memory;
* ``long_signals``: serves ``conversion`` where a result depends on more than any piece holds.

A *rule*, in ``rules``, tells the steps what they must know of one function.
"""

from types import ModuleType

from .call import Rule
from .entry import with_series
from .rules import RULES


def extend(module: ModuleType) -> None:
    """Puts the layer around a public module's functions. Type checkers see the originals."""
    for name, rule in RULES[module.__name__].items():
        function = with_series(getattr(module, name), rule)
        # A pickle finds a function by this name.
        function.__module__ = module.__name__
        setattr(module, name, function)
    if stream := getattr(module, "StreamingMODWT", None):
        stream.__init__ = with_series(stream.__init__, Rule())
