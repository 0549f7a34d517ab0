"""Bands that lie within larger tensors, against bands that torch joins."""

import logging
import random

import pytest
import torch

import ptwt_fast
from ptwt_fast._arguments.modes import SYMMETRIC, ZERO
from ptwt_fast._cascade import reference
from ptwt_fast._cascade.cascade import band_shapes
from ptwt_fast._cascade.placed_maps import PlacedDown, PlacedUp
from ptwt_fast._cascade.placement import (
    CONCATENATE,
    RAVEL,
    STACK,
    Join,
    join,
    joined_shape,
    read_placements,
    split,
    write_placements,
)
from ptwt_fast._runtime import NATIVE
from ptwt_fast._transforms.decimated.joining import JoinPieces
from ptwt_fast.compat.pytorch_wavelets import DWTForward, DWTInverse

from .. import emulation
from ..support.kernel_checks import (
    MODES,
    assert_close,
    dense,
    exact,
    is_defined,
    offset,
    random_cascade,
    strided,
)
from ..support.marks import more_variants
from ..support.planning import idle_backend


def any_placements(rng, cascade, rank):
    """All bands in one vector, side by side, or stacked by level."""
    details = 2 ** len(cascade.axes) - 1
    numbers = tuple(rng.sample(range(1 + cascade.levels * details), 1 + cascade.levels * details))
    levels = [
        Join(STACK, rng.randint(0, rank), tuple(rng.sample(range(start, start + details), details)))
        for start in range(1, len(numbers), details)
    ]
    choices = [(Join(RAVEL, rng.randint(0, min(cascade.axes)), numbers),), (*levels, 0)]
    if details == 1:
        choices.append((Join(CONCATENATE, cascade.axes[0], numbers),))
    return rng.choice(choices)


def check(backends, device, rng, shape, cascade, placements, dtype=torch.float32, make=dense):
    shapes = band_shapes(shape, cascade)
    assert read_placements(write_placements(placements), shapes) == placements
    signal = make(rng, shape, dtype, device)
    holders = [make(rng, joined_shape(each, shapes), dtype, device) for each in placements]
    bands = reference.down(exact(signal), cascade, ())
    views = split(placements, [exact(each) for each in holders], shapes)
    for kind, data, expected in [
        (PlacedDown, [signal], [join(each, bands) for each in placements]),
        (PlacedUp, holders, [reference.up(views, shape, cascade, ())]),
    ]:
        map_ = kind(cascade, shape, placements, "native")
        for backend in backends:
            found = map_.native(backend, data, ())(data, ())
            assert_close(found, expected, dtype, f"{kind.__name__}, {shape}, {placements}")
            assert [t.stride() for t in found] == [t.stride() for t in map_.empty_results(data)]


@pytest.mark.parametrize(
    ("count", "length", "dtype"),
    [
        more_variants(1, 8, torch.float32),
        (2, 8, torch.float32),
        more_variants(2, 2, torch.bfloat16),
        more_variants(1, 4, torch.complex64),
        more_variants(3, 4, torch.float64),
    ],
    ids=str,
)
def test_generated_placements(backends_for, device, count, length, dtype):
    backends, rng = backends_for()[:1], random.Random(count * length)
    for mode in MODES if dtype.itemsize > 2 else [ZERO, SYMMETRIC] * 4:
        longest = {1: 300, 2: 90, 3: 12}[count]
        shape = (rng.randint(1, 3), *[rng.randint(2, longest) for _ in range(count)])
        axes = rng.sample(range(1, 1 + count), count)
        cascade = random_cascade(rng, axes, [mode] * count, [length] * count, rng.randint(1, 3))
        if is_defined(shape, cascade):
            placements, make = (
                any_placements(rng, cascade, len(shape)),
                rng.choice([dense, offset, strided]),
            )
            check(backends, device, rng, shape, cascade, placements, dtype, make)


@pytest.mark.parametrize("length", [2, 8])
def test_an_approximation_with_other_strides_than_its_details(backends_for, device, length):
    """With eight taps, two levels share a launch, and leave their approximation in scratch."""
    rng = random.Random(length)
    cascade = random_cascade(rng, [2, 3], [SYMMETRIC] * 2, [length] * 2, 3)
    stacks = [Join(STACK, 2, (start, start + 1, start + 2)) for start in (1, 4, 7)]
    for placements in (0, *stacks), (Join(RAVEL, 1, tuple(range(10))),):
        check(backends_for()[:1], device, rng, (2, 2, 272, 72), cascade, placements)


