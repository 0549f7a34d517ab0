"""modwt in any mode, aligned and stacked, and its inverse."""

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast

from ..support.oracle import assert_close, filter_bank

pytestmark = [
    pytest.mark.dispatch,
    pytest.mark.filterwarnings("ignore:norm=True", "ignore:Level value"),
]

MODES = [mode for mode in pywt.Modes.modes if mode != "periodization"]


def padded_for_swt(data, axes, modes, margin, level):
    """The data as PyWavelets extends it, to a length that swt takes, and the index of the data."""
    index = [slice(None)] * data.ndim
    for axis, mode in zip(axes, modes, strict=True):
        length = data.shape[axis]
        widths = margin, margin + -(length + 2 * margin) % 2**level
        data = np.apply_along_axis(pywt.pad, axis, data, widths, mode)
        index[axis] = slice(margin, margin + length)
    return data, tuple(index)


@given(draws=st.data())
def test_bands_are_those_of_the_extended_signal(device, draws):
    draw, count = draws.draw, draws.draw(st.integers(1, 2))
    shape = draw(st.lists(st.integers(2, 23), min_size=count, max_size=2))
    axes = draw(st.permutations(range(len(shape))))[:count]
    modes, level = [draw(st.sampled_from(MODES)) for _ in axes], draw(st.integers(1, 3))
    wavelets = [draw(st.sampled_from(["haar", "db2", "bior2.2"])) for _ in axes]
    data = torch.randn(shape, dtype=torch.float64)

    longer, index = padded_for_swt(data.numpy(), axes, modes, 24, level)
    expected = tree_map(
        lambda band: band[index], pywt.swtn(longer, wavelets, level, 0, axes, True, True)
    )
    for given_data in data.to(device), data.numpy():
        found = ptwt_fast.modwt(given_data, wavelets, level, axes, mode=modes)
        assert_close(tree_leaves(found), tree_leaves(expected))


def test_a_mirrored_signal_takes_any_level_and_others_are_refused_at_once():
    ramp = np.arange(9.0)
    assert_close(ptwt_fast.modwt(ramp, "db2", 40, mode="symmetric")[0], np.full(9, 4.0), scale=100)
    with pytest.raises(ValueError, match="level is too high for this mode"):
        ptwt_fast.modwt(ramp, "db2", 40, mode="zero")


def test_a_gap_at_one_end_does_not_reach_the_other(device):
    signal = torch.randn(100, device=device)
    signal[0] = torch.nan
    for band in ptwt_fast.modwt(signal, "db2", 3, mode="symmetric"):
        assert band[0].isnan()
        assert band[8:].isfinite().all()


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db8", "sym4", "coif2", "bior4.4"])
@pytest.mark.parametrize("mode", ["periodic", "symmetric"])
def test_an_aligned_band_keeps_an_event_at_its_time(wavelet, mode):
    event = np.eye(1, 1001, 400)[0]
    bands = ptwt_fast.modwt(event, wavelet, 4, mode=mode, align=True)
    plain = ptwt_fast.modwt(event, wavelet, 4, mode=mode)
    for band, unaligned, level in zip(bands, plain, [4, 4, 3, 2, 1], strict=True):
        centre = np.average(np.arange(1001), weights=band**2)
        # The delay of a filter that is far from symmetric depends on the frequency.
        assert abs(centre - 400) <= 0.5 + 2**level / (3 if wavelet == "db8" else 10)
        shift = round(np.average(np.arange(1001), weights=unaligned**2) - centre)
        assert_close(band, np.roll(unaligned, -shift))


def test_aligned_bands_of_an_image_are_products_and_take_their_ends_from_the_mode(device):
    column, row = torch.randn(20, device=device), torch.randn(31, device=device)
    wavelets, modes = ("db4", "db2"), ("zero", "periodic")
    longer = torch.nn.functional.pad(column, (60, 60))
    of_column = [band[60:80] for band in ptwt_fast.modwt(longer, "db4", 2, align=True)]
    of_row = ptwt_fast.modwt(row, "db2", 2, align=True)
    image = torch.outer(column, row)
    low, coarse, _ = ptwt_fast.modwt(image, wavelets, 2, (0, 1), mode=modes, align=True)
    assert_close(low, torch.outer(of_column[0], of_row[0]))
    assert_close(coarse["ad"], torch.outer(of_column[0], of_row[1]))
    assert_close(coarse["da"], torch.outer(of_column[1], of_row[0]))


