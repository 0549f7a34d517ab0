import pytest


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.filterwarnings("ignore:Sparse (CSR|invariant)"))
    item.add_marker(pytest.mark.filterwarnings("ignore:as in ptwt, orthogonalization"))
