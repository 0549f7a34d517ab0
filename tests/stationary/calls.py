"""A call of each function of the stationary transforms, for the tests of the kinds of array."""

import ptwt_fast as pw

from ..support.call import DATA, Inverse, on_data

CALLS = {
    "swt": on_data(pw.swt, "db2", level=1),
    "swt2": on_data(pw.swt2, "db2", level=1),
    "swtn": on_data(pw.swtn, "db2", level=1),
    "mra": on_data(pw.mra, "db2", 2),
    "mra2": on_data(pw.mra2, "db2", 2),
    "mran": on_data(pw.mran, "db2", 2),
    "modwt": on_data(pw.modwt, "db2", level=2, axes=-1),
    "lowpass": on_data(pw.lowpass, "db2", 2, axes=-1),
    "wavelet_variance": on_data(pw.wavelet_variance, "db2", 2, axis=-1),
    "wavelet_correlation": lambda wrap: pw.wavelet_correlation(
        wrap(DATA), wrap(DATA[::-1].copy()), "db2", 2, axis=-1
    ),
    "StreamingMODWT": lambda wrap: pw.StreamingMODWT("db2", 2, -1)(wrap(DATA)),
}
CALLS |= {
    "iswt": Inverse(pw.iswt, CALLS["swt"], "db2"),
    "iswt2": Inverse(pw.iswt2, CALLS["swt2"], "db2"),
    "iswtn": Inverse(pw.iswtn, CALLS["swtn"], "db2"),
    "imra": Inverse(pw.imra, CALLS["mra"]),
    "imra2": Inverse(pw.imra2, CALLS["mra2"]),
    "imran": Inverse(pw.imran, CALLS["mran"]),
    "imodwt": Inverse(pw.imodwt, CALLS["modwt"], "db2", axes=-1),
}
