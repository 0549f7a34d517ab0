"""Random jobs, and the comparison of their kernels with their composition in float64."""

from dataclasses import replace

import torch

from ptwt_fast._cascade.chains.job import Gradient
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.denoising.jobs import Shrinkage
from ptwt_fast._transforms.denoising.noise import FinestLevel
from ptwt_fast._transforms.loss.jobs import BandLoss

from ..support.kernel_checks import assert_close, dense, exact, is_defined, random_cascade, strided

MODES = range(9)


def cascade_for(rng, axes, filter_length, levels, mode=None):
    modes = [rng.choice(MODES) if mode is None else mode for _ in axes]
    return random_cascade(rng, axes, modes, [filter_length] * len(axes), levels)


def detail_count(cascade):
    return cascade.levels * (2 ** len(cascade.axes) - 1)


def shrinkage(rng, cascade, kind="soft", method="threshold", *, estimates=False):
    taps = random_cascade(rng, *cascade[:3], cascade.levels).taps
    numbers = tuple(rng.uniform(0.2, 0.9) for _ in range(detail_count(cascade)))
    finest = FinestLevel(1.1, (0.0,) * len(cascade.axes)) if estimates else None
    return Shrinkage(cascade, "native", taps, method, kind, numbers, finest)


def loss(rng, cascade, penalty="absolute"):
    weights = tuple(rng.random() for _ in range(1 + detail_count(cascade)))
    return BandLoss(cascade, "native", weights, penalty, rng.uniform(1.1, 1.9))


def table_for(rng, job, signal):
    """One column or all, for some or all instances, with any strides."""
    batch = [rng.choice([1, size, size]) for size in job.batch_of(signal)]
    shape = (*batch, rng.choice([1, detail_count(job.cascade)]))
    table = strided(rng, shape, accumulation_dtype(signal.dtype), signal.device)
    return table if rng.random() < 0.3 else table.abs()


def check(backends, rng, job, signal, tables=(), *, with_gradients=True):
    """The result, the gradient of the signal and that of any table."""
    if not is_defined(signal.shape, job.cascade):
        return
    leaves = [exact(each).clone().requires_grad_() for each in (signal, *tables)]
    (result,) = replace(job, choice="reference").compose(leaves[:1], leaves[1:])
    applications, expected = [(job, [signal], tables)], [result.detach()]
    if with_gradients:
        (like,) = job.empty_results([signal])
        gradient = dense(rng, like.shape, like.dtype, like.device)
        columns = tables[0].shape[-1] if tables else 0
        applications.append((Gradient(job, columns, "native"), [signal], [gradient, *tables]))
        expected += torch.autograd.grad(result, leaves, exact(gradient), materialize_grads=True)

    what = [*map(_layout, (signal, *tables)), job.cascade._replace(taps=())]
    for backend in backends:
        found = []
        for each, data, extras in applications:
            results = each.native(backend, data, extras)(data, extras)
            layouts = [[_layout(t) for t in side] for side in (results, each.empty_results(data))]
            assert layouts[0] == layouts[1]
            found += results
        for index, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
            assert_close(
                [ours.sum_to_size(theirs.shape)], [theirs], signal.dtype, f"{index}: {what}"
            )


def _layout(tensor):
    strides = [
        stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1
    ]
    return tensor.dtype, tensor.shape, strides


def kernels_of(caplog):
    """The names of the kernels that have been planned, each with its action if it has one."""
    found = set()
    for record in caplog.records:
        kernel = str(record.args[0])
        found.add(kernel.split("<")[0].split("::")[-1] + "+" * ("::Action<" in kernel))
    return found
