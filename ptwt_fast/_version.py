"""This package's version. It is not that of PyWavelets, whatever name the package is given."""

__version__ = "0.2.0"
