"""The modules and functions, under the paths that they have in pytorch_wavelets."""

from . import lowlevel as lowlevel
