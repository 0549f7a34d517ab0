import contextlib

import pytest

import ptwt_fast


@pytest.fixture(params=["kernels", "composed"])
def route(request, device):
    """The reference takes the statistics in torch's operators, as higher derivatives do."""
    with (
        ptwt_fast.backend("reference") if request.param == "composed" else contextlib.nullcontext()
    ):
        yield
