"""Runs each family's kernels on a given back end, whatever the device of the tensors."""

from ptwt_fast._cascade.maps import DwtCorrelate, DwtDown, DwtUp
from ptwt_fast._transforms.packets.maps import PacketsDown, PacketsUp


def _run(map_, backend, data, extras):
    return map_.native(backend, data, extras)(data, extras)


def down(backend, signal, cascade, taps):
    return _run(DwtDown(cascade, signal.shape, "native"), backend, [signal], taps)


def up(backend, bands, shape, cascade, taps):
    return _run(DwtUp(cascade, tuple(shape), "native"), backend, bands, taps)[0]


def correlate(backend, signal, bands, cascade, taps_shape):
    map_ = DwtCorrelate(cascade, signal.shape, "native", tuple(taps_shape))
    return _run(map_, backend, [signal], bands)[0]


def packets(backend, data, shape, packets, taps, *, is_down):
    map_ = (PacketsDown if is_down else PacketsUp)(packets, tuple(shape), "native")
    return _run(map_, backend, [data], taps)[0]
