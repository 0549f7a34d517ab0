"""The functions of pytorch_wavelets.dwt.lowlevel, against the installed original."""

import inspect

import numpy as np
import pytest
import pywt
import torch

from ptwt_fast.compat.pytorch_wavelets.dwt import lowlevel as ours

from ..support.oracle import assert_close
from .originals import assert_same, pytorch_wavelets, randn

theirs = pytorch_wavelets.dwt.lowlevel

MODES = ("zero", "symmetric", "reflect", "periodic", "periodization", "per")
# The numbers of taps of the col and of the row filters.
LENGTHS = [(2, 2), (4, 6), (5, 4), (3, 5)]


def filters(lengths):
    return [randn(length) for length in lengths for _ in range(2)]


def shaped(taps):
    return [f.view(1, 1, -1, 1) for f in taps[:2]] + [f.view(1, 1, 1, -1) for f in taps[2:]]


def test_signatures():
    for name in ours.__all__:
        found, wanted = getattr(ours, name), getattr(theirs, name)
        if name[1:3] == "FB":
            found, wanted = inspect.signature(found.apply), inspect.signature(wanted.forward)
            assert ["ctx", *found.parameters] == list(wanted.parameters)
        elif inspect.isfunction(wanted):
            pair = [inspect.signature(each).parameters.values() for each in (found, wanted)]
            assert len({tuple((p.name, p.default) for p in each) for each in pair}) == 1, name
        else:
            assert found is wanted


def test_mode_codes():
    for mode in *MODES, "constant", "replicate":
        code = theirs.mode_to_int(mode)
        assert (ours.mode_to_int(mode), ours.int_to_mode(code)) == (code, theirs.int_to_mode(code))


@pytest.mark.parametrize("name", ["afb1d", "sfb1d", "afb2d", "sfb2d"])
def test_prepared_filters(name):
    taps = [*pywt.Wavelet("db2").filter_bank[:2], *np.arange(12).reshape(2, 6, 1)]
    for count in {2, 2 * int(name[3])}:
        found, wanted = [getattr(m, f"prep_filt_{name}")(*taps[:count]) for m in (ours, theirs)]
        assert_same(found, wanted)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("lengths", LENGTHS, ids=str)
def test_functions_and_their_gradients(mode, lengths):
    def compare(name, *arguments, inputs):
        found, wanted = [getattr(module, name)(*arguments) for module in (ours, theirs)]
        assert found.is_contiguous()
        assert_same(found, wanted, inputs)

    taps, images = filters(lengths), [randn(2, 3, 11, 14) for _ in range(4)]
    inputs = [*taps, *images]
    for dim in 2, 3, -2, -1:
        compare("afb1d", images[0], *taps[:2], mode, dim, inputs=inputs)
        compare("sfb1d", *images[:2], *taps[:2], mode, dim, inputs=inputs)
    for count in 2, 4:
        compare("afb2d", images[0], shaped(taps)[:count], mode, inputs=inputs)
        compare("sfb2d", *images, shaped(taps)[:count], mode, inputs=inputs)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("lengths", LENGTHS, ids=str)
def test_the_classes(mode, lengths):
    taps, code = filters(lengths), ours.mode_to_int(mode)
    pair, quad = [f.view(1, 1, -1) for f in taps[:2]], shaped(taps)
    calls = {
        "AFB1D": (randn(2, 3, 11), *pair),
        "SFB1D": (randn(2, 3, 11), randn(2, 3, 11), *pair),
        "AFB2D": (randn(2, 3, 11, 14), *quad),
        "SFB2D": (randn(2, 3, 11, 14), randn(2, 3, 3, 11, 14), *quad),
    }
    for name, arguments in calls.items():
        assert_same(*[getattr(m, name).apply(*arguments, code) for m in (ours, theirs)])


def test_the_gradient_of_a_class_is_exact():
    arguments = randn(1, 1, 5, 6), *shaped(filters((4, 4))), ours.mode_to_int("symmetric")
    assert torch.autograd.gradcheck(ours.AFB2D.apply, arguments, fast_mode=True)


def test_taps_that_are_not_prepared(device):
    taps = [*pywt.Wavelet("db2").filter_bank[:2], *np.array(pywt.Wavelet("db3").filter_bank[:2])]
    images = torch.randn(4, 2, 3, 11, 14)
    for name, data, filts in [
        ("afb1d", images[:1], taps[:2]),
        ("sfb1d", images[:2], taps[2:]),
        ("afb2d", images[:1], [taps]),
        ("sfb2d", images, [taps]),
    ]:
        found = getattr(ours, name)(*data.to(device), *filts)
        assert_close(found, getattr(theirs, name)(*data, *filts))


def test_a_round_trip_in_double_precision_and_compiled():
    wavelet, images = pywt.Wavelet("db3"), randn(2, 3, 12, 10)
    bands = ours.afb2d(images, wavelet.filter_bank[:2], "symmetric").unflatten(1, (3, 4))
    assert_close(ours.sfb2d(*bands.unbind(2), wavelet.filter_bank[2:], "symmetric"), images)

    down = ours.prep_filt_afb2d(*wavelet.filter_bank[:2])
    up = ours.prep_filt_sfb2d(*wavelet.filter_bank[2:])

    def round_trip(x):
        code = ours.mode_to_int("per")
        split = ours.afb1d(
            ours.SFB2D.apply(*ours.AFB2D.apply(x, *down, code), *up, code), *down[:2]
        )
        return ours.sfb1d(split[:, ::2], split[:, 1::2], *up[:2])

    images = images.detach().float()
    assert_close(torch.compile(round_trip, fullgraph=True, backend="eager")(images), images)


def test_bad_arguments():
    images, taps = torch.zeros(1, 1, 8, 8), torch.ones(2)
    for message, call in {
        "dim must be the height or the width": lambda: ours.afb1d(images, taps, taps, dim=1),
        r"x must be \(N, C, H, W\)": lambda: ours.afb1d(images[0], taps, taps),
        "filts must hold 2 or 4": lambda: ours.afb2d(images, [taps] * 3),
        "must have one length": lambda: ours.afb1d(images, taps, torch.ones(4)),
        "a code from mode_to_int": lambda: ours.AFB1D.apply(images[0], taps, taps, "zero"),
        "mode must be one of": lambda: ours.mode_to_int("mirror"),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