@pytest.mark.parametrize("mode", MODES)
def test_the_inverse_is_exact_in_every_mode_if_aligned(device, mode):
    for wavelet, length, level in ("sym4", 300, 3), ("haar", 2, 1), ("bior2.2", 21, 2):
        for dtype, tolerance in (torch.float64, 1e-10), (torch.float32, 3e-5):
            signal = torch.randn(2, length, dtype=dtype).to(device)
            bands = ptwt_fast.modwt(signal, wavelet, level, -1, mode=mode, align=True)
            restored = ptwt_fast.imodwt(bands, wavelet, -1, mode=mode, align=True)
            torch.testing.assert_close(restored, signal, rtol=0, atol=tolerance)


@given(draws=st.data())
def test_the_inverse_is_exact_or_refuses(draws):
    draw = draws.draw
    shape = draw(st.lists(st.integers(2, 40), min_size=1, max_size=2))
    wavelet = draw(st.sampled_from(["haar", "db2", "db4", "sym4", "bior2.2"]))
    level, modes = draw(st.integers(1, 3)), [draw(st.sampled_from(MODES)) for _ in shape]
    options = {"axes": None, "mode": modes, "align": draw(st.booleans())}
    options["band_axis"] = draw(st.sampled_from([None, 0, -1]))
    data = torch.randn(shape, dtype=torch.float64).numpy()
    try:
        restored = ptwt_fast.imodwt(
            ptwt_fast.modwt(data, wavelet, level, **options), wavelet, **options
        )
    except ValueError as error:
        assert "cannot be exact" in str(error)  # noqa: PT017
    else:
        np.testing.assert_allclose(restored, data, rtol=0, atol=1e-10)


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db4", "sym4"])
def test_common_wavelets_invert_without_alignment(wavelet):
    signal = np.random.default_rng(0).normal(size=400)
    bands = ptwt_fast.modwt(signal, wavelet, 3, mode="symmetric")
    np.testing.assert_allclose(
        ptwt_fast.imodwt(bands, wavelet, mode="symmetric"), signal, atol=1e-10
    )


def test_away_from_the_ends_the_inverse_is_the_ordinary_synthesis(device):
    bands = [torch.randn(200, device=device), None, torch.randn(200, device=device)]
    bands[0][100] = torch.nan
    found = ptwt_fast.imodwt(bands, "db2", mode="symmetric")
    assert_close(found[9:-9], ptwt_fast.imodwt(bands, "db2")[9:-9])
    assert found.isnan().sum() == 10


@pytest.mark.parametrize("band_axis", [0, 1, -2, -1])
@pytest.mark.parametrize("kind", [torch.clone, lambda t: t.cpu().numpy()], ids=["tensor", "numpy"])
def test_stacked_bands_are_the_listed_ones_and_invert(device, band_axis, kind):
    data = kind(torch.randn(2, 8, 12, device=device))
    for forward, inverse, options in [
        (ptwt_fast.modwt, ptwt_fast.imodwt, {}),
        (ptwt_fast.modwt, ptwt_fast.imodwt, {"axes": (2, 1), "align": True}),
        (ptwt_fast.swt, ptwt_fast.iswt, {"axis": 1}),
        (ptwt_fast.swt2, ptwt_fast.iswt2, {"norm": True}),
        (ptwt_fast.swtn, ptwt_fast.iswtn, {"axes": (1, 2)}),
    ]:
        trim = {} if forward is ptwt_fast.modwt else {"trim_approx": True}
        wavelet = ("db2", "haar") if forward is ptwt_fast.swt2 else "db2"
        stack = forward(data, wavelet, 2, band_axis=band_axis, **options, **trim)
        listed = tree_leaves(forward(data, wavelet, 2, **options, **trim))
        join = torch.stack if torch.is_tensor(data) else np.stack
        assert_close(stack, join(listed, band_axis))
        assert_close(inverse(stack, wavelet, band_axis=band_axis, **options), data)


def test_stacked_causal_bands_and_no_levels():
    signal = torch.randn(3, 30)
    stack = ptwt_fast.modwt(signal, "db2", 2, causal=True, band_axis=1)
    assert_close(list(stack.unbind(1)), ptwt_fast.modwt(signal, "db2", 2, causal=True, mode="zero"))
    assert_close(ptwt_fast.imodwt(stack, "db2", causal=True, band_axis=1), signal[:, :21])
    for mode in "periodic", "reflect":
        stack = ptwt_fast.modwt(signal, "db2", 0, mode=mode, band_axis=1)
        assert torch.equal(stack, signal[:, None])
        assert torch.equal(ptwt_fast.imodwt(stack, "db2", mode=mode, band_axis=1), signal)


