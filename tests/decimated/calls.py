"""A call of each function of the decimated transform, for the tests of the kinds of array."""

import ptwt_fast as pw

from ..support.call import DATA, Inverse, on_data


def _unpacked(pack, unpack):
    def call(wrap):
        array, *layout = pack([DATA, (DATA, DATA + 1, DATA + 2)])
        return unpack(wrap(array), *layout)

    return call


def _fully_separable(wrap):
    result = pw.fswavedecn(DATA, "haar")
    result.coeffs = wrap(DATA)
    return pw.fswaverecn(result)


def _operator(wrap):
    operator = pw.WaveletOperator((16,), "db2", "periodization", 1, -1)
    maps = operator, operator.adjoint, operator.inverse, operator.inverse_adjoint
    return [each(wrap(DATA)) for each in (*maps, operator.unflatten)]


CALLS = {
    "dwt": on_data(pw.dwt, "db2"),
    "dwt2": on_data(pw.dwt2, "db2"),
    "dwtn": on_data(pw.dwtn, "db2"),
    "wavedec": on_data(pw.wavedec, "db2", level=1),
    "wavedec2": on_data(pw.wavedec2, "db2", level=1),
    "wavedecn": on_data(pw.wavedecn, "db2", level=1),
    "pad": on_data(pw.pad, (3, 2), "symmetric"),
    "idwt": lambda wrap: pw.idwt(wrap(DATA), wrap(DATA + 1), "db2"),
    "downcoef": lambda wrap: pw.downcoef("d", wrap(DATA[0]), "db2"),
    "upcoef": lambda wrap: pw.upcoef("d", wrap(DATA[0]), "db2"),
    "fswavedecn": lambda wrap: pw.fswavedecn(wrap(DATA), "db2").coeffs,
    "fswaverecn": _fully_separable,
    "unravel_coeffs": _unpacked(pw.ravel_coeffs, pw.unravel_coeffs),
    "array_to_coeffs": _unpacked(pw.coeffs_to_array, pw.array_to_coeffs),
    "WaveletOperator": _operator,
}
CALLS |= {
    "idwt2": Inverse(pw.idwt2, CALLS["dwt2"], "db2"),
    "idwtn": Inverse(pw.idwtn, CALLS["dwtn"], "db2"),
    "waverec": Inverse(pw.waverec, CALLS["wavedec"], "db2"),
    "waverec2": Inverse(pw.waverec2, CALLS["wavedec2"], "db2"),
    "waverecn": Inverse(pw.waverecn, CALLS["wavedecn"], "db2"),
    "ravel_coeffs": Inverse(pw.ravel_coeffs, CALLS["wavedec2"]),
    "coeffs_to_array": Inverse(pw.coeffs_to_array, CALLS["wavedecn"]),
}
