import pytest
import torch

import ptwt_fast


@pytest.fixture
def cuda():
    """The GPU, for a test that needs a real one. The test may not fall back to the reference."""
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    with ptwt_fast.backend("native"):
        yield torch.device("cuda", 0)
    # A kernel's fault is reported late. This lays it at the door of the test that caused it.
    torch.cuda.synchronize()
