"""Fails unless the sanitizers are on: a run that passes without them would prove much less."""

import ctypes
import multiprocessing
import os
import sys
import tempfile

import torch

import ptwt_fast

from . import build_library, install


def overrun():
    """A real kernel, on an input that lacks its last sample."""
    install()
    data = torch.ones(3, 1001)
    data.untyped_storage().resize_(data.nbytes - data.itemsize)
    ptwt_fast.dwt(data, "db2")


def overflow():
    library = build_library('extern "C" int successor(int n) { return n + 1; }')
    ctypes.CDLL(library).successor(2**31 - 1)


def overrun_of_a_local():
    """A thread reads beyond an array on its own stack, after it has waited at a barrier."""
    library = build_library("""
        #define EMULATED_ARCHITECTURE 90
        #include "cuda/device/intrinsics.cuh"
        #include "emulated_block.h"
        void probe() {
          int values[2] = {};
          const int* volatile first = values;
          ptwt::block_barrier();
          values[0] = first[ptwt::thread_index()];
        }
        EMULATE(probe);
        extern "C" void launch() { emulation::Block(kernel, nullptr, 0, 1, 3, 0, false).run(); }
    """)
    ctypes.CDLL(library).launch()


def expect_report(fault, text):
    with tempfile.TemporaryFile("w+") as report:

        def run():
            os.dup2(report.fileno(), sys.stderr.fileno())
            fault()

        process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        process.join()
        report.seek(0)
        output = report.read()
    if process.exitcode == 0 or text not in output:
        sys.exit(f"The sanitizers did not stop a planted {fault.__name__}.\n{output}")


if __name__ == "__main__":
    expect_report(overrun, "AddressSanitizer: heap-buffer-overflow")
    expect_report(overrun_of_a_local, "AddressSanitizer: stack-buffer-overflow")
    expect_report(overflow, "runtime error: signed integer overflow")
    print("AddressSanitizer and UBSan each stopped a planted fault.")
