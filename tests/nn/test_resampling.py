"""WaveletDown and WaveletUp."""

import copy
import io
import math
import pickle
import random
from functools import partial

import numpy as np
import pytest
import torch

import ptwt_fast
from ptwt_fast import nn
from ptwt_fast._cascade.containers import band_keys

from ..support.conformance import with_gradients
from ..support.marks import more_variants
from ..support.oracle import MODES, assert_close, pywavelets

MWCNN = {"bands": ("aa", "-ad", "-da", "dd"), "layout": "band"}


def by_definition(data, wavelet, ndim, level, mode, bands, layout, gain):
    """PyWavelets' ``dwtn``, put in order and applied ``level`` times."""
    for _ in range(level):
        found = pywavelets("dwtn", data, wavelet, mode, range(2, 2 + ndim))
        listed = [(-gain if key[0] == "-" else gain) * found[key[-ndim:]] for key in bands]
        stack = np.stack(listed, 2 if layout == "channel" else 1)
        data = stack.reshape(len(data), -1, *stack.shape[3:])
    return data


def any_arguments(rng):
    ndim = rng.choice([1, 2, 2, 3])
    keys = band_keys(ndim)
    keys = rng.choice([keys, [key[::-1] for key in keys], rng.sample(keys, len(keys))])
    return {
        "wavelet": rng.choice(["haar", "haar", "db2", "bior1.3"]),
        "ndim": ndim,
        "level": rng.randint(1, 5 - ndim),
        "mode": rng.choice(MODES),
        "bands": [rng.choice(["", "", "-"]) + key for key in keys],
        "layout": rng.choice(["channel", "band"]),
        "gain": rng.choice([1, 0.5, -3]),
    }


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_generated_layers_are_their_definition_and_are_inverted(backend):
    rng = random.Random(0)
    for _ in range(40 if backend == "auto" else 10):
        arguments = any_arguments(rng)
        least = 2 ** (arguments["level"] - 1) + 1
        sizes = [rng.randint(least, least + 6) for _ in range(arguments["ndim"])]
        data = torch.randn(2, 3, *sizes, dtype=torch.float64)
        with ptwt_fast.backend(backend):
            bands = nn.WaveletDown(**arguments)(data)
            assert_close(bands, by_definition(data, **arguments))
            assert_close(nn.WaveletUp(**arguments)(bands, sizes), data, scale=1e3)


def test_generated_pyramids_are_their_layers_applied_level_by_level():
    def by_layers(data, arguments, level):
        """The pyramid, and the collapse of its levels' sines."""
        down, up = (kind(**arguments | {"level": 1}) for kind in (nn.WaveletDown, nn.WaveletUp))
        bands, count = down(data), len(arguments["bands"])
        if level == 1:
            return [bands, up(bands.sin(), data.shape[2:])]
        digit = next(i for i, key in enumerate(arguments["bands"]) if "d" not in key)
        is_by_channel = arguments["layout"] == "channel"
        lows = torch.tensor(
            [c * count + digit if is_by_channel else digit * 3 + c for c in range(3)]
        )
        *coarser, signal = by_layers(bands[:, lows], arguments, level - 1)
        return [bands, *coarser, up(bands.sin().index_add(1, lows, signal), data.shape[2:])]

    def by_pyramid(data, arguments):
        levels = nn.WaveletPyramid(**arguments)(data)
        return [*levels, nn.WaveletCollapse(**arguments)([t.sin() for t in levels], data.shape[2:])]

    rng = random.Random(1)
    for _ in range(20):
        arguments = any_arguments(rng) | {
            "mode": rng.choice(["zero", "symmetric", "periodization"])
        }
        sizes = [rng.randint(3, 10) for _ in range(arguments["ndim"])]
        data = torch.randn(2, 3, *sizes, dtype=torch.float64, requires_grad=True)
        expected = with_gradients(
            partial(by_layers, arguments=arguments, level=arguments["level"])
        )(data)
        # The second call is a repeat.
        for backend in "auto", "auto", rng.choice(["auto", "reference"]):
            with ptwt_fast.backend(backend):
                assert_close(
                    with_gradients(partial(by_pyramid, arguments=arguments))(data), expected
                )


