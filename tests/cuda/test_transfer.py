"""Copies between devices are asynchronous only where the source may change afterwards."""

from unittest import mock

import pytest
import torch

from ptwt_fast._runtime.transfer import to_device


@pytest.mark.parametrize("target", ["cpu", "cuda", "mps", "xpu"])
@pytest.mark.parametrize("is_cpu", [False, True])
def test_only_an_upload_to_cuda_is_asynchronous(is_cpu, target):
    source = mock.Mock(is_cpu=is_cpu)
    source.to.return_value = source
    to_device(source, torch.device(target))
    is_asynchronous = source.to.call_args.kwargs.get("non_blocking", False)
    assert is_asynchronous == (is_cpu and target == "cuda")


@pytest.mark.parametrize("pinned", [False, True])
def test_the_source_may_be_overwritten_at_once(cuda, pinned):
    source = torch.ones(100, pin_memory=pinned)
    torch.cuda._sleep(200_000_000)
    copy = to_device(source, cuda)
    source.zero_()
    assert copy.sum() == 100
