"""The error "no currently active context": a launch from a thread on which CUDA has done nothing.

torch binds a thread to a context only when it has to call the runtime, and an allocation from its
cache does not. Compiling may bind one by accident, so a warm kernel cache is a case of its own.
"""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import ptwt_fast

from .. import emulation
from ..support.oracle import assert_close, inner_product, pywavelets, random_like
from .machines import compilations, connect
from .processes import in_fresh_process


def transform(data):
    with ptwt_fast.backend("native"):
        return ptwt_fast.wavedec(data, "db2", level=2)


def check_bands(bands, data):
    assert_close(bands, pywavelets("wavedec", data, "db2", level=2))


def current_context(driver):
    context = ctypes.c_void_p()
    assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
    return context.value


def from_a_new_thread(data):
    check_bands(ThreadPoolExecutor(1).submit(transform, data).result(), data)


def from_autograds_thread(data):
    seen, leaf = {}, torch.empty_like(data, requires_grad=True)
    leaf.register_hook(lambda x: seen.update(bands=transform(x), thread=threading.get_ident()))
    leaf.view_as(leaf).backward(data)
    check_bands(seen["bands"], data)
    # Autograd has a thread for each GPU, and does the work of the CPU on the caller's.
    assert (seen["thread"] != threading.get_ident()) == data.is_cuda


def from_our_own_backward(data):
    """The transpose is loaded and launched before anything else has run on autograd's thread."""
    bands = transform(data.requires_grad_())
    probes = random_like(bands)
    (gradient,) = torch.autograd.grad(bands, data, probes)
    other = torch.randn(data.shape)
    expected = inner_product(pywavelets("wavedec", other, "db2", level=2), probes)
    assert inner_product(other, gradient) == pytest.approx(expected, abs=1e-4)


def first_launch(machine, launch):
    data = torch.randn(3, 100).to(connect(machine))
    with compilations() as kernels:
        launch(data)
    return len(kernels)


@pytest.mark.parametrize(
    "launch", [from_a_new_thread, from_autograds_thread, from_our_own_backward]
)
def test_no_currently_active_context_with_a_cold_or_a_warm_cache(machine, launch):
    assert in_fresh_process(first_launch, machine, launch) > 0
    assert in_fresh_process(first_launch, machine, launch) == 0


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
def test_no_currently_active_context_is_left_so(machine):
    data, driver = (
        torch.randn(3, 100, device=connect(machine)),
        ctypes.CDLL(emulation.stub_driver()),
    )

    def contexts():
        before = current_context(driver)
        check_bands(transform(data), data)
        return before, current_context(driver)

    assert ThreadPoolExecutor(1).submit(contexts).result() == (None, None)


@pytest.mark.parametrize("machine", ["stub"], indirect=True)
@pytest.mark.parametrize("owner", [emulation.HOPPER, emulation.SMALL])
def test_the_current_context_is_used_if_it_belongs_to_the_device(machine, owner):
    data = torch.randn(3, 100, device=connect(machine, emulation.HOPPER))
    driver, state = ctypes.CDLL(emulation.stub_driver()), emulation.stub_state()
    # The kernel that the first round loads outlives its context.
    for _ in range(2):
        context = ctypes.c_void_p()
        assert driver.cuCtxCreate_v2(ctypes.byref(context), 0, owner) == 0
        try:
            check_bands(transform(data), data)
            assert current_context(driver) == context.value
        finally:
            driver.cuCtxDestroy_v2(context)
        assert state.last_device == emulation.HOPPER
        assert (state.last_context == context.value) == (owner == emulation.HOPPER)


def under_a_second_context():
    data = torch.randn(3, 100).to(connect("gpu"))
    driver, second = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuCtxCreate_v2(ctypes.byref(second), 0, 0) == 0
    # The bands fit into the block that torch holds for the data, so torch calls no driver.
    bands = transform(data)
    after = current_context(driver)
    assert driver.cuCtxSynchronize() == 0
    assert driver.cuCtxDestroy_v2(second) == 0
    check_bands(bands, data)
    check_bands(transform(data), data)
    return second.value, after


def test_a_second_context_is_not_lost_and_its_kernels_outlive_it(cuda):
    before, after = in_fresh_process(under_a_second_context)
    assert after == before


def under_a_green_context(is_loaded_before):
    data = torch.zeros(3, 100, device=connect("gpu"))
    if is_loaded_before:
        transform(data)
    green = torch.cuda.green_contexts.GreenContext.create(num_sms=16, device_id=0)
    green.set_context()
    for value in range(1, 6):
        torch.cuda._sleep(50_000_000)
        bands = transform(data.fill_(value))
        check_bands(bands, data)
    green.pop_context()
    check_bands(transform(data.normal_()), data)


@pytest.mark.parametrize("is_loaded_before", [False, True])
def test_a_green_context_orders_our_work_with_torchs(cuda, is_loaded_before):
    if not torch.cuda.green_contexts.SUPPORTED:
        pytest.skip("this build of torch has no green contexts")
    in_fresh_process(under_a_green_context, is_loaded_before)
