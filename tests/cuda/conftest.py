from unittest import mock

import pytest

from ptwt_fast._runtime import NATIVE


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
