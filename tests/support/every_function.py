"""A call of every function that takes data, for the tests of the kinds of array.

A call takes ``wrap``, which turns each NumPy array among its arguments into the kind under test.
"""

import numpy as np
from torch.utils._pytree import tree_map

import ptwt_fast as pw

# Whole numbers, which every dtype holds exactly, in windows that slide by one sample.
DATA = np.lib.stride_tricks.sliding_window_view(np.arange(23.0) ** 2 % 11, 16).copy()

CALLS = {}
# Their arguments hold bands in lists, so a band cannot be a list itself.
IN_CONTAINERS = set()


def _forward(name, *arguments, **keywords):
    CALLS[name] = lambda wrap: getattr(pw, name)(wrap(DATA), *arguments, **keywords)


def _inverse(name, forward, *arguments, **keywords):
    def call(wrap):
        coeffs = tree_map(lambda band: wrap(np.abs(band).round()), CALLS[forward](np.asarray))
        return getattr(pw, name)(coeffs, *arguments, **keywords)

    CALLS[name] = call
    IN_CONTAINERS.add(name)


def _unpacked(pack, unpack):
    def call(wrap):
        array, *layout = pack([DATA, (DATA, DATA + 1, DATA + 2)])
        return unpack(wrap(array), *layout)

    return call


def _tree(kind, path):
    def call(wrap):
        tree = kind(wrap(DATA), "db2", "symmetric", maxlevel=1)
        tree[path] = wrap(np.ones(tree[path].data.shape))
        return [node.data for node in tree.get_level(1)], tree.reconstruct(update=False)

    return call


def _fully_separable(wrap):
    result = pw.fswavedecn(DATA, "haar")
    result.coeffs = wrap(DATA)
    return pw.fswaverecn(result)


def _operator(wrap):
    operator = pw.WaveletOperator((16,), "db2", "periodization", 1, -1)
    maps = operator, operator.adjoint, operator.inverse, operator.inverse_adjoint
    return [each(wrap(DATA)) for each in (*maps, operator.unflatten)]


for _suffix in "", "2", "n":
    _forward("dwt" + _suffix, "db2")
    for _name, _inverse_name in ("wavedec", "waverec"), ("swt", "iswt"):
        _forward(_name + _suffix, "db2", level=1)
        _inverse(_inverse_name + _suffix, _name + _suffix, "db2")
    _forward("mra" + _suffix, "db2", 2)
    _inverse("imra" + _suffix, "mra" + _suffix)
_inverse("idwt2", "dwt2", "db2")
_inverse("idwtn", "dwtn", "db2")
_inverse("ravel_coeffs", "wavedec2")
_inverse("coeffs_to_array", "wavedecn")
_forward("threshold", 2.5)
_forward("threshold_firm", 2.5, 7.5)
_forward("pad", (3, 2), "symmetric")
_forward("cwt", [1.5, 3], "cmor1.5-1.0")
_forward("wpdec", "db2", level=2, axes=-1)
_forward("shrink", "db2", 1.5, axes=-1)
_forward("denoise", "db2", axes=-1)
_forward("estimate_sigma", "db2", axes=-1)
_forward("features", "db2", axis=-1)
_forward("modwt", "db2", level=2, axes=-1)
_inverse("imodwt", "modwt", "db2", axes=-1)

CALLS |= {
    "idwt": lambda wrap: pw.idwt(wrap(DATA), wrap(DATA + 1), "db2"),
    "downcoef": lambda wrap: pw.downcoef("d", wrap(DATA[0]), "db2"),
    "upcoef": lambda wrap: pw.upcoef("d", wrap(DATA[0]), "db2"),
    "fswavedecn": lambda wrap: pw.fswavedecn(wrap(DATA), "db2").coeffs,
    "fswaverecn": _fully_separable,
    "unravel_coeffs": _unpacked(pw.ravel_coeffs, pw.unravel_coeffs),
    "array_to_coeffs": _unpacked(pw.coeffs_to_array, pw.array_to_coeffs),
    "WaveletPacket": _tree(pw.WaveletPacket, "d"),
    "WaveletPacket2D": _tree(pw.WaveletPacket2D, "h"),
    "WaveletPacketND": _tree(pw.WaveletPacketND, "da"),
    "wprec": lambda wrap: pw.wprec(wrap(DATA), "db2"),
    "icwt": lambda wrap: pw.icwt(wrap(DATA), np.geomspace(1, 8, len(DATA)), "mexh"),
    "WaveletOperator": _operator,
    "StreamingMODWT": lambda wrap: pw.StreamingMODWT("db2", 2, -1)(wrap(DATA)),
}
