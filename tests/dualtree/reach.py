import torch

from ptwt_fast._transforms.dualtree import native
from ptwt_fast._transforms.dualtree.tree import Tree, band_shapes, scattered_shape


def call(backend, turn):
    dtype = torch.float64 if turn % 3 == 2 else torch.float32
    taps = [torch.empty(1, 8, dtype=dtype)] if turn % 2 else []
    # Short filters compile fastest. A volume reaches both the columns and the planes.
    tree = Tree(1, (True,), True, True, (3, 1, 2), () if taps else (0.5,) * 8)
    for shape in (4, 64), (4, 8, 8, 8):
        tree = tree._replace(rank=len(shape) - 1)
        bands = [torch.empty(each, dtype=dtype) for each in band_shapes(shape, tree)]
        native.transform(backend, [torch.empty(shape, dtype=dtype)], taps, shape, tree, True)
        native.transform(backend, bands, taps, shape, tree, False)
    data = [torch.empty(each, dtype=dtype) for each in (shape, scattered_shape(shape, 1))]
    native.scattering(backend, data[: 1 + turn // 2 % 2], taps, tree._replace(rank=2), 0.01)
