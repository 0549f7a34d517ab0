"""pytorch_wavelets' dual tree, whose tables are read where it is installed and never stored."""

import importlib
import importlib.resources

from ..compat.originals import pytorch_wavelets

__all__ = ["pytorch_wavelets", "table"]

_tables = importlib.import_module("pytorch_wavelets.dtcwt.coeffs")
# It opens its tables through pkg_resources, which setuptools no longer has.
_tables.resource_stream = lambda place, name: (importlib.resources.files(place) / name).open("rb")


def table(name):
    """The low-pass filter of tree a, or of a first level's analysis and synthesis."""
    if name.startswith("qshift"):
        return _tables.qshift(name)[0].ravel()
    return [taps.ravel() for taps in _tables.biort(name)[:2]]
