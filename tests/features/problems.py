"""Recipes with random taps, and their kernels on a given back end."""

import pytest

from ptwt_fast._transforms.features.jobs import Features, FeaturesGradient
from ptwt_fast._transforms.features.recipe import TRANSFORMS, Recipe

from .definitions import ALL

every_transform = pytest.mark.parametrize("transform", TRANSFORMS)


def recipe_of(cascade, transform="dwt", names=ALL, **changes):
    (mode,), (filter_length,), (taps,), levels = cascade[1:5]
    fields = transform, mode, filter_length, taps, 0.0, levels, tuple(names)
    return Recipe(*fields, "natural", False, None, False)._replace(**changes)


def _on(backend, job, signal, extras):
    compute = job.native(backend, [signal], extras)
    return compute and compute([signal], extras)[0]


def fused_table(backend, recipe, signal, extras=()):
    return _on(backend, Features(recipe, "native"), signal, extras)


def fused_gradient(backend, recipe, signal, gradient, extras=()):
    return _on(backend, FeaturesGradient(recipe, "native"), signal, [gradient, *extras])
