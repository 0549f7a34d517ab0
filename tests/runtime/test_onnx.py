"""An export to ONNX has convolutions, and gives the values of the transforms in onnxruntime."""

import collections
import io
import itertools
import random

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast
from ptwt_fast._arguments.modes import PERIODIZATION, PERIODIZATION_ZERO, SYMMETRIC, ZERO
from ptwt_fast._cascade import reference
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._cascade.containers import band_keys
from ptwt_fast._cascade.reference import convolutions
from ptwt_fast._transforms.packets import convolutions as stacks
from ptwt_fast._transforms.packets.reference import Packets, down_by_levels, up_by_levels

from ..support.conformance import Model
from ..support.oracle import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def _problem(draw, mode, start_level):
    """Short and long signals, axes in any order, and taps that are fixed, shared or a group's."""
    count = draw.randint(1, 3)
    rank = count + draw.randint(0, 2)
    axes = tuple(draw.sample(range(rank), count))
    shape = [draw.randint(3, 12) if axis in axes else draw.randint(1, 3) for axis in range(rank)]
    batch = [size for axis, size in enumerate(shape) if axis not in axes]
    lengths = tuple(draw.choice([2, 4, 6]) for _ in axes)
    taps = tuple(tuple(torch.randn(2 * n).div(n).tolist()) * draw.randint(0, 1) for n in lengths)
    tensors = [
        torch.randn(*[draw.choice([1, size]) for size in batch], 2, length) / length
        for length, fixed in zip(lengths, taps, strict=True)
        if not fixed
    ]
    cascade = Cascade(axes, (mode,) * count, lengths, taps, draw.randint(1, 2), start_level)
    return torch.randn(shape), cascade, tensors


@pytest.mark.parametrize(
    ("mode", "start_level"),
    [
        *itertools.product(range(PERIODIZATION_ZERO + 1), [None]),
        *itertools.product([ZERO, PERIODIZATION], [0, 2]),
    ],
)
def test_the_convolutions_are_the_reference_and_spread_nan_as_far(mode, start_level):
    draw = random.Random(f"{mode} {start_level}")
    for has_gap in [False] * 6 + [True] * 2:
        signal, cascade, taps = _problem(draw, mode, start_level)
        assert convolutions.take(signal, cascade, taps)
        bands = [torch.randn_like(band) for band in reference.down(signal, cascade, taps)]
        if has_gap:
            signal[(0,) * signal.ndim] = bands[-1][(-1,) * signal.ndim] = torch.nan
        for name, given in ("down", (signal,)), ("up", (bands, signal.shape)):
            arguments = *given, cascade, taps
            found, wanted = (getattr(form, name)(*arguments) for form in (convolutions, reference))
            assert_close(found, wanted)


@pytest.mark.parametrize("mode", [ZERO, SYMMETRIC, PERIODIZATION])
def test_packets_keep_their_order_and_signs(mode):
    draw = random.Random(mode)
    for _ in range(8):
        signal, cascade, taps = _problem(draw, mode, None)
        keys = [draw.choice(["", "-"]) + key for key in band_keys(len(cascade.axes))]
        draw.shuffle(keys)
        order = draw.choice(["natural", *[f"{end}:{','.join(keys)}" for end in ("first", "last")]])
        packets = Packets(cascade, draw.randint(0, signal.ndim), order)
        stack = down_by_levels(reference.down, signal, packets, taps)
        assert_close(stacks.down(signal, packets, taps), stack)
        arguments = torch.randn_like(stack), signal.shape, packets, taps
        assert_close(stacks.up(*arguments), up_by_levels(reference.up, *arguments))


def _session(model):
    import onnxruntime

    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def _run(session, data):
    return session.run(None, {session.get_inputs()[0].name: data.numpy()})


class ModelOfOne(Model):
    """torch 2.9 writes broken guards for the dynamic sizes of starred arguments."""

    def forward(self, data):
        return self.function(data)


def _export(function, data, dynamic_axes=()):
    sizes = (dict.fromkeys(dynamic_axes, torch.export.Dim.DYNAMIC),)
    model = ModelOfOne(function).eval()
    program = torch.onnx.export(model, (data,), dynamic_shapes=sizes, verbose=False)
    nodes = collections.Counter(node.op_type for node in program.model_proto.graph.node)
    return _session(program.model_proto.SerializeToString()), nodes


def _down_and_up(x):
    coeffs = ptwt_fast.dwt2(x, "db4")
    return tree_leaves([coeffs, ptwt_fast.idwt2(coeffs, "db4", shape=x.shape[-2:])])


@pytest.mark.slow
def test_an_export_is_a_few_convolutions():
    session, nodes = _export(_down_and_up, torch.randn(2, 3, 20, 24), [0])
    assert nodes["Conv"] == nodes["ConvTranspose"] == 2
    assert nodes.total() < 50
    data = torch.randn(5, 3, 20, 24)
    assert_close(_run(session, data), _down_and_up(data))


@pytest.mark.slow
def test_the_haar_layers_export_as_one_convolution_each():
    options = {"mode": "zero", "bands": ("aa", "-da", "-ad", "-dd"), "gain": 2.0}
    down, up = ptwt_fast.nn.WaveletDown(**options), ptwt_fast.nn.WaveletUp(**options)
    session, nodes = _export(lambda x: up(down(x).relu()), torch.randn(2, 3, 20, 24), [0])
    assert nodes["Conv"] == nodes["ConvTranspose"] == 1
    assert not nodes.keys() & {"Gather", "Mul", "Transpose"}
    data = torch.randn(5, 3, 20, 24)
    assert_close(_run(session, data)[0], up(down(data).relu()))


@pytest.mark.slow
def test_an_export_takes_new_lengths():
    def round_trips(x):
        results = []
        for mode in "periodization", "antireflect":
            bands = ptwt_fast.dwt(x, "db3", mode)
            results += [*bands, ptwt_fast.idwt(*bands, "db3", mode, length=x.shape[-1])]
        return results

    session, nodes = _export(round_trips, torch.randn(3, 21), [0, 1])
    assert nodes["Conv"] == nodes["ConvTranspose"] == 2
    for data in torch.randn(5, 21), torch.randn(2, 40), torch.randn(1, 3):
        assert_close(_run(session, data), round_trips(data))


@pytest.mark.slow
def test_float64_keeps_its_precision():
    def function(x):
        return ptwt_fast.dwt(x, "haar", "zero")

    data = torch.randn(2, 9, dtype=torch.float64)
    assert_close(_run(_export(function, data)[0], data), list(function(data)))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_the_exporter_that_traces():
    file = io.BytesIO()
    options = {"input_names": ["x"], "dynamic_axes": {"x": [0, 2, 3]}, "dynamo": False}
    with pytest.warns(UserWarning, match="dynamic axes"):
        torch.onnx.export(Model(_down_and_up), (torch.randn(2, 3, 20, 24),), file, **options)
    data = torch.randn(1, 3, 13, 30)
    assert_close(_run(_session(file.getvalue()), data), _down_and_up(data))
