"""Runs a function in a process that has imported ptwt_fast, but has not used it or CUDA."""

import multiprocessing
import os
import traceback

import torch

# Forking from a server that has done the imports saves seconds on each process.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["pytest", "ptwt_fast"])

_PATIENCE_SECONDS = 180


def _run(pipe, environment, function, arguments):
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(1)
    torch.default_generator.manual_seed(0)
    try:
        pipe.send((function(*arguments), None))
    except BaseException:
        pipe.send((None, traceback.format_exc()))


class FreshProcess:
    def __init__(self, function, *arguments):
        self._pipe, far_end = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(
            target=_run, args=(far_end, dict(os.environ), function, arguments)
        )
        self._process.start()
        far_end.close()

    def exit_status(self):
        self._process.join(_PATIENCE_SECONDS)
        return self._process.exitcode

    def result(self):
        try:
            assert self._pipe.poll(_PATIENCE_SECONDS), "the process hangs"
            result, error = self._pipe.recv()
            assert error is None, error
            assert self.exit_status() == 0
            return result
        finally:
            self._process.kill()


def in_fresh_process(function, *arguments):
    return FreshProcess(function, *arguments).result()
