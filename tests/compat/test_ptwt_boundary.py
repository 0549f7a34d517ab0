"""ptwt's boundary wavelets, and its sparse matrices."""

import itertools
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves, tree_map

from ptwt_fast.compat import ptwt
from ptwt_fast.compat._tables import to_text
from ptwt_fast.compat.ptwt import _boundary_filters

from ..support.oracle import assert_close, pywavelets
from . import originals
from .originals import assert_same, randn, repacked

LIBRARIES = (ptwt, originals.ptwt)


def assert_like_ptwt(suffix, data, wavelet, level, completion="zero", **options):
    found, wanted = [
        getattr(library, f"MatrixWavedec{suffix}")(
            wavelet, level, odd_coeff_padding_mode=completion, **options
        )(data)
        for library in LIBRARIES
    ]
    assert_same(found, wanted, [data])
    bands = tree_map(lambda band: randn(*band.shape, dtype=data.dtype), found)
    ours, theirs = [getattr(lib, f"MatrixWaverec{suffix}")(wavelet, **options) for lib in LIBRARIES]
    assert_same(ours(bands), theirs(repacked(bands)), tree_leaves(bands))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("wavelet", ["haar", "db2", "db3", "db4", "sym5", "coif2", "sym8"])
def test_signals(wavelet, dtype):
    taps = pywt.Wavelet(wavelet).dec_len
    # Around the length from which the two ends lie apart.
    for length in (taps, taps + 1, 2 * taps - 4, 2 * taps - 2, 2 * taps):
        assert_like_ptwt("", randn(2, max(length, taps), dtype=dtype), wavelet, 1)
    assert_like_ptwt("", randn(75, 2, dtype=dtype), wavelet, None, axis=0)


def test_gram_schmidt_and_the_completion_of_odd_signals():
    assert_like_ptwt("", randn(21), "db3", 2, orthogonalization="gramschmidt")
    for completion in ("constant", "reflect", "periodic", "symmetric"):
        assert_like_ptwt("", randn(2, 13), "db2", 2, completion)


@pytest.mark.parametrize("separable", [True, False])
def test_images(separable):
    assert_like_ptwt("2", randn(2, 13, 16), "db2", None, "reflect", separable=separable)
    assert_like_ptwt("2", randn(10, 2, 16), "db4", 1, axes=(2, 0), separable=separable)
    assert_like_ptwt("2", randn(12, 14, dtype=torch.float32), "db3", 2, separable=separable)
    assert_like_ptwt("2", randn(5, 8), "haar", 2, separable=separable)
    options = {"orthogonalization": "gramschmidt", "separable": separable}
    assert_like_ptwt("2", randn(4, 6), "db2", 1, **options)


def test_volumes():
    assert_like_ptwt("3", randn(2, 8, 9, 13), "db2", 2, "constant")
    assert_like_ptwt("3", randn(7, 2, 8, 12), "db3", 1, axes=(3, 0, 2))


def test_horizontal_is_pywavelets_cv_if_separable_and_else_its_ch():
    data = randn(4, 6)
    ch, cv, cd = pywavelets("dwt2", data, "haar")[1]
    assert_close(tuple(ptwt.MatrixWavedec2("haar", 1)(data)[1]), (cv, ch, cd))
    assert_close(tuple(ptwt.MatrixWavedec2("haar", 1, separable=False)(data)[1]), (ch, cv, cd))
    copied = pickle.loads(pickle.dumps(ptwt.MatrixWavedec2("haar", 1)))
    assert_close(tuple(copied(data)[1]), (cv, ch, cd))


@pytest.mark.filterwarnings("ignore:only 0 of 1 levels")
def test_data_too_short_for_a_level():
    for level, completion in [(None, "zero"), (1, "reflect")]:
        assert_like_ptwt("", randn(3, 5), "db4", level, completion)
    found, wanted = [library.MatrixWavedec2("db4")(torch.ones(3, 5, 5)) for library in LIBRARIES]
    assert_same(found, wanted)
    single = ptwt.MatrixWavedec("db4", odd_coeff_padding_mode="reflect")(torch.ones(1))
    assert single[0].tolist() == [1, 1]


def test_a_wavelet_is_refused_or_reconstructs():
    data, refused = torch.randn(2, 256, dtype=torch.float64), set()
    for name in pywt.wavelist(kind="discrete"):
        try:
            analysis = ptwt.MatrixWavedec(name, 1, orthogonalization="gramschmidt")
        except ValueError:
            refused.add(name)
            continue
        synthesis = ptwt.MatrixWaverec(name, orthogonalization="gramschmidt")
        assert_close(synthesis(analysis(data)), data, dtype=torch.float32)
    biorthogonal = {*pywt.wavelist("bior"), *pywt.wavelist("rbio")} - {"bior1.1", "rbio1.1"}
    assert refused >= {"dmey", *biorthogonal}
    assert all(pywt.Wavelet(name).dec_len > 60 for name in refused - biorthogonal)

    theirs = originals.ptwt.MatrixWaverec("bior2.2")(originals.ptwt.MatrixWavedec("bior2.2")(data))
    assert (theirs - data).abs().max() > 0.1