def test_a_filter_bank_trains_through_modes_stacks_and_untrimmed_levels(device):
    signal = torch.randn(2, 16, dtype=torch.float64).to(device).requires_grad_()
    bank = filter_bank("db2", device, requires_grad=True)

    def transforms(signal, wavelet):
        stack = ptwt_fast.modwt(signal, wavelet, 2, mode="reflect", band_axis=1)
        back = ptwt_fast.iswt(stack, wavelet, band_axis=1)
        return stack, back, *tree_leaves(ptwt_fast.swt(signal, wavelet, 2))

    assert_close(transforms(signal, bank), transforms(signal, "db2"))
    for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
        assert check(
            lambda signal, *taps: transforms(signal, ptwt_fast.FilterBank(*taps)),
            (signal, *bank),
            fast_mode=True,
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ptwt_fast.modwt(x, "db2", 1, mode="mirror"), "mode must be one of"),
        (lambda x: ptwt_fast.modwt(x[:1], "db2", 1, 0, mode="reflect"), "at least 2 samples"),
        (lambda x: ptwt_fast.modwt(x, "db2", 1, mode="periodic", causal=True), "'zero' or left"),
        (lambda x: ptwt_fast.modwt(x, "db2", 1, align=True, causal=True), "later samples"),
        (lambda x: ptwt_fast.modwt(x, filter_bank("db2", "cpu"), 1, align=True), "needs a name"),
        (lambda x: ptwt_fast.modwt(x, "db2", 1, band_axis=3), "one of the 3 axes"),
        (lambda x: ptwt_fast.swt(x, "db2", 1, band_axis=0), "trim_approx=True"),
        (lambda x: ptwt_fast.imodwt([x, x], "db2", band_axis=0), "must be one array"),
        (lambda x: ptwt_fast.iswt2(x.expand(3, 4, 80), "db2", band_axis=0), r"1 \+ 3 \* levels"),
        (lambda x: ptwt_fast.imodwt([x] * 4, "db8", mode="symmetric"), "exact .* Pass align=True"),
        (lambda x: ptwt_fast.imodwt([x, x], filter_bank("db2", "cpu"), mode="zero"), "only in the"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(torch.ones(4, 80))


def test_the_operators_keep_their_schemas_and_check_what_saved_programs_pass():
    select, extend = torch.ops.ptwt_fast.swt_select.default, torch.ops.ptwt_fast.swt_extend.default
    assert str(select._schema) == (
        "ptwt_fast::swt_select(Tensor[] data, Tensor[] tap_tensors, bool is_down, int[] axes, "
        "int[] modes, int[] filter_lengths, float[] taps, int levels, int start_level, int kept, "
        "int[] dropped, int[] firsts, int band_axis, str backend) -> Tensor[]"
    )
    assert str(extend._schema) == (
        "ptwt_fast::swt_extend(Tensor data, bool is_down, int axis, int mode, int before, "
        "int after, str backend) -> Tensor"
    )
    ones, cascade = torch.ones(8), [[0], [5], [3], [0.5] * 6, 1, 0]
    assert select([ones], [], True, *cascade, 0, [3], [1, 2], 1, "auto")[0].shape == (5, 2)
    for selection in [(3, [], [], -1), (0, [8], [0, 0], -1), (0, [1], [0], -1), (0, [], [], 2)]:
        with pytest.raises(ValueError, match=r"not a selection|does not crop"):
            select([ones], [], True, *cascade, *selection, "auto")
    with pytest.raises(ValueError, match="must have the shapes"):
        select([ones], [], False, *cascade, 0, [], [], -1, "auto")
    for margins in [(1, 0, 1, 1), (0, 4, 1, 1), (0, 1, -1, 1), (0, 1, 4, 4)]:
        with pytest.raises(ValueError, match="not the margins"):
            extend(ones, False, *margins, "auto")


@pytest.mark.usefixtures("fresh_compiler")
def test_the_inverse_of_a_stack_is_compiled_once_for_all_lengths():
    options = {"mode": "symmetric", "align": True, "band_axis": 0}

    def inverse(stack):
        return ptwt_fast.imodwt(stack, "haar", **options)

    compiled = torch.compile(inverse, fullgraph=True, dynamic=True, backend="eager")
    for length, stance in (11, "default"), (12, "fail_on_recompile"), (45, "fail_on_recompile"):
        data = torch.randn(length, dtype=torch.float64)
        stack = ptwt_fast.modwt(data, "haar", 1, **options)
        with torch.compiler.set_stance(stance):
            assert_close(compiled(stack), data)
