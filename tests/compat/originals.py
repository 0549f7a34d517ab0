"""The two libraries that ptwt_fast.compat replaces, and the comparison with them."""

import importlib
import importlib.util
import sys
import types

import torch
from torch.utils._pytree import tree_leaves, tree_map

from ..support.oracle import assert_close, random_like

ptwt = importlib.import_module("ptwt")


def _import_pytorch_wavelets():
    if "pkg_resources" in sys.modules or importlib.util.find_spec("pkg_resources"):
        return importlib.import_module("pytorch_wavelets")
    # setuptools no longer has it. Only the dual-tree transform calls what is imported from it.
    sys.modules["pkg_resources"] = types.SimpleNamespace(resource_stream=None)
    try:
        return importlib.import_module("pytorch_wavelets")
    finally:
        del sys.modules["pkg_resources"]


pytorch_wavelets = _import_pytorch_wavelets()


def randn(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def repacked(tree):
    """The same tensors in new containers, since some of ptwt's inverses write to theirs."""
    return tree_map(lambda tensor: tensor, tree)


def containers(tree):
    """Names of types, and keys in their order: the libraries' named tuples are not one class."""
    if isinstance(tree, dict):
        return [(key, containers(value)) for key, value in tree.items()]
    if isinstance(tree, (list, tuple)):
        return type(tree).__name__, [containers(value) for value in tree]
    return tree.dtype


def assert_same(found, wanted, inputs=()):
    """The same containers and values, and the same gradients for ``inputs``."""
    assert containers(found) == containers(wanted)
    found, wanted = tree_leaves(found), tree_leaves(wanted)
    assert_close(found, wanted)
    if inputs:
        probes = random_like(wanted)
        gradients = [
            torch.autograd.grad(results, inputs, probes, retain_graph=True, materialize_grads=True)
            for results in (found, wanted)
        ]
        assert_close(*gradients)
