"""mra, its relatives and their inverses."""

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

import ptwt_fast

from ..support.oracle import MODES, assert_close, assert_like_pywavelets, filter_bank, magnitude

# These functions have no kernels of their own, so emulation would only repeat other tests.
pytestmark = [pytest.mark.dispatch, pytest.mark.filterwarnings("ignore:norm=True")]


@pytest.mark.parametrize("family", ["swt", "dwt"])
@pytest.mark.parametrize("suffix", ["", "2", "n"])
@given(draws=st.data())
def test_tensors_equal_pywavelets_and_add_up(device, family, suffix, draws):
    draw = draws.draw
    count = {"": 1, "2": 2}.get(suffix) or draw(st.integers(1, 3))
    lengths = st.sampled_from([4, 8, 12]) if family == "swt" else st.integers(2, 13)
    shape = draw(st.lists(lengths, min_size=count, max_size=3))
    axes = tuple(draw(st.permutations(range(len(shape))))[:count])
    data = torch.randn(shape, dtype=torch.float64).to(device)
    wavelet = draw(st.sampled_from(["db2", "bior2.2"]))
    level = draw(st.sampled_from([2, 1] if family == "swt" else [2, 1, 0, None]))
    mode = "periodization" if family == "swt" else draw(st.sampled_from(MODES))

    arguments = wavelet, level, axes if suffix else axes[0], family + suffix, mode
    components = assert_like_pywavelets("mra" + suffix, data, *arguments)
    restored = assert_like_pywavelets("imra" + suffix, components)
    assert_close(restored, data, scale=magnitude(components))


def test_the_default_level_follows_the_transformed_axes(device):
    images = torch.randn(3, 8, 12, dtype=torch.float64).to(device)
    assert len(assert_like_pywavelets("mra", images, "db2", axis=1)) == 4
    assert len(assert_like_pywavelets("mra2", images[0], "db2")) == 3
    assert len(assert_like_pywavelets("mra2", images[0], "db2", 0)) == 1
    assert len(ptwt_fast.mra2(images, "db2")) == 3
    assert len(ptwt_fast.mran(images, "db2", axes=[1])) == 4


@pytest.mark.parametrize("transform", ["swt", "dwt"])
def test_a_filter_bank_gets_gradients(device, transform):
    data = torch.randn(16, dtype=torch.float64).to(device)
    bank = filter_bank("db2", device, requires_grad=True)
    components = ptwt_fast.mra(data, bank, 2, transform=transform)
    assert_close(components, ptwt_fast.mra(data, "db2", 2, transform=transform))
    assert all(grad.any() for grad in torch.autograd.grad(components[1].square().sum(), bank))


@pytest.mark.parametrize("suffix", ["", "2", "n"])
def test_the_inverses_leave_their_arguments_alone(suffix):
    data = np.sin(np.arange(64.0)).reshape(8, 8)
    components = getattr(ptwt_fast, "mra" + suffix)(data, "db2", 1)
    assert_close(getattr(ptwt_fast, "imra" + suffix)(components), data)
    assert_close(components, getattr(pywt, "mra" + suffix)(data, "db2", 1))


def test_sums_of_stacked_absent_and_half_components():
    parts = torch.tensor([[2048.0], [1.0], [1.0]], dtype=torch.float16)
    assert ptwt_fast.imra(parts).item() == 2050
    assert ptwt_fast.imra([None, parts[1], parts[2]]).item() == 2
    assert ptwt_fast.imra2([torch.ones(2, 2), torch.ones(3, 2, 2)]).tolist() == [[4, 4], [4, 4]]


def test_bad_arguments():
    data = torch.ones(6)
    for words, function, *arguments in [
        ("transform must be 'swt' or 'dwt'", ptwt_fast.mra, data, "haar", 1, -1, "swt2"),
        ("mode must be 'periodization'", ptwt_fast.mra, data, "haar", 1, -1, "swt", "zero"),
        ("multiple of 2.level = 4", ptwt_fast.mra, data, "haar", 2),
        ("multiple of 2.level = 2", ptwt_fast.mra, data[1:], "haar"),
        ("must not be empty", ptwt_fast.mra, data[:0], "haar"),
        ("one shape", ptwt_fast.imra, [data, data[1:]]),
        ("not None", ptwt_fast.imra, [None]),
        ("triples", ptwt_fast.imra2, [data, data]),
        ("dicts", ptwt_fast.imran, [data, data]),
    ]:
        with pytest.raises(ValueError, match=words):
            function(*arguments)
