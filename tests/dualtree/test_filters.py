"""The filters that we derive are the published ones, and those that we design are as good."""

import numpy as np
import pytest
import torch

from ptwt_fast import dtcwt, idtcwt
from ptwt_fast._transforms.dualtree.filters import FIRST, QSHIFT, STAND_INS

from .peers import table


@pytest.mark.parametrize("name", FIRST)
def test_first_level_filters_are_the_published_ones(name):
    for ours, theirs in zip(FIRST[name], table(name), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-14)


def test_the_lattice_gives_qshift_06():
    np.testing.assert_allclose(QSHIFT["qshift_06"], table("qshift_06"), rtol=0, atol=1e-15)


@pytest.mark.parametrize("name", QSHIFT)
def test_qshift_filters_are_orthonormal_and_keep_a_constant(name):
    taps = np.array(QSHIFT[name])
    products = np.correlate(taps, taps, "full")[len(taps) - 1 :: 2]
    np.testing.assert_allclose(products, np.eye(len(products))[0], rtol=0, atol=1e-15)
    np.testing.assert_allclose([taps[::2].sum(), taps[1::2].sum()], 0.5**0.5, rtol=0, atol=1e-15)


@pytest.mark.parametrize("name", STAND_INS.values())
def test_the_delay_is_a_quarter_of_a_sample(name):
    # The delay is the slope of the phase, fitted over the pass band.
    taps, frequencies = np.array(QSHIFT[name]), np.linspace(0, np.pi / 2, 100)
    offsets = np.arange(len(taps)) - (len(taps) - 1) / 2
    phase = np.angle(np.exp(1j * np.outer(frequencies, offsets)) @ taps)
    assert phase @ frequencies / (frequencies @ frequencies) == pytest.approx(-0.25, abs=0.02)


def _dependence_on_shifts(qshift):
    """In decibels, the mean over 8 bands of how much their impulse responses vary with position."""
    impulses = torch.eye(1024, dtype=torch.float64)[496:528]
    options = {"first": "near_sym_b", "qshift": qshift}
    ratios = []
    for level in range(2, 6):
        bands = dtcwt(impulses, level, **options)
        for place in 0, 1:
            only = [band if i == place else None for i, band in enumerate(bands)]
            responses = idtcwt(only, shape=1024, **options)
            aligned = torch.stack([row.roll(-shift) for shift, row in enumerate(responses)])
            ratios.append(aligned.var(0, correction=0).sum() / aligned.mean(0).square().sum())
    return 10 * torch.stack(ratios).log10().mean()


@pytest.mark.parametrize(("theirs", "ours"), STAND_INS.items())
def test_shift_invariance_is_as_good_as_with_kingsburys_tables(theirs, ours):
    assert len(QSHIFT[ours]) == len(table(theirs))
    assert 1e-4 < abs(QSHIFT[ours] - table(theirs)).max() < 0.02
    assert _dependence_on_shifts(ours) <= _dependence_on_shifts(table(theirs))


@pytest.mark.parametrize("name", [*QSHIFT, *STAND_INS])
def test_only_the_low_pass_filter_of_tree_a_is_taken(name):
    h0a, signal = np.array(QSHIFT.get(name) or table(name)), torch.randn(16, dtype=torch.float64)
    low = dtcwt(signal, 2, qshift=h0a)[0]
    assert torch.equal(dtcwt(signal, 2, qshift=-h0a)[0], -low)
    h1b = h0a * (-1) ** np.arange(len(h0a))
    others = [(h0a[::-1], "tree b"), (-h0a[::-1], "tree b"), (h1b, "high"), (h1b[::-1], "high")]
    for taps, message in others:
        with pytest.raises(ValueError, match=message):
            dtcwt(signal, 2, qshift=taps)


@pytest.mark.parametrize(
    ("filters", "error", "message"),
    [
        ({"first": "db4"}, ValueError, "first must be one of near_sym_a, near_sym_b, legall"),
        ({"first": [[1.0]]}, ValueError, "first must be a name, or the low-pass filters"),
        ({"first": ([0.5, 0.5], [1])}, ValueError, "odd number of taps"),
        ({"first": ([0.2, 0.5, 0.3], [1])}, ValueError, "symmetric"),
        ({"first": np.array([[1, 2, 1]] * 2) / 4}, ValueError, "do not reconstruct"),
        ({"qshift": "sym4"}, ValueError, "qshift must be one of quarter10"),
        ({"qshift": "qshift_b"}, ValueError, "research only.*'quarter14'"),
        ({"qshift": [1, 2, 3]}, ValueError, "even number of taps"),
        ({"qshift": [0.1] * 100}, ValueError, "at most 64"),
        ({"qshift": [1, 1]}, ValueError, "orthonormal"),
        ({"qshift": [np.nan, 1]}, ValueError, "orthonormal"),
        ({"qshift": np.eye(2)}, TypeError, "one sequence of real taps"),
        ({"qshift": None}, TypeError, "one sequence of real taps"),
        ({"qshift": torch.ones(2, device="meta")}, ValueError, "on the data's device"),
    ],
)
def test_bad_filters_are_refused(filters, error, message):
    with pytest.raises(error, match=message):
        dtcwt(torch.ones(16), 2, **filters)
