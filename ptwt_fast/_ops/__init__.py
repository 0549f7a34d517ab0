"""The maps as PyTorch operators: routing, derivatives, batching and registration."""

from .._cascade.maps import Down, Up
from .._cascade.schema import check_lengths
from .._cascade.stationary_maps import StationaryDown, StationaryUp
from .._runtime.routing import backend, chosen_backend, numpy_kernels
from . import sharding
from .dispatch import run
from .map import fill_absent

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
