"""features and its gradient."""

import torch

import ptwt_fast
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._ops.dispatch import run
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._runtime.routing import chosen_backend
from ptwt_fast._transforms.features.jobs import FeaturesGradient

from ..support.subject import Subject
from .problems import recipe_of

_RECIPE = recipe_of(Cascade((2,), (0,), (4,), ((0.3, 0.8, 0.4, -0.1) * 2,), 1), names=["energy"])
_OF_FORWARD_PASSES = (
    *("test_per_sample", "test_jvp", "test_vjp", "test_hessian", "test_func_inside_compile"),
    *("test_inductor", "test_new_sizes", "test_export_under_the_reference", "test_onnx"),
)


def _features(signal):
    # Some tests pass constant rows. In this mode their details are more than rounding errors.
    stats = ("relative_energy", "std", "entropy", "rms")
    return [ptwt_fast.features(signal, "db2", "zero", 2, stats=stats, window=9, hop=2)]


def _gradient(signal, gradient):
    job = FeaturesGradient(_RECIPE, chosen_backend())
    return run(job, [signal], [gradient.real.to(accumulation_dtype(signal.real.dtype))])


def _unequal(signal):
    lengths = 7 + 2 * torch.arange(2, device=signal.device)[None]
    options = {"stats": "energy", "transform": "packet", "order": "freq"}
    return [ptwt_fast.features(signal, "db2", "zero", 1, lengths=lengths, **options)]


def _with_gaps(signal):
    gaps = torch.arange(signal.shape[-1], device=signal.device) == 1
    stats = ("relative_energy", "std", "rms")
    gappy = torch.where(gaps, torch.nan, signal)
    return [ptwt_fast.features(gappy, "db2", "zero", 1, stats=stats, nan="omit")]


SUBJECTS = [
    Subject("features", ["features"], _features, lambda b, n: [(b, 2, n)]),
    Subject("features_of_lengths", ["features"], _unequal, lambda b, n: [(b, 2, n)], basic=True),
    Subject(
        "features_with_gaps", ["features"], _with_gaps, lambda b, n: [(b, 2, n)], thorough=True
    ),
    Subject(
        "features_gradient",
        ["features_gradient"],
        _gradient,
        lambda b, n: [(b, 2, n), (b, 2, 2, 1)],
        exempt={
            **dict.fromkeys(_OF_FORWARD_PASSES, "only a backward pass outside torch.func calls it"),
            "test_gradients[eager": "its composition calls operators; the traced case sees inside",
        },
        basic=True,
    ),
]