@pytest.mark.parametrize(
    "memory_format", [torch.contiguous_format, more_variants(torch.channels_last)], ids=str
)
def test_a_step_of_a_pyramid_equals_that_of_the_reference(device, memory_format):
    data = torch.randn(2, 3, 14, 12).to(device, memory_format=memory_format).requires_grad_()
    pyramid, collapse = (
        kind(level=3, mode="zero") for kind in (nn.WaveletPyramid, nn.WaveletCollapse)
    )
    step = with_gradients(lambda x: [collapse([each.sin() for each in pyramid(x)])])
    with ptwt_fast.backend("reference"):
        expected = step(data)
    assert_close(found := step(data), expected)
    assert found[0][0].is_contiguous(memory_format=memory_format)


@pytest.mark.parametrize("wavelet", ["haar", more_variants("db20"), more_variants("learnt")])
def test_pyramids_of_slices_and_with_any_taps(device, wavelet):
    """The kernels find each band by its address. db20 takes scratch and a constant on a GPU."""
    if wavelet == "learnt":
        wavelet = nn.LearnableWavelet("db2").to(device).requires_grad_(False)
    data = torch.randn(2, 4, 13, 22).to(device)[:, 1:, :, 1:]
    for layout, bands in ("band", ("dd", "da", "aa", "ad")), ("channel", ("da", "aa", "-ad", "dd")):
        pyramid, collapse = (
            kind(wavelet, level=3, bands=bands, layout=layout)
            for kind in (nn.WaveletPyramid, nn.WaveletCollapse)
        )

        def both(pyramid=pyramid, collapse=collapse):
            levels = pyramid(data)
            sliced = [torch.cat([each, each.sin()], -1)[..., each.shape[-1] :] for each in levels]
            return levels, collapse(sliced, data.shape[2:])

        with ptwt_fast.backend("reference"):
            expected = both()
        assert_close(both(), expected)


def test_a_step_equals_that_of_the_reference(device):
    """The second call is a repeat, and the third has the arguments of another layer."""
    data = torch.randn(2, 3, 10, 12).to(device).requires_grad_()
    for gain in 0.5, 0.5, 2:
        down, up = (kind(gain=gain, **MWCNN) for kind in (nn.WaveletDown, nn.WaveletUp))
        step = with_gradients(lambda x, down=down, up=up: [bands := down(x), up(bands.sin())])
        with ptwt_fast.backend("reference"):
            expected = step(data)
        assert_close(step(data), expected)


@pytest.mark.parametrize("mode", ["symmetric", "periodization"])
def test_levels_are_the_layer_applied_again(mode):
    data = torch.randn(1, 2, 12, 20, dtype=torch.float64)
    for kind in nn.WaveletDown, nn.WaveletUp:
        once, twice = (kind("db2", 2, level, mode, gain=3, **MWCNN) for level in (1, 2))
        assert_close(twice(data), once(once(data)))
        assert torch.equal(kind(level=0)(data), data)
        data = twice(data)
    assert data.shape == ((1, 2, 12, 20) if mode == "periodization" else (1, 2, 14, 22))


def test_odd_sizes_come_back_longer_unless_a_shape_is_given():
    data = torch.randn(1, 1, 7, 9)
    bands = nn.WaveletDown()(data)
    assert_close(nn.WaveletUp()(bands)[..., :7, :9], data)
    assert_close(nn.WaveletUp(shape=(7, 9))(bands), data)
    assert nn.WaveletUp(shape=(7, 9))(bands, (8, 9)).shape == (1, 1, 8, 9)
    assert nn.WaveletUp(ndim=1, shape=9)(nn.WaveletDown(ndim=1)(data[0])).shape == (1, 7, 9)


