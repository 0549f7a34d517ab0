"""WaveletPacket and its relatives."""

import copy
import gc
import pickle
import random
import weakref
from unittest import mock

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._runtime.plans import PreparedCall

from ..support.oracle import assert_close, filter_bank, widened

# The class, the shape, the axes, and the names of the subnodes.
TREES = [
    ("WaveletPacket", (21, 3), 0, ["a", "d"]),
    ("WaveletPacket2D", (9, 2, 12), (2, 0), ["a", "h", "v", "d"]),
    ("WaveletPacketND", (2, 10, 10), (1, 2), ["aa", "ad", "da", "dd"]),
]


def contents(nodes):
    return [contents(n) if isinstance(n, list) else {n.path: n.data} for n in nodes]


@pytest.fixture
def _reading_keeps_siblings(monkeypatch):
    """PyWavelets overwrites the siblings of a missing node that is read. This puts them back."""
    original = pywt.BaseNode.get_subnode

    def get_subnode(node, part, decompose=True):
        before = {name: node._get_node(name) for name in node.PARTS}
        original(node, part, decompose)
        for name, sibling in before.items():
            if sibling is not None:
                node._set_node(name, sibling)
        return node._get_node(part)

    monkeypatch.setattr(pywt.BaseNode, "get_subnode", get_subnode)


@pytest.mark.parametrize("read", [lambda tree: tree["d"], lambda tree: tree.get_level(1)])
def test_reading_a_missing_node_keeps_the_edits_beside_it(read):
    signal = np.arange(8.0) ** 2
    for path, edit in ("a", np.zeros(4)), ("aa", np.zeros(2)):
        tree = ptwt_fast.WaveletPacket(signal, "haar")
        tree[path] = edit
        read(tree)
        assert not tree[path].data.any()
        assert_close(tree["d"].data, pywt.dwt(signal, "haar")[1])
    assert_close(tree.decompose()[0]["a"].data, pywt.wavedec(signal, "haar", level=2)[0])


@pytest.mark.parametrize(("name", "shape", "axes", "parts"), TREES)
def test_an_edit_of_an_inner_node_is_not_lost(name, shape, axes, parts):
    data, path = np.random.default_rng(0).normal(size=shape), parts[-1]
    shallow, assigned, scaled, emptied = trees = [
        getattr(ptwt_fast, name)(data, "db2", "zero", 2, axes) for _ in range(4)
    ]
    for tree in trees[1:]:
        tree.get_level(2)
    shallow[path] = assigned[path] = np.zeros_like(shallow[path].data)
    scaled[path].data *= 0
    assert_close([assigned.reconstruct(), scaled.reconstruct()], [shallow.reconstruct()] * 2)
    assert not assigned[2 * path].data.any()
    emptied[path] = None
    assert_close(emptied.reconstruct(update=True), data)
    assert len(emptied.get_leaf_nodes()) == len(parts) ** 2


@pytest.mark.usefixtures("_reading_keeps_siblings")
@pytest.mark.parametrize("as_kind", [torch.tensor, np.array])
@pytest.mark.parametrize(("name", "shape", "axes", "parts"), TREES)
def test_any_history_of_edits_gives_pywavelets_tree(name, shape, axes, parts, as_kind):
    choose = random.Random(0)
    for _ in range(12):
        data = np.random.default_rng(0).standard_normal(shape)
        # PyWavelets cannot reconstruct n-D packets of odd sizes, which db2 avoids for two levels.
        wavelet, maxlevel = ("db2", 2) if name == "WaveletPacketND" else ("db3", 3)
        ours = getattr(ptwt_fast, name)(as_kind(data), wavelet, "smooth", maxlevel, axes)
        theirs = getattr(pywt, name)(data, wavelet, "smooth", maxlevel, axes)
        for _ in range(8):
            level = choose.randint(1, maxlevel)
            path = "".join(choose.choices(parts, k=level))
            action = choose.choice(["read", "scale", "delete", "level", "leaves", "reconstruct"])
            if action == "read":
                assert_close(ours[path].data, theirs[path].data, scale=1)
            elif action == "scale":
                ours[path], theirs[path] = 3 * ours[path].data, 3 * theirs[path].data
                # PyWavelets keeps the subnodes of the earlier data.
                for part in parts:
                    theirs[path]._set_node(part, None)
            elif action == "delete":
                del ours[path], theirs[path]
            elif action == "level":
                options = {"decompose": choose.random() < 0.7}
                if name != "WaveletPacketND":
                    options["order"] = choose.choice(["natural", "freq"])
                found, wanted = (contents(t.get_level(level, **options)) for t in (ours, theirs))
                assert_close([found, data], [wanted, data])
            elif action == "leaves":
                decompose = choose.random() < 0.3
                found, wanted = (contents(t.get_leaf_nodes(decompose)) for t in (ours, theirs))
                assert_close(found, wanted, scale=1)
            else:
                assert_close(ours.reconstruct(), theirs.reconstruct(), scale=100)
        assert type(ours[parts[0]].data) is type(ours.data)


