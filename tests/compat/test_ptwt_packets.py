"""ptwt's packet trees."""

import copy
import itertools
import pickle

import pytest
import torch

from ptwt_fast.compat import ptwt

from ..support.oracle import assert_close, pywavelets
from . import originals
from .originals import assert_same, randn


@pytest.mark.parametrize("mode", ["reflect", "zero", "boundary"])
@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("WaveletPacket", (21, 2), {"axis": 0}),
        ("WaveletPacket2D", (13, 2, 18), {"axes": (2, 0)}),
        ("WaveletPacket2D", (13, 2, 18), {"axes": (2, 0), "separable": True}),
    ],
)
def test_nodes_and_reconstruction(name, shape, options, mode):
    data = randn(*shape)
    ours, theirs = [
        getattr(lib, name)(data, "db2", mode, **options) for lib in (ptwt, originals.ptwt)
    ]
    assert ours.maxlevel == theirs.maxlevel == 2
    leaves = ours.get_level(2, "natural")
    assert_same(ours["da"], theirs["da"])
    assert list(ours) == list(theirs)
    for tree in (ours, theirs):
        tree.initialize(leaves)
    assert_same(ours.data, theirs.data, [data])

    edited = {key: randn(*ours[key].shape) for key in leaves}
    for tree in (ours, theirs):
        tree.update(edited)
        assert tree.reconstruct() is tree
    assert_same(ours.data, theirs.data, list(edited.values()))


@pytest.mark.parametrize("order", ["freq", "natural"])
def test_orders(order):
    for level in (1, 2, 3):
        for name in ("WaveletPacket", "WaveletPacket2D"):
            found, wanted = [
                getattr(lib, name).get_level(level, order) for lib in (ptwt, originals.ptwt)
            ]
            assert found == wanted
    assert ptwt.WaveletPacket.get_level(0, order) == [""]


def test_h_is_pywavelets_cv_if_separable_and_else_its_ch():
    data = randn(8, 8)
    horizontal, vertical, _ = pywavelets("dwt2", data, "db2", "reflect")[1]
    assert_close(ptwt.WaveletPacket2D(data, "db2")["h"], horizontal)
    assert_close(ptwt.WaveletPacket2D(data, "db2", separable=True)["h"], vertical)


def test_a_level_too_large_to_list_is_refused_and_single_nodes_are_not():
    for kind, level in [(ptwt.WaveletPacket, 25), (ptwt.WaveletPacket2D, 13)]:
        tree = kind(torch.ones(2, 2), "haar", "zero", maxlevel=40)
        for deep, order in itertools.product((level, 40), ("freq", "natural")):
            with pytest.raises(ValueError, match="at most 16,777,216 nodes"):
                tree.get_level(deep, order)
        assert tree["a" * 40].shape[-1] == 1
        with pytest.raises(KeyError, match="needs every leaf"):
            tree.reconstruct()


def test_reading_a_node_keeps_the_edit_to_its_sibling_which_ptwt_loses():
    for library, is_kept in [(ptwt, True), (originals.ptwt, False)]:
        tree = library.WaveletPacket(torch.randn(8), "haar", maxlevel=1)
        tree["d"] = torch.zeros(4)
        tree["a"]
        assert tree["d"].any() != is_kept


def test_a_tree_can_be_reused_copied_and_pickled():
    tree, data = ptwt.WaveletPacket(None, "db2", "boundary"), torch.randn(2, 16)
    wanted = tree.transform(torch.randn(24)).transform(data, 2)["ad"]
    for twin in (tree.copy(), copy.deepcopy(tree), pickle.loads(pickle.dumps(tree))):
        assert_same([twin["ad"], twin["dd"]], [wanted, tree["dd"]])
    assert tree.transform(data.to("meta"))["da"].is_meta


def test_bad_input():
    with pytest.raises(ValueError, match="call transform first"):
        ptwt.WaveletPacket(None, "db2")["a"]
    with pytest.raises(ValueError, match="mode must be one of"):
        ptwt.WaveletPacket(None, "db2", "smooth")
    tree = ptwt.WaveletPacket(torch.randn(8), "db2", "boundary", 3)
    with pytest.raises(KeyError, match="at most maxlevel = 3"):
        tree["aaaa"]
    with pytest.raises(ValueError, match="letters ad"):
        tree["ah"]
    with pytest.raises(ValueError, match="maxlevel 3 is too high"):
        tree["aaa"]
    with pytest.raises(KeyError, match="'aaa' is missing"):
        tree.reconstruct()
    with pytest.raises(ValueError, match="order must be"):
        tree.get_level(1, "gray")