@pytest.mark.parametrize("bands", [None, ("aa", "ad", "da", "-dd")])
@pytest.mark.parametrize("layout", ["channel", "band"])
def test_channels_last_stays_through_slices_and_crops(layout, bands):
    images = torch.randn(2, 6, 12, 10).contiguous(memory_format=torch.channels_last)
    down, up = (kind(layout=layout, bands=bands) for kind in (nn.WaveletDown, nn.WaveletUp))
    for data in images, images[:, ::2], images[:, :2, 1:, :-3]:
        found = down(data)
        assert torch.equal(found, down(data.contiguous()))
        for result in found, up(found), up(found[:, 4:, 1:]), ptwt_fast.dwt2(data, "db2")[0]:
            assert result.is_contiguous(memory_format=torch.channels_last)
    assert down(images.contiguous()[:, ::2]).is_contiguous()


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_derivatives_and_edits_in_place(backend):
    down, up = nn.WaveletDown("db2", **MWCNN), nn.WaveletUp("db2", gain=2)
    pyramid, collapse = nn.WaveletPyramid(level=2, **MWCNN), nn.WaveletCollapse(level=2)
    data = torch.randn(2, 2, 5, 4, dtype=torch.float64, requires_grad=True)

    def function(data):
        levels = pyramid(up(down(data).mul_(3).sin()).add_(1))
        return collapse([each.mul_(2) for each in levels]).add_(1) + pyramid(data)[1].sum(
            (1, 2, 3), True
        )

    options = {"fast_mode": True, "check_batched_grad": True}
    with ptwt_fast.backend(backend):
        assert torch.autograd.gradcheck(function, data, check_forward_ad=True, **options)
        assert torch.autograd.gradgradcheck(function, data, **options)
        assert_close(torch.vmap(function)(data[:, None])[:, 0], function(data))
        assert function(data[:0]).shape == (0, 2, 6, 4)


def test_a_learnable_wavelet_trains_with_signs_and_a_gain():
    wavelet = nn.LearnableWavelet("db2", channels=3, dtype=torch.float64)
    arguments = {"level": 2, "bands": ("da", "-aa", "ad", "dd"), "gain": 0.5}
    data = torch.randn(2, 3, 9, 8, dtype=torch.float64)
    down = nn.WaveletDown(wavelet, **arguments)
    assert_close(down(data), nn.WaveletDown("db2", **arguments)(data), scale=1e3)
    with torch.no_grad():
        assert_close(nn.WaveletUp(wavelet, **arguments)(down(data), (9, 8)), data)

    levels = nn.WaveletPyramid(wavelet, **arguments)(data)
    signal = nn.WaveletCollapse(wavelet, **arguments)(levels)
    fixed = nn.WaveletCollapse("db2", **arguments)(nn.WaveletPyramid("db2", **arguments)(data))
    assert_close(signal, fixed, scale=1e3)
    assert torch.autograd.grad(signal.square().sum(), wavelet.angles)[0].abs().min() > 0

    def bands(angles):
        return torch.func.functional_call(down, {"wavelet.angles": angles}, data)

    assert torch.autograd.gradcheck(bands, wavelet.angles, fast_mode=True)


def test_arrays_copies_and_pickles():
    model = torch.nn.Sequential(nn.WaveletDown(gain=2, **MWCNN), nn.WaveletUp(shape=(5, 6)))
    data = torch.randn(1, 2, 5, 6)
    assert not model.state_dict()
    assert repr(model[0]) == (
        "WaveletDown(wavelet='haar', ndim=2, level=1, mode='symmetric', "
        "bands=('aa', '-ad', '-da', 'dd'), layout='band', gain=2.0)"
    )
    for twin in copy.deepcopy(model).half(), pickle.loads(pickle.dumps(model)):
        assert torch.equal(twin(data), model(data))
    np.testing.assert_array_equal(model(data.numpy()), model(data).numpy(), strict=True)


