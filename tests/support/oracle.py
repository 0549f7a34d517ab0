"""The one comparison that the tests make, and PyWavelets as its right-hand side."""

import warnings

import numpy as np
import pywt
import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map

import ptwt_fast

MODES = pywt.Modes.modes

# The largest error allowed, as a share of the largest magnitude among the expected values.
TOLERANCE = {
    torch.float16: 4e-3,
    torch.bfloat16: 3e-2,
    torch.float32: 1e-5,
    torch.complex64: 1e-5,
    torch.float64: 1e-12,
    torch.complex128: 1e-12,
}


def widened(array):
    """A tensor's or an array's values, exactly, as a NumPy array in double precision."""
    if isinstance(array, torch.Tensor):
        wide = torch.promote_types(array.dtype, torch.float64)
        return array.detach().cpu().to(wide).numpy(force=True).copy()
    return np.array(array, dtype=np.result_type(array, np.float64))


def magnitude(tree):
    """The largest finite magnitude in a container of arrays."""
    sizes = [np.abs(widened(leaf)) for leaf in tree_leaves(tree)]
    return max(size.max(initial=0.0, where=np.isfinite(size)) for size in sizes)


def assert_close(actual, expected, *, scale=0.0, dtype=None):
    """Same containers, shapes and values, NaN included.

    Rounding errors are relative to what was summed. Where that may be larger than the expected
    values, ``scale`` gives it. ``dtype`` is the one computed in, if the results have another.
    """
    actual_leaves, actual_structure = tree_flatten(actual)
    expected_leaves, expected_structure = tree_flatten(expected)
    assert actual_structure == expected_structure
    scale = max(scale, magnitude(expected))
    for index, (found, wanted) in enumerate(zip(actual_leaves, expected_leaves, strict=True)):
        assert tuple(found.shape) == tuple(wanted.shape), f"array {index}"
        tolerance = TOLERANCE[dtype or torch.as_tensor(found).dtype]
        np.testing.assert_allclose(
            widened(found),
            widened(wanted),
            rtol=0,
            atol=tolerance * scale,
            err_msg=f"array {index}",
        )


def pywavelets(name, *arguments, **keywords):
    """PyWavelets' function of that name, on the same values in double precision."""
    arguments = tree_map(lambda x: widened(x) if torch.is_tensor(x) else x, arguments)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return getattr(pywt, name)(*arguments, **keywords)


def tabulated_cwt(*arguments, **keywords):
    """Our ``cwt`` with PyWavelets' default precision, and so with its values."""
    return ptwt_fast.cwt(*arguments, **keywords, precision=12)


def assert_like_pywavelets(name, *arguments, **keywords):
    """Calls both libraries with tensors of one dtype and device, and returns our result."""
    inputs = [leaf for leaf in tree_leaves(arguments) if torch.is_tensor(leaf)]
    before = [widened(tensor) for tensor in inputs]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Level value")
        result = getattr(ptwt_fast, name)(*arguments, **keywords)

    assert_close(result, pywavelets(name, *arguments, **keywords), scale=magnitude(inputs))
    for tensor in tree_leaves(result):
        assert (tensor.dtype, tensor.device) == (inputs[0].dtype, inputs[0].device)
    for tensor, values in zip(inputs, before, strict=True):
        np.testing.assert_array_equal(widened(tensor), values, err_msg="an input was written")
    return result


def inner_product(first, second):
    pairs = zip(tree_leaves(first), tree_leaves(second), strict=True)
    return sum(np.vdot(widened(a), widened(b)) for a, b in pairs)


def random_like(tree):
    return tree_map(lambda x: torch.randn(x.shape, dtype=x.dtype).to(x.device), tree)


def filter_bank(name, device="cpu", dtype=torch.float64, requires_grad=False):
    filters = pywt.Wavelet(name).filter_bank
    options = {"device": device, "dtype": dtype, "requires_grad": requires_grad}
    return ptwt_fast.FilterBank(*[torch.tensor(taps, **options) for taps in filters])
