"""A FilterBank that has only the pair of filters that is used."""

import pytest
import torch

import ptwt_fast
from ptwt_fast import FilterBank

from ..support.conformance import with_gradients
from ..support.oracle import assert_close, filter_bank

pytestmark = pytest.mark.dispatch

ANALYSES = {
    "wavedec2": lambda x, bank: ptwt_fast.wavedec2(x, bank, level=2)[1],
    "fswavedecn": lambda x, bank: [ptwt_fast.fswavedecn(x, bank, levels=1, axes=(1, 2)).coeffs],
    "modwt": lambda x, bank: ptwt_fast.modwt(x, bank, 2),
    "wpdec": lambda x, bank: [ptwt_fast.wpdec(x, bank, level=2)],
    "features": lambda x, bank: [ptwt_fast.features(x, bank, level=2)],
}
SYNTHESES = {
    "waverec2": lambda x, bank: [ptwt_fast.waverec2([x, (x.cos(), None, x.sin())], bank)],
    "imodwt": lambda x, bank: [ptwt_fast.imodwt([x, x.cos()], bank)],
    "wprec": lambda x, bank: [ptwt_fast.wprec(x, bank)],
    "upcoef": lambda x, bank: [ptwt_fast.upcoef("d", x, bank, axis=-1)],
}


@pytest.mark.parametrize("learnt", [False, True], ids=["fixed", "learnt"])
@pytest.mark.parametrize("name", ANALYSES | SYNTHESES)
def test_a_pair_gives_what_the_whole_bank_does(device, name, learnt):
    function = (ANALYSES | SYNTHESES)[name]
    whole = FilterBank(*[taps.detach().to(device) for taps in filter_bank("db2")])
    names = FilterBank._fields[:2] if name in ANALYSES else FilterBank._fields[2:]
    pair = {each: getattr(whole, each).requires_grad_(learnt) for each in names}
    data = torch.randn(2, 16, 16, dtype=torch.float64).to(device).requires_grad_()

    def step(bank):
        return with_gradients(lambda x, *_: function(x, bank))(data, *pair.values())

    assert_close(step(FilterBank(**pair)), step(whole))


def test_an_odd_pair_gets_its_zero_at_the_end():
    filters, data = torch.randn(2, 3), torch.randn(12)
    padded = torch.nn.functional.pad(filters, (0, 1))
    assert_close(*[ptwt_fast.dwt(data, FilterBank(*each)) for each in (filters, padded)])


def test_a_filter_that_is_needed_is_asked_for():
    low, high, data = torch.ones(2), torch.tensor([1.0, -1.0]), torch.randn(8)
    with pytest.raises(ValueError, match="must have rec_lo and rec_hi for a synthesis"):
        ptwt_fast.shrink(data, FilterBank(low, high), 0.5)
    with pytest.raises(ValueError, match="must have dec_lo and dec_hi for an analysis"):
        ptwt_fast.dwt(data, FilterBank(rec_lo=low, rec_hi=high))
    for bank, name in (FilterBank(low), "dec_hi"), (FilterBank(low, high, low), "rec_hi"):
        with pytest.raises(TypeError, match=f"wavelet.{name} must be a real tensor"):
            ptwt_fast.dwt(data, bank)


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
def test_pairs_and_untrimmed_levels_are_compiled():
    def round_trip(x, filters):
        analysis = FilterBank(filters[0], filters[1])
        levels = ptwt_fast.wavedec2(x, analysis, level=2, trim_approx=False)
        return ptwt_fast.waverec2(levels, FilterBank(rec_lo=filters[2], rec_hi=filters[3]))

    data, filters = torch.randn(12, 16, dtype=torch.float64), torch.stack(list(filter_bank("db2")))
    assert_close(torch.compile(round_trip, fullgraph=True, backend="eager")(data, filters), data)
