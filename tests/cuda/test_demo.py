"""python -m ptwt_fast"""

import re
import subprocess
import sys

import torch

from ptwt_fast import __main__ as demo
from ptwt_fast import _runtime
from ptwt_fast._runtime.cuda import CudaBackend
from ptwt_fast._runtime.cuda.gpu import open_gpu

from .. import emulation
from . import nvrtc_path


def test_the_demo_reports_and_agrees_with_pywavelets(monkeypatch, tmp_path):
    monkeypatch.setenv("PTWT_FAST_CACHE_DIR", str(tmp_path))
    if not torch.version.cuda:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(nvrtc_path(13).parent), prepend=":")
    output = subprocess.check_output([sys.executable, "-m", "ptwt_fast"], text=True)

    assert re.search(rf"^torch +{re.escape(torch.__version__)}", output, re.M)
    assert re.search(r"^NVRTC +1\d\.\d+$", output, re.M)
    assert f"kernel cache  {tmp_path}\n" in output
    if torch.cuda.is_available():
        assert torch.cuda.get_device_name(0) in output
        assert "native, on cuda" in output
    else:
        assert "the CUDA kernels are unavailable: " in output
        assert "native, on cpu" in output
    errors = [float(each) for each in re.findall(r"\d us +relative error (\S+)", output)]
    assert len(errors) == 6
    assert all(0 < error < 1e-5 for error in errors)


def test_the_demo_fails_on_wrong_numbers(monkeypatch, capsys):
    transform = demo.wavedecn
    monkeypatch.setattr(demo, "wavedecn", lambda x, *a, **k: transform(1.001 * x, *a, **k))
    assert demo.main() == 1
    assert "Please report" in capsys.readouterr().err


def test_the_report_says_for_each_gpu_why_it_has_no_kernels(monkeypatch):
    ordinals = [emulation.HOPPER, emulation.ANCIENT]
    backend = CudaBackend(lambda index: open_gpu(ordinals[index], emulation.stub_driver()))
    monkeypatch.setitem(_runtime.NATIVE, "cuda", backend)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Stub")
    monkeypatch.setattr(torch.cuda, "get_device_capability", [(9, 0), (5, 2)].__getitem__)

    new, new_kernels, old, old_kernels = [value for _, value in demo._environment()][-4:]
    assert (new, old) == ("Stub, sm_90", "Stub, sm_52")
    assert new_kernels == "compiled for sm_90, on a driver for CUDA 13.0"
    assert re.match(r"unavailable\. The GPU is an sm_52.* newer GPU", old_kernels)
