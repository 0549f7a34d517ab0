"""What differs between systems and compilers, beyond the values that the CPU kernels give."""

from types import SimpleNamespace

import pytest

from ptwt_fast import _native
from ptwt_fast._runtime import system
from ptwt_fast._runtime.cuda import CudaBackend

from ..support.families import modules_named
from ..support.planning import defined_kernels, template_of


def test_the_memory_is_known():
    assert 2**30 < system.memory_bytes() < 2**46


def test_the_cache_has_a_place():
    assert system.user_cache_directory().is_absolute()


def test_a_library_is_loaded_and_searched(tmp_path):
    with pytest.raises(RuntimeError, match=r"cannot open the CUDA driver: .*absent"):
        _native.Device(str(tmp_path / "absent"), 0)
    with pytest.raises(RuntimeError, match="the CUDA driver has no function cuInit"):
        _native.Device(_native.__file__, 0)


def test_the_cuda_planners_reach_every_kernel():
    # This stands in for an H100 without the stub driver, which only Linux can build.
    limits = _native.DeviceLimits(132, 227 * 1024, 2**31 - 1, 90)
    launches = []
    device = SimpleNamespace(limits=limits, run=lambda *_: None)
    gpu = SimpleNamespace(device=device, functions_of=launches.extend)
    backend = CudaBackend(lambda _: gpu, lambda _: 0)
    for module in modules_named("reach").values():
        for turn in range(3):
            module.call(backend, turn)

    for launch in launches:
        assert launch.blocks > 0, launch.kernel
        assert 0 < launch.threads <= 1024, launch.kernel
        assert 0 <= launch.shared_bytes <= 227 * 1024, launch.kernel
    assert {(each.header, template_of(each.kernel)) for each in launches} == defined_kernels()
