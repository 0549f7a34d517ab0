"""A call of each function and class of the packets, for the tests of the kinds of array."""

import numpy as np

import ptwt_fast as pw

from ..support.call import DATA, on_data


def _tree(kind, path):
    def call(wrap):
        tree = kind(wrap(DATA), "db2", "symmetric", maxlevel=1)
        tree[path] = wrap(np.ones(tree[path].data.shape))
        return [node.data for node in tree.get_level(1)], tree.reconstruct(update=False)

    return call


CALLS = {
    "wpdec": on_data(pw.wpdec, "db2", level=2, axes=-1),
    "wprec": on_data(pw.wprec, "db2"),
    "WaveletPacket": _tree(pw.WaveletPacket, "d"),
    "WaveletPacket2D": _tree(pw.WaveletPacket2D, "h"),
    "WaveletPacketND": _tree(pw.WaveletPacketND, "da"),
}