def test_walks_visit_the_nodes_in_pywavelets_order():
    def visits(library, walk):
        paths = []
        tree = library.WaveletPacket2D(np.ones((8, 8)), "haar", maxlevel=2)
        getattr(tree, walk)(lambda node, end: paths.append(node.path) or node.path != end, ["h"])
        return paths

    for walk in "walk", "walk_depth":
        assert visits(ptwt_fast, walk) == visits(pywt, walk)


def test_h_and_v_are_not_swapped():
    image = torch.randn(8, 8, dtype=torch.float64)
    tree = ptwt_fast.WaveletPacket2D(image, "db2")
    low, details = pywt.dwt2(widened(image), "db2", "smooth")
    assert_close([tree[name].data for name in "ahvd"], [low, *details])
    assert (tree.h, tree.v) == (tree["h"], tree["v"])


def test_odd_volumes_come_back_in_their_shape():
    volume = torch.randn(13, 14, 15, dtype=torch.float64)
    tree = ptwt_fast.WaveletPacketND(volume, "db2")
    assert len(tree.get_level(2)) == 64
    assert_close(tree.reconstruct(), volume, scale=100)


def test_level_0_in_frequency_order_is_the_root():
    line, image = ptwt_fast.WaveletPacket([1, 2], "haar"), ptwt_fast.WaveletPacket2D([[1]], "haar")
    assert (line.get_level(0, "freq"), image.get_level(0, "freq")) == ([line], [[image]])


def test_a_level_takes_one_call():
    tree = ptwt_fast.WaveletPacket2D(torch.randn(2, 33, 40), "db2")
    with mock.patch.object(PreparedCall, "run", autospec=True, side_effect=PreparedCall.run) as run:
        assert len(tree.get_level(3)) == 64
        assert run.call_count == 3
        tree.reconstruct()
        assert run.call_count == 6


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_gradients_pass_through_edited_nodes():
    def edited(signal, *filters):
        tree = ptwt_fast.WaveletPacket(signal, ptwt_fast.FilterBank(*filters), maxlevel=2)
        nodes = tree.get_level(2)
        energy = nodes[0].data.square().sum()
        nodes[1].data *= 0.5
        nodes[2].data[..., 0] = 1
        del tree["dd"]
        return tree.reconstruct(), energy

    signal = torch.randn(2, 9, dtype=torch.float64, requires_grad=True)
    inputs = (signal, *filter_bank("db2", requires_grad=True))
    assert torch.autograd.gradcheck(edited, inputs, fast_mode=True, check_forward_ad=True)


@pytest.mark.parametrize(("shape", "place"), [((0, 16), "cpu"), ((3, 17), "meta")])
def test_trees_without_values(shape, place):
    tree = ptwt_fast.WaveletPacket(torch.empty(shape, device=place), "db2")
    tree.get_level(2)
    del tree["ad"]
    restored = tree.reconstruct()
    assert (restored.shape, restored.device.type) == (shape, place)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(("name", "shape", "axes", "parts"), TREES)
def test_copies_keep_axes_and_edits(name, shape, axes, parts, duplicate):
    tree = getattr(ptwt_fast, name)(torch.randn(shape), "db2", "periodic", 2, axes)
    node = tree.get_level(2)[1]
    node.data *= 2
    twin, twin_node = duplicate((tree, node))
    assert (type(twin), twin.axes) == (type(tree), tree.axes)
    assert twin[node.path] is twin_node
    assert_close(twin.reconstruct(), tree.reconstruct())
    twin_node.data.zero_()
    assert node.data.any()


def test_pickles_are_small_and_name_only_what_is_public():
    tree = ptwt_fast.WaveletPacket(torch.randn(1 << 14), "haar")
    tree.get_level(5)
    pickled = pickle.dumps(tree)
    assert len(pickled) < 7 * tree.data.nbytes
    assert b"ptwt_fast._" not in pickled


def test_a_tree_frees_its_tensors_without_the_cycle_collector():
    gc.disable()
    try:
        tree = ptwt_fast.WaveletPacket(torch.randn(16), "haar")
        tree["da"].cost = 5
        node, data = tree["ad"], weakref.ref(tree["dd"].data)
        del tree
        assert node.parent.parent["da"].cost == 5
        del node
        assert data() is None
    finally:
        gc.enable()


def test_bad_requests():
    tree = ptwt_fast.WaveletPacket(np.ones(64), "db2", maxlevel=40)
    for request in (lambda: tree.get_level(40), lambda: tree.get_leaf_nodes(True)):
        with pytest.raises(ValueError, match=r"level 40 asks for 2\^40 bands.* 24\.0 TiB"):
            request()
    assert not tree.has_any_subnode
    with pytest.raises(ValueError, match="between 0 and maxlevel, 40, got -1"):
        tree.get_level(-1)
    tree["a"], tree["d"] = np.ones(33), np.ones(32)
    with pytest.raises(ValueError, match=r"one shape, got \[\(33,\), \(32,\)\]"):
        tree.reconstruct()
    tree["d"] = torch.ones(33)
    with pytest.raises(TypeError, match="all tensors or all NumPy arrays"):
        tree.reconstruct()
    with pytest.raises(ValueError, match="axes must be distinct"):
        ptwt_fast.WaveletPacket2D(np.ones((4, 4)), "haar", axes=(1, -1))