@pytest.mark.slow
@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_tracers_see_one_operator_for_each_layer_or_level_and_follow_new_sizes():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.down = nn.WaveletDown(level=2, gain=0.5, **MWCNN)
            self.up = nn.WaveletUp(level=2, gain=0.25, bands=("dd", "-aa", "ad", "da"))
            self.pyramid, self.collapse = nn.WaveletPyramid(level=2), nn.WaveletCollapse(level=2)

        def forward(self, data):
            restored = self.up(self.down(data), data.shape[2:])
            return [self.collapse(self.pyramid(restored), data.shape[2:])]

    model, data = Model(), torch.randn(5, 3, 19, 22)
    file = io.BytesIO()
    shapes = [{0: torch.export.Dim("batch")}]
    torch.export.save(torch.export.export(model, (data,), dynamic_shapes=shapes), file)
    program = torch.export.load(file)
    called = [str(node.target) for node in program.graph.nodes]
    assert [name.split(".")[1] for name in called if "ptwt_fast" in name] == [
        "wp_down",
        "wp_up",
        *["wp_down"] * 2,
        *["dwt_up"] * 2,
    ]

    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for traced, shape in [
        (program.module(), (2, 3, 19, 22)),
        (compiled, (4, 3, 21, 14)),
        (torch.jit.trace(model, data), (4, 3, 21, 14)),
    ]:
        other = torch.randn(shape, requires_grad=True)
        assert_close(with_gradients(traced)(other), with_gradients(model)(other))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (
            ValueError,
            r"4 axes \(batch, channels, height, width\).*\(8, 6, 6\)",
            lambda x: nn.WaveletDown()(x[0]),
        ),
        (ValueError, r"5 axes \(batch, channels, depth, ", lambda x: nn.WaveletUp(ndim=3)(x)),
        (ValueError, "multiple of 16 channels.*got 8", lambda x: nn.WaveletUp(level=2)(x)),
        (
            ValueError,
            "'LL' is no such key",
            lambda x: nn.WaveletDown(bands=("LL", "LH", "HL", "HH")),
        ),
        (ValueError, r"\('aaa', .*'aa' is no such key", lambda x: nn.WaveletDown(ndim=3, **MWCNN)),
        (ValueError, "'dd' is missing", lambda x: nn.WaveletUp(bands=("aa", "ad", "da", "-da"))),
        (ValueError, "is repeated", lambda x: nn.WaveletUp(ndim=1, bands=("a", "d", "d"))),
        (
            TypeError,
            "bands must be a sequence of keys",
            lambda x: nn.WaveletDown(ndim=1, bands="ad"),
        ),
        (ValueError, "level must be at least 1", lambda x: nn.WaveletPyramid(level=0)),
        (ValueError, "a list of 2 arrays.*got Tensor", lambda x: nn.WaveletCollapse(level=2)(x)),
        (
            ValueError,
            r"finest first, with the shapes .*\(1, 8, 3, 3\)",
            lambda x: nn.WaveletCollapse(level=2)([x, x]),
        ),
        (ValueError, "layout must be", lambda x: nn.WaveletDown(layout="bands")),
        (ValueError, "ndim must be", lambda x: nn.WaveletDown(ndim=0)),
        (TypeError, "level must be an integer", lambda x: nn.WaveletDown(level=None)),
        (ValueError, "gain must be finite and not 0", lambda x: nn.WaveletDown(gain=0)),
        (ValueError, "gain must be finite", lambda x: nn.WaveletUp(gain=math.nan)),
        (TypeError, "gain must be a real number", lambda x: nn.WaveletUp(gain=x)),
        (ValueError, "2 sizes after the channels", lambda x: nn.WaveletUp()(x, x.shape)),
        (ValueError, r"from \(11, 11\) to \(12, 12\)", lambda x: nn.WaveletUp()(x, (6, 6))),
    ],
)
def test_errors_say_what_was_expected(error, message, call):
    with pytest.raises(error, match=message):
        call(torch.zeros(1, 8, 6, 6))