def test_gram_schmidt_is_the_same_in_every_dtype():
    options = {"orthogonalization": "gramschmidt"}
    analysis, synthesis = ptwt.MatrixWavedec("db4", **options), ptwt.MatrixWaverec("db4", **options)
    data = torch.randn(3, 64, dtype=torch.float64)
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.complex64):
        bands = analysis(data.to(dtype))
        assert_close(bands, analysis(data))
        assert synthesis(bands).dtype == dtype
        assert_close(synthesis(bands), data)


def test_qr_signs_do_not_follow_the_number_of_threads():
    bank, found = to_text(pywt.Wavelet("db2").filter_bank[2:]), []
    try:
        for count in 2, 1:
            torch.set_num_threads(count)
            found.append(_boundary_filters._decomposed_signs.__wrapped__(bank, (32, 32), False))
            with ThreadPoolExecutor(1) as later:
                assert later.submit(torch.get_num_threads).result() == count
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(1)
    assert found[0] == found[1]


def test_bands_of_qr_survive_a_cast_or_there_is_a_warning():
    for wavelet, separable in itertools.product(("db2", "db4", "sym8"), (True, False)):
        analysis = ptwt.MatrixWavedec2(wavelet, 1, separable=separable)
        synthesis = ptwt.MatrixWaverec2(wavelet, separable=separable)
        for source, target in itertools.product((torch.float32, torch.float64), repeat=2):
            data = torch.randn(16, 16, dtype=source)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                restored = synthesis(tree_map(lambda band, to=target: band.to(to), analysis(data)))
            if source != target:
                assert bool(caught) == ((restored - data).abs().max() > 1e-4)
            else:
                assert_close(restored, data, dtype=torch.float32)
                assert source == torch.float64 or not caught


def test_sizes_that_no_matrix_could_have():
    signal = torch.randn(1 << 20)
    bands = ptwt.MatrixWavedec("db4", 2)(signal)
    torch.testing.assert_close(ptwt.MatrixWaverec("db4")(bands), signal, rtol=0, atol=1e-5)
    image = signal.view(1024, 1024)
    with pytest.warns(UserWarning, match="signs of orthogonalization='gramschmidt'"):
        found = ptwt.MatrixWavedec2("db4", 1, separable=False)(image)
    wanted = ptwt.MatrixWavedec2("db4", 1, orthogonalization="gramschmidt", separable=False)(image)
    assert all(map(torch.equal, tree_leaves(found), tree_leaves(wanted)))


def test_nan_stays_at_its_end():
    data = torch.randn(64).index_fill(0, torch.tensor(0), torch.nan)
    bands = ptwt.MatrixWavedec("db4", 1)(data)
    assert bands[0][0].isnan()
    assert ptwt.MatrixWaverec("db4")(bands)[16:].isfinite().all()


def test_levels():
    with pytest.warns(UserWarning, match="only 4 of 5 levels"):
        assert_like_ptwt("", randn(32), "db2", 5)
    for suffix, shape in [("", [23]), ("", [4]), ("2", [23, 24])]:
        data = randn(*shape)
        ours, theirs = [getattr(lib, f"MatrixWavedec{suffix}")("db2") for lib in LIBRARIES]
        assert len(ours(data)) == len(theirs(data))
    assert len(ours(randn(64, 64))) == len(theirs(randn(64, 64))) == ours.level + 1


def test_custom_taps_former_keywords_and_pickles():
    data, bank = (
        randn(2, 20),
        ptwt.WaveletTensorTuple.from_wavelet(pywt.Wavelet("db2"), torch.double),
    )
    with pytest.warns(DeprecationWarning, match="write orthogonalization"):
        analysis = ptwt.MatrixWavedec(bank, boundary="gramschmidt")
    wanted = ptwt.MatrixWavedec("db2", orthogonalization="gramschmidt")(data)
    assert_same(analysis(data), wanted)
    pickled = pickle.dumps(analysis)
    assert b"ptwt._" not in pickled
    assert_same(pickle.loads(pickled)(data), wanted)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "level must be positive", lambda x: ptwt.MatrixWavedec("db2", 0)(x)),
        (ValueError, "must not be empty", lambda x: ptwt.MatrixWavedec("db2")(x[:, :0])),
        (ValueError, "out of range", lambda x: ptwt.MatrixWavedec3("db2")(x)),
        (ValueError, "one shape", lambda x: ptwt.MatrixWaverec("db2")([x[:, :3], x])),
        (ValueError, "at least 10 coefficients", lambda x: ptwt.MatrixWaverec("db10")([x, x])),
        (ValueError, "must be a tensor", lambda x: ptwt.MatrixWaverec("db2")([x, None])),
        (ValueError, "gradients", lambda x: ptwt.MatrixWavedec([randn(2)] * 4)),
        (
            ValueError,
            "transform data first",
            lambda x: ptwt.MatrixWavedec("db2").sparse_fwt_operator,
        ),
        (
            NotImplementedError,
            "'svd'",
            lambda x: ptwt.MatrixWavedec("db2", orthogonalization="svd"),
        ),
        (ValueError, "even", lambda x: ptwt.matmul_transform.construct_boundary_a("db2", 7)),
        (TypeError, "'mode'", lambda x: ptwt.MatrixWavedec("db2", mode="zero")),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(torch.zeros(8, 8))


