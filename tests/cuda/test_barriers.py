"""Barriers and warp exchanges: their values, and the faults that the emulation has to show."""

import ctypes
import functools

import pytest
import torch

from ptwt_fast._runtime.cuda.compiler import Compiler
from ptwt_fast._runtime.cuda.gpu import torch_nvrtc
from ptwt_fast._runtime.cuda.sources import included_headers

from .. import emulation

pytestmark = pytest.mark.sanitized

THREADS = 96
# The body of a kernel for each case, which returns a thread's result.
BODIES = {
    "helper": "return next(next(3 * i))",
    "any": "const bool one = block_any(i == 70); return one + 2 * block_any(false)",
    "shuffle": "return shuffle(0.5 * i, 37)",
    "xor": "return shuffle_xor(float(i), 5)",
    "up": "return shuffle_up(i, 3)",
    "down": "return shuffle_down(int64{i}, 3)",
    "ballot": "return warp_ballot(i % 33 == 31)",
    "warp any": "return warp_any(i == 40)",
    "one warp": "return warp_index() == 1 ? shuffle_xor(i, 1) : i",
    "warp barrier": "slots[i] = i; warp_barrier(); return slots[i ^ 1]",
    "no warp barrier": "slots[i] = i; return slots[i ^ 1]",
    "no block barrier": "slots[i] = i; warp_barrier(); return slots[(i + 32) % 96]",
    "skipped by a warp": "if (i < 64) block_barrier(); return 0",
    "two calls of a helper": "if (i < 32) return next(0); return next(1)",
    "half a warp": "return place_in_warp() < 16 ? shuffle(i, 0) : 0",
}
SOURCE = """
#include "cuda/device/intrinsics.cuh"
namespace ptwt {
PTWT_INLINE double next(double value) {
  double* slots = reinterpret_cast<double*>(shared_memory());
  slots[thread_index()] = value;
  block_barrier();
  value = slots[(thread_index() + 1) % thread_count()];
  block_barrier();
  return value;
}
PTWT_INLINE double result(int which, int i) {
  double* slots = reinterpret_cast<double*>(shared_memory());
  CASES
  return 0;
}
PTWT_KERNEL(96, 1) probe(PTWT_PARAMETER(int) which, PTWT_PARAMETER(uint64) results) {
  reinterpret_cast<double*>(results)[block_index() * 96 + thread_index()] =
      result(which, thread_index());
}
}
""".replace("CASES", "".join(f"if (which == {i}) {{{x};}}" for i, x in enumerate(BODIES.values())))

EXPECTED = {
    "helper": lambda i: 3 * ((i + 2) % THREADS),
    "any": lambda i: 1,
    "shuffle": lambda i: 0.5 * (i // 32 * 32 + 5),
    "xor": lambda i: i ^ 5,
    "up": lambda i: i - 3 * (i % 32 >= 3),
    "down": lambda i: i + 3 * (i % 32 < 29),
    "ballot": lambda i: [2**31, 0, 1][i // 32],
    "warp any": lambda i: i // 32 == 1,
    "one warp": lambda i: i ^ (i // 32 == 1),
    "warp barrier": lambda i: i ^ 1,
}


@functools.cache
def load(is_emulated):
    """The driver, and the kernel's handle in it."""
    if is_emulated:
        source = f"#define EMULATED_ARCHITECTURE 90\n{SOURCE}EMULATE(ptwt::probe);"
        path, image, symbol = emulation.stub_driver(), emulation.build_library(source).encode(), ""
    else:
        major, minor = torch.cuda.get_device_capability()
        path, (image, symbol) = "libcuda.so.1", compile_for(10 * major + minor)
    driver, library, kernel = ctypes.CDLL(path), ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuLibraryLoadData(ctypes.byref(library), image, None, None, 0, None, None, 0) == 0
    assert driver.cuLibraryGetKernel(ctypes.byref(kernel), library, symbol.encode()) == 0
    return driver, kernel


def compile_for(architecture):
    nvrtc = torch_nvrtc()
    options = Compiler(nvrtc, architecture).options()
    return nvrtc.compile(SOURCE, "ptwt::probe", included_headers(SOURCE), options)[0]


def launch(case, device="cpu"):
    """The results of two blocks, whose threads the emulation runs in opposite orders, or None."""
    results = torch.zeros(2, THREADS, dtype=torch.float64, device=device)
    driver, kernel = load(device == "cpu")
    values = ctypes.c_int(list(BODIES).index(case)), ctypes.c_void_p(results.data_ptr())
    parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
    context = ctypes.c_void_p()
    if device == "cpu":
        driver.cuCtxCreate_v2(ctypes.byref(context), 0, emulation.HOPPER)
    sizes = (2, 1, 1, THREADS, 1, 1, 8 * THREADS)
    status = driver.cuLaunchKernel(kernel, *sizes, None, parameters, None)
    if device == "cpu":
        driver.cuCtxDestroy_v2(context)
    return None if status else results.cpu()


def assert_right(case, device="cpu"):
    assert launch(case, device).tolist() == [[EXPECTED[case](i) for i in range(THREADS)]] * 2


@pytest.mark.parametrize("case", EXPECTED)
def test_the_emulation_gives_the_right_values(case):
    assert_right(case)


@pytest.mark.parametrize("case", EXPECTED)
def test_the_gpu_gives_the_same(cuda, case):
    assert_right(case, cuda)


@pytest.mark.parametrize("architecture", [75, 90])
def test_nvrtc_compiles_them(architecture):
    assert compile_for(architecture).image.startswith(b"\x7fELF")


@pytest.mark.parametrize("case", ["no warp barrier", "no block barrier"])
def test_a_missing_barrier_shows_in_both_orders(case):
    forwards, backwards = launch(case).isnan()
    assert forwards.any()
    assert backwards.any()
    assert not torch.equal(backwards, forwards)


@pytest.mark.parametrize("case", ["skipped by a warp", "two calls of a helper", "half a warp"])
def test_threads_that_wait_at_different_places_fail_the_launch(case):
    assert launch(case) is None
    assert_right("helper")
