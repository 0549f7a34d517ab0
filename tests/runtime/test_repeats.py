"""A call that repeats an earlier one takes a short way, and one that only looks alike does not."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import ptwt_fast
from ptwt_fast._cascade.maps import CascadeMap
from ptwt_fast._ops import dispatch, repeats
from ptwt_fast._runtime import allocation
from ptwt_fast._runtime.plans import PreparedCall

from ..support.oracle import assert_close

pytestmark = pytest.mark.dispatch


def analyse(data):
    return ptwt_fast.wavedec(data, "db2", level=2)


def by_reference(function, *arguments):
    with ptwt_fast.backend("reference"):
        return function(*arguments)


@pytest.fixture
def long_ways(monkeypatch):
    """Has an entry for each call that was no repeat."""
    calls, backend_for = [], dispatch.backend_for
    monkeypatch.setattr(repeats, "_variants", {})
    monkeypatch.setattr(dispatch, "backend_for", lambda *it: calls.append(it) or backend_for(*it))
    return calls


def test_both_directions_repeat_with_new_values(device, long_ways):
    def round_trip(data):
        bands = ptwt_fast.wavedec2(data, "db2", level=2)
        return bands[0], ptwt_fast.waverec2(bands, "db2")

    inputs = torch.randn(3, 2, 20, 24, device=device)
    results = [round_trip(data) for data in inputs]
    assert len(long_ways) == 2
    assert_close(results, [by_reference(round_trip, data) for data in inputs])


def test_both_passes_of_a_new_graph_repeat(device, long_ways):
    def gradient(data):
        energy = sum(band.square().sum() for band in analyse(data.requires_grad_()))
        return torch.autograd.grad(energy, data)

    first, second = (torch.randn(2, 24, device=device) for _ in range(2))
    gradient(first)
    long_ways.clear()
    result = gradient(second)
    assert long_ways == []
    assert_close(result, by_reference(gradient, second))


def _with_bank(function):
    return lambda x, taps: function(x, ptwt_fast.FilterBank(*taps))


FAMILIES = {
    "tap tensors": _with_bank(lambda x, bank: ptwt_fast.dwt2(x, bank)[0]),
    "stationary": _with_bank(lambda x, bank: ptwt_fast.swt(x, bank, 2)[0][1]),
    "packets": lambda x, _: ptwt_fast.wpdec(x, "db2", level=2),
    "packets with tap tensors": _with_bank(lambda x, bank: ptwt_fast.wpdec(x, bank, level=2)),
    "long filters": lambda x, _: ptwt_fast.dwt(x, LONG_WAVELET)[0],
    "cwt": lambda x, _: ptwt_fast.cwt(x, [2, 3], "morl")[0],
}
LONG_WAVELET = ptwt_fast.Wavelet("long", torch.linspace(-0.1, 0.1, 520).view(4, 130).tolist())


@pytest.mark.parametrize("learns", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_repeats_with_new_data_and_taps(device, long_ways, family, learns):
    def step(data, taps):
        result = FAMILIES[family](data, taps)
        inputs = [data, taps] if learns else [data]
        return result, torch.autograd.grad(result.square().sum(), inputs, materialize_grads=True)

    for _ in range(2):
        data = torch.randn(2, 8, 24, dtype=torch.float64, device=device, requires_grad=True)
        taps = torch.randn(4, 4, dtype=torch.float64, device=device, requires_grad=learns)
        long_ways.clear()
        results = step(data, taps)
    assert long_ways == []
    assert_close(results, by_reference(step, data, taps))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x._neg_view(),
        lambda x: x.conj(),
        lambda x: torch._efficientzerotensor(x.shape, dtype=x.dtype, device=x.device),
        lambda x: x.T.contiguous().T,
        lambda x: x[:1].expand(x.shape),
        lambda x: torch.cat([x.flatten()[:1], x.flatten()])[1:].view(x.shape),
        lambda x: x.to(torch.complex128),
        lambda x: x.real.contiguous(),
        lambda x: x.cpu(),
    ],
    ids=["negative", "conjugate", "zero", "strides", "expanded", "offset", "wide", "real", "cpu"],
)
def test_a_tensor_of_the_same_shape_may_be_no_repeat(device, change):
    data = torch.randn(4, 32, dtype=torch.complex64, device=device)
    analyse(data)
    for _ in range(2):
        assert_close(analyse(change(data)), by_reference(analyse, change(data).clone()))


def test_a_tensor_may_stand_for_several_bands(device):
    low, high = torch.randn(2, 3, 16, device=device)
    for bands in (low, high), (low, low), (low, low), (high, low):
        assert_close(ptwt_fast.idwt(*bands, "db2"), by_reference(ptwt_fast.idwt, *bands, "db2"))


def test_what_watches_a_call_sees_a_repeat_too(device):
    data, other = (torch.randn(2, 24, device=device) for _ in range(2))
    leaf = data.clone().requires_grad_()
    with torch.no_grad():
        analyse(leaf)
    analyse(data)
    expected = analyse(other)

    assert all(band.requires_grad for band in analyse(leaf))
    with forward_ad.dual_level():
        duals = analyse(forward_ad.make_dual(data, other))
        assert_close([forward_ad.unpack_dual(band).tangent for band in duals], expected)
    assert_close(make_fx(analyse)(data)(other), expected)
    assert_close([band[1] for band in torch.vmap(analyse)(torch.stack([data, other]))], expected)
    with torch.inference_mode():
        assert all(band.is_inference() for _ in range(2) for band in analyse(data))
    assert not any(band.is_inference() for band in analyse(data))


def test_a_repeat_refuses_a_tensor_whose_memory_was_freed(device):
    data = torch.randn(2, 24, device=device)
    analyse(data)
    data.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="its storage was freed"):
        analyse(data)


def test_a_torch_without_the_private_helpers_takes_the_long_way(device, long_ways, monkeypatch):
    assert allocation._on_cpu
    assert allocation._on_gpu
    monkeypatch.setattr(allocation, "_on_cpu", None)
    monkeypatch.setattr(allocation, "_on_gpu", None)
    monkeypatch.delattr(torch._C._dynamo.guards, "TensorGuards")
    data = torch.randn(2, 24, device=device)
    results = [analyse(data) for _ in range(2)]
    assert len(long_ways) == 2
    assert_close(results, [by_reference(analyse, data)] * 2)


def there_and_back(data):
    return ptwt_fast.waverec(analyse(data), "db2")


def test_a_repeated_step_makes_no_operation(device, monkeypatch):
    def step(data):
        return torch.autograd.grad(there_and_back(data).square().sum(), data)

    *first, last = (torch.randn(2, 24, device=device, requires_grad=True) for _ in range(3))
    for data in first:
        step(data)
    wanted = by_reference(step, last)
    monkeypatch.setattr(CascadeMap, "__init__", None)
    assert_close(step(last), wanted)


def test_a_gradient_that_bands_share_repeats(device, long_ways):
    def gradient(data):
        return torch.autograd.grad(torch.add(*ptwt_fast.dwt(data, "db2")).square().sum(), data)

    for _ in range(2):
        data = torch.randn(2, 24, device=device, requires_grad=True)
        long_ways.clear()
        result = gradient(data)
    assert long_ways == []
    assert_close(result, by_reference(gradient, data))


def test_a_repeat_warns_again(device):
    data = torch.randn(2, 24, device=device)
    for _ in range(4):
        ptwt_fast.dwtn(data[:, :2], "db2", axes=-1)
        with pytest.warns(UserWarning, match="Level value"):
            ptwt_fast.wavedecn(data[:, :2], "db2", level=1, axes=-1)
        with pytest.warns(DeprecationWarning, match="renamed"):
            ptwt_fast.dwt(data, "db2", "per")


def test_bands_that_need_converting_are_converted_each_time(device):
    low, high = torch.randn(2, 3, 16, device=device)
    longer = torch.randn(3, 17, device=device)
    for bands in [low, high], [low, high.double()], [low, None], [longer, high], [low.int(), high]:
        wanted = by_reference(ptwt_fast.waverec, bands, "db2")
        assert_close([ptwt_fast.waverec(bands, "db2") for _ in range(3)], [wanted] * 3)
    with pytest.raises(ValueError, match="the approximation needs the shape"):
        ptwt_fast.idwt(longer, high, "db2")


def test_a_repeat_keeps_to_the_chosen_back_end(device, monkeypatch):
    data = torch.randn(2, 24, device=device)
    wanted = [there_and_back(data) for _ in range(3)][-1]
    monkeypatch.setattr(PreparedCall, "run", None)
    assert_close(by_reference(there_and_back, data), wanted)


def test_a_call_with_extras_does_not_repeat_one_without(device):
    # A threshold of 1 gives the same job as a table of thresholds.
    data = torch.randn(4, 64, device=device)
    for threshold in 1.0, torch.full((4,), 0.2, device=device), 1.0:
        wanted = by_reference(ptwt_fast.shrink, data, "db2", threshold)
        assert_close(ptwt_fast.shrink(data, "db2", threshold), wanted)