def assert_same_matrix(build):
    found, wanted = map(build, LIBRARIES)
    assert (found.layout, found.dtype) == (wanted.layout, wanted.dtype)
    assert_close(found.to_dense(), wanted.to_dense())


@pytest.mark.parametrize(
    ("suffix", "shape", "wavelet", "options"),
    [
        ("", [48], "db4", {}),
        ("", [8], "haar", {}),
        ("2", [12, 16], "db2", {"separable": False}),
    ],
)
def test_sparse_operators(suffix, shape, wavelet, options):
    def operators(library, size):
        analysis = getattr(library, f"MatrixWavedec{suffix}")(wavelet, 2, **options)
        synthesis = getattr(library, f"MatrixWaverec{suffix}")(wavelet, **options)
        synthesis(analysis(randn(*size)))
        return analysis, synthesis

    assert_same_matrix(lambda library: operators(library, shape)[0].sparse_fwt_operator)
    assert_same_matrix(lambda library: operators(library, shape)[1].sparse_ifwt_operator)
    analysis, synthesis = operators(ptwt, [size + 2 for size in shape])
    for padded, name in [(analysis, "sparse_fwt_operator"), (synthesis, "sparse_ifwt_operator")]:
        with pytest.raises(NotImplementedError, match="even sizes"):
            getattr(padded, name)


def test_boundary_matrices():
    wavelet = pywt.Wavelet("db3")
    for letter, length in itertools.product("as", (6, 8, 10, 22)):
        name = f"construct_boundary_{letter}"
        assert_same_matrix(
            lambda lib, f=name, n=length: getattr(lib.matmul_transform, f)(wavelet, n)
        )
    for name in ("construct_boundary_a2", "construct_boundary_s2"):
        assert_same_matrix(
            lambda lib, f=name: getattr(lib.matmul_transform_2, f)(wavelet, 6, 10, "cpu")
        )
    matrix = torch.tensor([[1.0, 1, 0], [1, 2, 3], [0, 1, 2]], dtype=torch.float64).to_sparse()
    for method in ("qr", "gramschmidt"):
        assert_same_matrix(lambda lib, m=method: lib.matmul_transform.orthogonalize(matrix, 3, m))


@pytest.mark.parametrize("method", ["qr", "gramschmidt"])
def test_boundary_matrices_smaller_than_the_filter(method):
    cases = [("db5", 8), ("db5", 2), ("db4", 6), ("sym8", 4), ("db2", 2)]
    cases += [("db5", 16, 8), ("db3", 4, 10), ("db4", 2, 6)] if method == "qr" else [("db2", 2, 6)]
    for (wavelet, *sizes), letter in itertools.product(cases, "as"):
        suffix = "2" if len(sizes) == 2 else ""
        found, wanted = [
            getattr(
                library.matmul_transform_2 if suffix else library.matmul_transform,
                f"construct_boundary_{letter}{suffix}",
            )(wavelet, *sizes, "cpu", orthogonalization=method).to_dense()
            for library in LIBRARIES
        ]
        # Filters that are cut at both ends are nearly dependent, which amplifies the rounding.
        torch.testing.assert_close(found, wanted, rtol=0, atol=1e-9)
        assert_close(found.T @ found, torch.eye(len(found), dtype=torch.float64))


def test_sparse_math():
    def check(name, *arguments, **keywords):
        assert_same_matrix(lambda lib: getattr(lib.sparse_math, name)(*arguments, **keywords))

    for mode, taps in itertools.product(("full", "valid", "same", "sameshift"), (3, 4)):
        line, patch = torch.randn(taps).double(), torch.randn(taps, 7 - taps).double()
        check("construct_conv_matrix", line, 7, mode=mode)
        check("construct_strided_conv_matrix", line, 7, mode=mode)
        check("construct_conv2d_matrix", patch, 5, 6, mode=mode)
        check("construct_strided_conv2d_matrix", patch, 5, 6, 3, mode=mode)
    square = torch.randn(3, 3).relu().to_sparse()
    check("sparse_kron", square, torch.randn(2, 4).to_sparse())
    check("cat_sparse_identity_matrix", square, 5)
    check("sparse_replace_row", square, 1, torch.randn(1, 3).to_sparse())
    check("batch_mm", square, torch.randn(2, 3, 4))
    for offset in (-1, 0, 2):
        check("sparse_diag", torch.randn(3), offset, 3, 4)
