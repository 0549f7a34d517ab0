import pytest
import torch


@pytest.fixture
def doubles():
    """The peers round their filters to the default dtype."""
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)
