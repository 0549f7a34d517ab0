"""The maps as PyTorch operators: routing, derivatives, batching and registration."""

from . import sharding
from .dispatch import run
from .dwt import Down, Up
from .map import fill_absent
from .routing import backend, chosen_backend, numpy_kernels
from .schema import check_lengths
from .swt import StationaryDown, StationaryUp

__all__ = [
    "Down",
    "StationaryDown",
    "StationaryUp",
    "Up",
    "backend",
    "check_lengths",
    "chosen_backend",
    "fill_absent",
    "numpy_kernels",
    "run",
    "sharding",
]