def test_a_band_that_begins_within_a_vector(backends_for, device):
    """The finest bands have rows of whole vectors, but follow coarser bands of odd size."""
    rng = random.Random(0)
    cascade = random_cascade(rng, [0], [ZERO], [2], 3)
    for numbers in (0, 1, 2, 3), (0, 3, 1, 2):
        check(backends_for()[:1], device, rng, (24,), cascade, (Join(RAVEL, 0, numbers),))
    cascade = random_cascade(rng, [0, 1], [ZERO] * 2, [2, 2], 2)
    placement = Join(RAVEL, 0, (0, 4, 1, 5, 2, 6, 3))
    check(backends_for()[:1], device, rng, (4, 12), cascade, (placement,))


@pytest.mark.parametrize("gpu", [emulation.HOPPER, emulation.TINY_GRID])
def test_pieces_of_any_dtype_and_layout(backends_for, device, gpu):
    backend, rng = backends_for(gpu)[0], random.Random(gpu)
    for dtype in torch.int8, torch.bfloat16, torch.float32, torch.int64, torch.complex128:
        for count, rank, longest in (3, 2, 90), (45, 1, 9), (2, 6, 3), (4, 3, 16):
            axis, shape = (
                rng.randrange(rank),
                [rng.choice([rng.randint(1, longest), longest]) for _ in range(rank)],
            )
            how = rng.choice([CONCATENATE, STACK, RAVEL])
            pieces = []
            for _ in range(count):
                shape[axis] = shape[axis] if how == STACK else rng.randint(0, longest)
                whole = (
                    dense(rng, [2 * size + 1 for size in shape], torch.float32, device) * 30
                ).to(dtype)
                views = [whole[tuple([slice(1, None, 2)] * rank)], whole[tuple(map(slice, shape))]]
                pieces.append(
                    rng.choice([*views, views[0].contiguous(), whole.flatten()[0].expand(shape)])
                )
            placement = Join(how, axis, tuple(rng.sample(range(count), count)))
            map_ = JoinPieces(placement, tuple([each.shape for each in pieces]), "native")
            compute = map_.native(backend, pieces, ()) or map_.reference
            assert torch.equal(compute(pieces, ())[0], join(placement, pieces))


def _wavedec2(images):
    return ptwt_fast.wavedec2(images, "db4", level=2)


@pytest.mark.parametrize(
    ("function", "launches"),
    [
        (lambda x: ptwt_fast.WaveletOperator((200, 300), "db4", level=2)(x), 1),
        (lambda x: ptwt_fast.fswavedecn(x, "db4", levels=3, axes=(2, 3)), 2),
        (lambda x: ptwt_fast.coeffs_to_array(_wavedec2(x), axes=(2, 3)), 2),
        (lambda x: ptwt_fast.ravel_coeffs(_wavedec2(x), axes=(2, 3)), 2),
        # The two modules hold the same taps, so they share the plan that reads their buffers.
        (lambda x: DWTInverse("db4")(DWTForward(2, "db4")(x)), 3),
    ],
    ids=["operator", "fswavedecn", "coeffs_to_array", "ravel_coeffs", "pytorch_wavelets"],
)
def test_nothing_is_copied_after_the_kernels(caplog, monkeypatch, function, launches):
    monkeypatch.setitem(NATIVE, "cpu", idle_backend()[0])
    images = torch.empty(4, 3, 200, 300)
    with caplog.at_level(logging.DEBUG, "ptwt_fast"), torch.profiler.profile() as profile:
        function(images)
    assert len(caplog.records) == launches
    assert not {"aten::cat", "aten::stack", "aten::clone"} & {
        each.name for each in profile.events()
    }


@pytest.mark.parametrize(
    "numbers", [[0, 0], [-1, 0, 2, 0], [-4, 0, 2, 0, 1], [-1, 2, 2, 0, 1], [-2, 0, 2, 0, 1]]
)
def test_an_operator_refuses_placements_that_do_not_fit(numbers):
    with pytest.raises(ValueError, match=r"place|fit"):
        torch.ops.ptwt_fast.join_pieces([torch.zeros(2, 3), torch.zeros(2, 4)], numbers, "auto")


def test_the_schemas_stay_as_saved_programs_know_them():
    shared = (
        "Tensor[] tap_tensors, int[] axes, int[] modes, int[] filter_lengths, float[] taps, "
        "int levels, int[] placements, str backend"
    )
    for name, schema in {
        "placed_down": f"(Tensor signal, {shared}) -> Tensor[]",
        "placed_up": f"(Tensor[] holders, int batch_rank, SymInt[] sizes, {shared}) -> Tensor",
        "join_pieces": "(Tensor[] pieces, int[] placement, str backend) -> Tensor",
    }.items():
        assert (
            str(getattr(torch.ops.ptwt_fast, name).default._schema) == f"ptwt_fast::{name}{schema}"
        )
    assert write_placements([0, Join(STACK, 2, (2, Join(RAVEL, 1, (1,))))]) == [
        0,
        -2,
        2,
        2,
        2,
        -3,
        1,
        1,
        1,
    ]
