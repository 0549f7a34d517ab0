"""The error "invalid configuration argument": an empty or too large grid, or the wrong device."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import ptwt_fast
from ptwt_fast._arguments.modes import SYMMETRIC
from ptwt_fast._cascade import reference
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.cuda import CudaBackend

from .. import emulation
from ..support import native_calls
from ..support.conformance import (
    Model,
    assert_conforms,
    basic_subjects_first,
    every_subject,
    with_gradients,
)
from ..support.oracle import assert_close, assert_like_pywavelets

pytestmark = pytest.mark.filterwarnings("ignore:Level value")

PAIR = (emulation.HOPPER, emulation.TINY_GRID)


@basic_subjects_first
@pytest.mark.parametrize("batch", ["empty", "one", "beyond the grid"])
def test_invalid_configuration_argument_not_at_any_batch_size(
    device, request, monkeypatch, subject, batch
):
    if request.config.getoption("emulate"):
        monkeypatch.setitem(NATIVE, "cpu", emulation.emulated_backend(emulation.TINY_GRID))
    elif device == "cpu":
        pytest.skip("needs a GPU or --emulate")
    size = {"empty": 0, "one": 1, "beyond the grid": 65537 if device == "cuda" else 2999}[batch]
    assert_conforms(with_gradients(subject.function), subject.leaves(device, batch=size, length=9))


def on_stub_device(tensor, ordinal):
    """A CPU tensor that tells the back end that it lies on that device."""
    members = {"device": torch.device("cuda", ordinal)}
    members["__torch_function__"] = torch._C._disabled_torch_function_impl
    return tensor.as_subclass(type("OnStubDevice", (torch.Tensor,), members))


def check_every_map(backend, ordinal, after_each=lambda: None):
    cascade, taps = Cascade((1,), (SYMMETRIC,), (4,), ((),), 1), torch.randn(1, 2, 4)
    signal, bands = torch.randn(3, 40), [torch.randn(3, 21), torch.randn(3, 21)]
    there, bands_there = (
        on_stub_device(signal, ordinal),
        [on_stub_device(b, ordinal) for b in bands],
    )
    for name, ours, theirs, rest in [
        ("down", [there], [signal], [cascade, [taps]]),
        ("up", [bands_there], [bands], [signal.shape, cascade, [taps]]),
        ("correlate", [there, bands_there], [signal, bands], [cascade, taps.shape]),
    ]:
        assert_close(
            getattr(native_calls, name)(backend, *ours, *rest),
            getattr(reference, name)(*theirs, *rest),
        )
        after_each()


def stub_context(ordinal=None):
    """The primary context of a device, or by default the thread's current one."""
    driver, context = ctypes.CDLL(emulation.stub_driver()), ctypes.c_void_p()
    if ordinal is None:
        driver.cuCtxGetCurrent(ctypes.byref(context))
    else:
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), ordinal)
    return context.value


def under_device(ordinal, function):
    """Calls ``function`` on a new thread, on which that stub device is current."""

    def run():
        context = ctypes.c_void_p(stub_context(ordinal))
        ctypes.CDLL(emulation.stub_driver()).cuCtxSetCurrent(context)
        function()

    return ThreadPoolExecutor(1).submit(run)


@pytest.mark.parametrize("current", PAIR)
def test_invalid_configuration_argument_not_under_another_current_device(current):
    backend = CudaBackend(emulation.emulated_gpu, lambda ordinal: emulation.stream_of(ordinal, 7))
    state = emulation.stub_state()
    for ordinal in PAIR * 2:

        def check_launch(ordinal=ordinal):
            assert state.last_device == ordinal
            assert state.last_stream == emulation.stream_of(ordinal, 7)
            assert stub_context() == stub_context(current)

        under_device(current, lambda o=ordinal: check_every_map(backend, o, check_launch)).result()


def test_invalid_configuration_argument_not_with_a_thread_for_each_device():
    """What DataParallel does. The stub refuses a kernel or a stream of another device."""
    backend = CudaBackend(emulation.emulated_gpu, emulation.stream_of)
    threads = [under_device(o, lambda o=o: check_every_map(backend, o)) for o in PAIR * 3]
    for thread in threads:
        thread.result()


def test_a_failed_launch_raises_and_restores_the_current_device():
    mine, other = PAIR
    backend = CudaBackend(emulation.emulated_gpu, lambda _: emulation.stream_of(other))

    def fail():
        message = r"cuLaunchKernelEx failed .* invalid resource handle"
        with pytest.raises(RuntimeError, match=message):
            check_every_map(backend, mine)
        assert stub_context() == stub_context(other)

    under_device(other, fail).result()


def approximation(data):
    with ptwt_fast.backend("native"):  # the choice is per thread
        return ptwt_fast.wavedec2(data, "db2", level=2)[0]


@pytest.mark.parametrize("batch", [1, 7])
def test_invalid_configuration_argument_not_under_data_parallel(cuda, batch):
    # One GPU can be named twice, and then gets two replicas and two threads.
    model = torch.nn.DataParallel(Model(approximation), [0, torch.cuda.device_count() - 1])
    data = torch.randn(batch, 3, 30, 41, device=cuda, requires_grad=True)
    ours = with_gradients(lambda x: [model(x)])(data)
    assert torch.cuda.current_device() == 0
    assert_close(ours, with_gradients(lambda x: [approximation(x)])(data))
    assert_close(ours[0][0], assert_like_pywavelets("wavedec2", data, "db2", level=2)[0])


@every_subject
def test_invalid_configuration_argument_not_on_a_second_gpu(cuda, subject):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    assert_conforms(with_gradients(subject.function), subject.leaves("cuda:1"))
    assert torch.cuda.current_device() == 0
