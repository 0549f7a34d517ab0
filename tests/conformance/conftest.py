import pytest


def pytest_itemcollected(item):
    # The subjects are small, so that all their coefficients meet the boundary.
    item.add_marker(pytest.mark.filterwarnings("ignore:Level value"))
