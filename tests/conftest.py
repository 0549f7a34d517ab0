"""The ``device`` fixture, and the options that choose the tests and emulate the CUDA kernels."""

import gc
import importlib
import logging
import sys

import filelock
import hypothesis
import pytest
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE
from ptwt_fast._runtime.cuda import CudaBackend

from . import emulation
from .support import problems
from .support.families import TESTS
from .support.kernel_checks import cpu_backends

# These tests need the stub driver, forks and /proc.
collect_ignore = [] if sys.platform == "linux" else ["cuda"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=24 if torch.cuda.is_available() else 12,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--emulate",
        action="store_true",
        help="run the tests that take a device on the CUDA kernels, emulated on the CPU",
    )
    parser.addoption("--thorough", action="store_true", help="add the tests marked thorough")
    parser.addoption(
        "--family",
        help="keep only the tests in that folder, and the shared tests of its subjects and kernels",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: compiles too much for --emulate and test-family")
    config.addinivalue_line("markers", "dispatch: tests what lies above the kernels; not emulated")
    config.addinivalue_line("markers", "sanitized: also runs under --emulate, for its sanitizers")
    config.addinivalue_line("markers", "thorough: a costly repetition; runs only with --thorough")
    config.addinivalue_line(
        "markers",
        "more_variants: builds further variants of kernels that other tests emulate, so under"
        " --emulate it waits for --thorough",
    )
    # The tensors are small, and several test processes may share the cores.
    torch.set_num_threads(1)
    # torch's compiler makes so many objects that frequent collections slow it down.
    gc.set_threshold(50_000)
    # pytest would attach itself to this logger, unless it propagates. torch's tracers take any
    # handler as a request to write out every graph, which makes them slower by a third.
    trace_log = logging.getLogger("torch.__trace")
    trace_log.handlers.clear()
    trace_log.propagate = True
    if config.getoption("emulate"):
        emulation.install()


def pytest_generate_tests(metafunc):
    emulate = metafunc.config.getoption("emulate")
    if "device" in metafunc.fixturenames:
        devices = ["cpu", "cuda"] if torch.cuda.is_available() and not emulate else ["cpu"]
        metafunc.parametrize("device", devices, indirect=True)
    if "variant" in metafunc.fixturenames:
        thorough = metafunc.config.getoption("thorough")
        if emulate:
            variants = problems.FEW_VARIANTS if thorough else problems.FEWEST_VARIANTS
        else:
            takes_all = thorough or torch.cuda.is_available()
            variants = problems.VARIANTS if takes_all else problems.FEW_VARIANTS
        metafunc.parametrize("variant", variants, ids=str)


def pytest_collection_modifyitems(config, items):
    for item in items:
        subject = getattr(item, "callspec", None) and item.callspec.params.get("subject")
        if subject and subject.more_variants:
            item.add_marker(pytest.mark.more_variants)
        if subject and subject.thorough:
            item.add_marker(pytest.mark.thorough)
        for start, reason in subject.exempt.items() if subject else ():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))
    config.hook.pytest_deselected(items=[item for item in items if not _is_chosen(item, config)])
    items[:] = [item for item in items if _is_chosen(item, config)]


def pytest_collection_finish():
    # The modules and the tests live to the end, so the garbage collector need not visit them.
    gc.freeze()


def _family_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "subject" in parameters:
        return parameters["subject"].family
    return parameters.get("family", item.path.relative_to(TESTS).parts[0])


def _is_chosen(item, config):
    if config.getoption("family") and _family_of(item) != config.getoption("family"):
        return False
    marks = {mark.name for mark in item.iter_markers()}
    repetitions = {"thorough", "more_variants"} if config.getoption("emulate") else {"thorough"}
    if marks & repetitions and not config.getoption("thorough"):
        return False
    if not config.getoption("emulate") or "sanitized" in marks:
        return True
    return "device" in item.fixturenames and not marks & {"slow", "dispatch"}


@pytest.fixture
def device(request):
    """A device type. Where it has kernels, the test may not fall back to the reference."""
    has_kernels = request.param == "cuda" or request.config.getoption("emulate")
    with ptwt_fast.backend("native" if has_kernels else "auto"):
        yield request.param


@pytest.fixture
def cuda():
    """The GPU, for a test that needs a real one. The test may not fall back to the reference."""
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    with ptwt_fast.backend("native"):
        yield torch.device("cuda", 0)
    # A kernel's fault is reported late. This lays it at the door of the test that caused it.
    torch.cuda.synchronize()


@pytest.fixture
def spacious_cuda(cuda, tmp_path_factory):
    """The GPU, with 20 GB that no other test process is about to ask for."""
    if torch.cuda.get_device_properties(cuda).total_memory < 30e9:
        pytest.skip("needs a GPU with 30 GB")
    with filelock.FileLock(tmp_path_factory.getbasetemp().parent / "gpu-memory.lock"):
        yield cuda
        torch.cuda.empty_cache()


@pytest.fixture
def backends_for(device, request):
    """Takes the device of the stub driver that an emulated back end is to have."""

    def backends(gpu=emulation.HOPPER):
        if device == "cuda":
            return [NATIVE["cuda"]]
        if not request.config.getoption("emulate"):
            return cpu_backends()
        # tests/cpu/test_generated.py takes the other instruction sets through the sanitizers.
        count = None if request.config.getoption("thorough") else 1
        return [emulation.emulated_backend(gpu), *cpu_backends()[:count]]

    return backends


@pytest.fixture
def backend_for(backends_for):
    """As ``backends_for``, for kernels that only CUDA has: returns that one back end."""

    def backend(gpu=emulation.HOPPER):
        found = backends_for(gpu)[0]
        if not isinstance(found, CudaBackend):
            pytest.skip("needs a GPU or --emulate")
        return found

    return backend


@pytest.fixture
def fresh_compiler():
    """torch's caches on disk would keep the backward graphs of an earlier state of our code."""
    torch.compiler.reset()
    with (
        importlib.import_module("torch._functorch.config").patch(enable_autograd_cache=False),
        importlib.import_module("torch._inductor.config").patch(fx_graph_cache=False),
    ):
        yield


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
