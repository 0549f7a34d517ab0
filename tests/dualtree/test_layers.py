"""The modules of ptwt_fast.nn, and the picture."""

import pickle

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from ptwt_fast import dtcwt, nn, plot
from ptwt_fast._transforms.dualtree.filters import FIRST, QSHIFT

from ..support.oracle import assert_close


@pytest.mark.parametrize(
    "filters",
    [{}, {"first": FIRST["legall"], "qshift": torch.from_numpy(np.array(QSHIFT["quarter14"]))}],
    ids=["names", "taps"],
)
def test_layers_are_the_functions_and_hold_no_tensors(filters):
    data = torch.randn(2, 9, 12, dtype=torch.float64)
    model = torch.nn.Sequential(nn.DTCWT(2, (1, 2), **filters), nn.IDTCWT((1, 2), **filters))
    down, up = pickle.loads(pickle.dumps(model.half()))
    assert not model.state_dict()
    assert_close(down(data), dtcwt(data, 2, (1, 2), **filters))
    assert_close(up(down(data), (9, 12)), data)
    assert repr(down).startswith("DTCWT(level=2, axes=(1, 2), first=")


def test_filters_that_are_parameters_train():
    h0, h0a = [
        torch.nn.Parameter(torch.tensor(t)) for t in (FIRST["legall"][0], QSHIFT["qshift_06"])
    ]
    layer = nn.DTCWT(2, first=(h0, FIRST["legall"][1]), qshift=h0a)
    assert set(layer.state_dict()) == {"first.0", "qshift"}
    layer(torch.randn(20))[1].abs().sum().backward()
    assert h0.grad.any()
    assert h0a.grad.any()


def test_bad_arguments_are_refused_at_construction():
    with pytest.raises(ValueError, match="1 to 3 distinct axes"):
        nn.DTCWT(1, (0, 1, 2, 3))
    with pytest.raises(ValueError, match="orthonormal"):
        nn.IDTCWT(qshift=[1, 1])
    with pytest.raises(TypeError, match="must be a Parameter"):
        nn.DTCWT(qshift=torch.ones(2, requires_grad=True))


def test_the_picture_has_each_band_under_its_angle():
    bands = dtcwt(torch.randn(1, 16, 24), 3, (1, 2))
    bands[2] = None
    ax = plot.orientations(bands, ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1", "3"]
    assert [label.get_text() for label in ax.get_xticklabels()][::5] == ["15°", "165°"]
    for number, image in enumerate(ax.images):
        row, column = divmod(number, 6)
        assert_close(image.get_array().data, bands[3 - 2 * row][0, column].abs().numpy())
        assert np.reshape(image.get_extent(), (2, 2)).mean(1) == pytest.approx([column, row])
    assert len(ax.images) == 12


@pytest.mark.parametrize(
    ("shape", "axes"), [((2, 8, 8), (1, 2)), ((2, 3, 8), -1), ((8, 8, 8), None)]
)
def test_the_picture_is_of_one_image(shape, axes):
    with pytest.raises(ValueError, match=r"\(6, height, width\)"):
        plot.orientations(dtcwt(torch.ones(shape), 1, axes))
