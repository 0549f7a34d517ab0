"""CUDA streams and graphs."""

import pytest
import torch

from ..support.conformance import every_subject, expected, with_gradients
from ..support.oracle import assert_close

pytestmark = every_subject


@pytest.fixture(autouse=True)
def _only_cuda(device):
    if device != "cuda":
        pytest.skip("needs a GPU")


def test_graph_capture_and_replay(device, subject):
    step, inputs = with_gradients(subject.function), subject.leaves(device)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(*inputs)
    with torch.cuda.graph(graph, stream=stream):
        outputs = step(*inputs)

    for _ in range(2):
        for tensor in inputs:
            tensor.detach().normal_()
        graph.replay()
        assert_close(outputs, expected(step, inputs))


def test_work_is_ordered_on_a_side_stream(device, subject):
    step, values = with_gradients(subject.function), subject.leaves(device)
    step(*values)
    inputs = [torch.zeros_like(tensor) for tensor in values]
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        # A launch on any other stream would overtake the copies, and read zeros.
        torch.cuda._sleep(200_000_000)
        for tensor, value in zip(inputs, values, strict=True):
            tensor.copy_(value.detach()).requires_grad_()
        outputs = step(*inputs)
    torch.cuda.synchronize()
    assert_close(outputs, expected(step, values))


def test_no_host_synchronisation(device, subject):
    step, inputs = with_gradients(subject.function), subject.leaves(device)
    torch.cuda.set_sync_debug_mode("error")
    try:
        outputs = step(*inputs)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_close(outputs, expected(step, inputs))
