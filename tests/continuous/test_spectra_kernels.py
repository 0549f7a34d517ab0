"""Filters whose spectra a GPU makes give what those of the host give."""

import math
import random
from unittest import mock

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import constants
from ptwt_fast._runtime.dtypes import accumulation_dtype
from ptwt_fast._transforms.continuous import native, taps

from ..support import kernel_checks
from ..support.marks import thorough
from ..support.oracle import assert_close, pywavelets
from . import direct
from .test_cwt import on_route, tabulated_cwt
from .test_kernels import KINDS, coefficient_dtype, filtered

# The spans lie at the limits of the groups, and the last are longer than the signal.
PROBLEMS = [
    (1, (0, 7)),
    (100, (3, 40, 500)),
    (2500, (257, 0, 256, 2049, 2048, 255, 6001)),
    (9000, (31, 16385, 3000)),
    thorough(70_000, (140_001, 10, 16384, 40_000)),
]


def made_on_gpu(backend, source, spans, data, length, dtype, is_down):
    call = native.Filtering(is_down, length, dtype, len(spans), source.is_complex)
    real = accumulation_dtype(dtype)
    whole = source.taps(range(len(spans)), length - 1)
    whole = whole.to(data.device, real.to_complex() if source.is_complex else real)
    spans = torch.tensor(spans, device=data.device)
    return native.of_filters_on_gpu(backend, call, whole, spans, 1)([data], [])[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("length", "spans"), PROBLEMS, ids=str)
def test_both_maps_with_a_gap(backend_for, device, kind, length, spans):
    """The gap shows each filter's support, and makes long windows read the spectra of pieces."""
    (dtype, is_complex), rng = KINDS[kind], random.Random(length)
    source = direct.RandomFilters(spans, is_complex)
    signal = kernel_checks.dense(rng, (2, length), dtype, device)
    shape = 2, len(spans), length
    coefficients = kernel_checks.dense(rng, shape, coefficient_dtype(dtype, is_complex), device)
    signal[0, length // 50] = coefficients[0, 1, length // 50] = math.nan

    backend = backend_for()
    for is_down, data in (True, signal), (False, coefficients):
        found = made_on_gpu(backend, source, spans, data, length, dtype, is_down)
        wanted = filtered(backend, source, data, length, dtype, is_down)
        assert torch.equal(found.isnan(), wanted.isnan())
        assert_close(found.nan_to_num(), wanted.nan_to_num())


def test_a_scale_that_is_not_valid_spoils_only_its_own_row(backend_for, device):
    source = direct.RandomFilters((20, 0, 300), False)
    signal = torch.randn(700).to(device)
    backend = backend_for()
    found = made_on_gpu(backend, source, (20, -1, 300), signal, 700, signal.dtype, True)
    assert found[1].isnan().all()
    assert_close(found[::2], filtered(backend, source, signal, 700, signal.dtype, True)[::2])


@pytest.mark.parametrize("method", ["conv", "exact"])
@pytest.mark.parametrize("length", [5000, 9000])
def test_scales_on_the_device_of_every_reach(backend_for, device, length, method):
    """A scale that is not valid gives NaN, but not to the scale that it is paired with."""
    backend_for()
    signal, scales = (
        torch.randn(2, length).to(device),
        [1.0, 700.0, -1.0, 30.0, 2000.0, math.nan, 5.0],
    )
    valid = [i for i, scale in enumerate(scales) if scale > 0]
    with on_route("scales_on_device") as wrap:
        coefs, _ = ptwt_fast.cwt(signal, wrap(scales).to(device), "mexh", method=method)
    wanted, _ = ptwt_fast.cwt(signal, [scales[i] for i in valid], "mexh", method=method)
    assert_close(coefs[valid], wanted)
    assert coefs[[2, 5]].isnan().all()


def test_scales_on_a_device_upload_the_table_only_once(backend_for, device):
    backend_for()
    signal, scales = torch.randn(2, 50).to(device), torch.tensor([1.0, 3.0], dtype=torch.float64)
    constants._entries.clear()
    with (
        on_route("scales_on_device"),
        mock.patch.object(taps, "_tables", wraps=taps._tables) as upload,
    ):
        for _ in range(2):
            coefs, _ = tabulated_cwt(signal, scales.to(device), "cgau1")
            ptwt_fast.icwt(coefs, scales.to(device), "cgau1", precision=12, iterations=2)
    assert upload.call_count == 1
    assert_close(coefs, pywavelets("cwt", signal, [1, 3], "cgau1")[0])
