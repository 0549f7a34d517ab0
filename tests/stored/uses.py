"""The inputs of all that is stored here, and the calls that its results came from."""

import torch

from ptwt_fast.compat import ptwt

DATA = torch.arange(2 * 7 * 12, dtype=torch.float64).square().sin().reshape(2, 7, 12)
TAPS = torch.arange(16, dtype=torch.float64).cos().reshape(4, 4)


def result_of(stored):
    if type(stored) is tuple:
        analysis, synthesis = stored
        bands = analysis(DATA)
        return bands, synthesis(bands)
    if isinstance(stored, (ptwt.WaveletPacket, ptwt.WaveletPacket2D)):
        # Some nodes were stored, and the others are computed now.
        stored.initialize(stored.get_level(2, "natural"))
        return dict(stored), stored.reconstruct()[""]
    if hasattr(stored, "wavefun"):
        return ptwt.cwt(DATA[0, 0], [2, 3], stored)[0]
    return ptwt.wavedec(DATA[0, 0], stored, level=1)


def results_of(objects):
    with torch.no_grad():
        return {name: result_of(stored) for name, stored in objects.items()}
