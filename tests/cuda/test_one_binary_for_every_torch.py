"""A binary tied to one pair of torch and CUDA: ours knows neither until it is given a GPU."""

import subprocess
import sys

import torch

from ptwt_fast import _native

PREAMBLE = """
import os, re, sys

def libraries(pattern):
    names = {os.path.basename(line.split()[-1]) for line in open("/proc/self/maps")}
    return {name for name in names if re.match(pattern, name)}
"""


def output_of(script, *arguments):
    command = [sys.executable, "-c", PREAMBLE + script, *arguments]
    return subprocess.check_output(command, text=True).splitlines()


def test_the_binary_is_tied_to_no_torch_and_no_cuda():
    # Under RTLD_NOW, a symbol that is left for torch to supply fails the import.
    script = """
import importlib.util
sys.setdlopenflags(os.RTLD_NOW)
specification = importlib.util.spec_from_file_location("_native", sys.argv[1])
module = importlib.util.module_from_spec(specification)
specification.loader.exec_module(module)
print(module.MAX_TAPS_BY_VALUE)
print(len(libraries("_native")), sorted(libraries("lib(torch|c10|cu|nv)")), "torch" in sys.modules)
"""
    assert output_of(script, _native.__file__) == [str(_native.MAX_TAPS_BY_VALUE), "1 [] False"]


def test_import_leaves_cuda_alone(cache):
    script = """
import ctypes, torch
before = libraries("lib(cu|nv)")
import ptwt_fast
ptwt_fast.wavedec(torch.ones(16), "db2")
print(sorted(libraries("lib(cu|nv)") - before), torch.cuda.is_initialized())
if sys.argv[1] == "True":
    print(ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())))
"""
    has_gpu, not_initialized = torch.cuda.is_available(), "3"
    assert output_of(script, str(has_gpu)) == ["[] False", *[not_initialized] * has_gpu]
    assert not cache.exists()
