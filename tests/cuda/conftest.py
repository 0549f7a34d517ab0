from unittest import mock

import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE


@pytest.fixture
def cuda():
    """The GPU, for a test that needs a real one. The test may not fall back to the reference."""
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    with ptwt_fast.backend("native"):
        yield torch.device("cuda", 0)
    # A kernel's fault is reported late. This lays it at the door of the test that caused it.
    torch.cuda.synchronize()


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """The directory of the kernel cache, which does not exist yet."""
    monkeypatch.setenv("PTWT_FAST_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(params=["stub", "gpu"])
def machine(request, cache):
    """An argument for ``machines.connect``. What that installs ends with the test."""
    if request.param == "gpu":
        request.getfixturevalue("cuda")
    with mock.patch.dict(NATIVE):
        yield request.param
