"""The cache of filters and tables."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
import torch

from ptwt_fast._runtime import constants

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Argument:
    """A part of a key whose hash lets another thread run, as any hash written in Python may."""

    number: int

    def __hash__(self):
        time.sleep(0)
        return self.number


def table(argument):
    return torch.tensor(argument.number)


def fetch(number):
    return constants.cached(CPU, table, Argument(number))


@pytest.fixture(autouse=True)
def _room_for_four(monkeypatch):
    monkeypatch.setattr(constants, "KEPT_ENTRIES", 4)


def test_threads_may_fetch_and_evict_at_the_same_time():
    numbers = [i * i % 23 for i in range(600)]
    with ThreadPoolExecutor(4) as pool:
        assert [int(each) for each in pool.map(fetch, numbers)] == numbers


def test_the_constant_that_was_used_longest_ago_goes_first():
    first, second, *_ = [fetch(number) for number in range(100, 104)]
    assert fetch(100) is first
    fetch(104)
    assert fetch(100) is first
    assert fetch(101) is not second
