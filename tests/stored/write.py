"""Writes what this version stores: ``python -m tests.stored.write``.

Run it once for a release. Never rewrite the folder of an earlier one.
"""

import inspect
import io
import zipfile
from pathlib import Path

import pywt
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import ptwt_fast
from ptwt_fast.compat import ptwt, pytorch_wavelets

from .uses import DATA, TAPS, results_of

SCALES = [2.0, 4.5, 8.0]


def objects():
    """Every class of ptwt_fast.compat that has a state, some of them after a first call.

    Most inverses undo another transform than they are paired with, so that changes do not cancel.
    """
    # The signs that "qr" gives with more than two taps depend on the machine.
    fixed = {"orthogonalization": "gramschmidt"}
    custom = pywt.Wavelet("custom", pywt.Wavelet("db2").filter_bank)
    bank = ptwt.WaveletTensorTuple.from_wavelet(custom, torch.float64)
    learnable, continuous = ptwt.wavelets_learnable, ptwt.continuous_transform
    made = {
        "matrices": (ptwt.MatrixWavedec(custom, 2, **fixed), ptwt.MatrixWaverec("haar")),
        "matrices without a level": (
            ptwt.MatrixWavedec("db4", axis=1, **fixed),
            ptwt.MatrixWaverec("db4", axis=1, **fixed),
        ),
        "matrices 2-D": (ptwt.MatrixWavedec2("haar", 2), ptwt.MatrixWaverec2("db2", **fixed)),
        "matrices 2-D, not separable": (
            ptwt.MatrixWavedec2("db2", 1, separable=False, **fixed),
            ptwt.MatrixWaverec2("haar", separable=False),
        ),
        "matrices 3-D": (ptwt.MatrixWavedec3("haar", 1), ptwt.MatrixWaverec3("haar")),
        "modules": (pytorch_wavelets.DWT(2, "db2", "symmetric"), pytorch_wavelets.IDWT("rbio3.1")),
        "modules 1-D": (pytorch_wavelets.DWT1D(2, "db2"), pytorch_wavelets.IDWT1D("sym2")),
        "tree": ptwt.WaveletPacket(DATA[0, 0], "db2", "boundary", 2, **fixed),
        "tree 2-D": ptwt.WaveletPacket2D(DATA[0], "haar", maxlevel=2),
        "tree 2-D, separable": ptwt.WaveletPacket2D(DATA[0], "haar", maxlevel=2, separable=True),
        "tensor tuple": bank,
        "product filter": learnable.ProductFilter(*[taps + 0.1 for taps in bank]),
        "soft orthogonal": learnable.SoftOrthogonalWavelet(*[taps - 0.1 for taps in bank]),
        "shannon": continuous._ShannonWavelet("shan1.5-0.5"),
        "morlet": continuous._ComplexMorletWavelet("cmor2.0-1.0"),
    }
    made["matrices 2-D"][0](DATA)
    for name in ("tree", "tree 2-D", "tree 2-D, separable"):
        made[name]["da"]
    return made


def transforms(data, taps):
    """Names every operator but the two that correlate."""
    bank = ptwt_fast.FilterBank(*taps.unbind())
    row = data[0, 0]
    bands = ptwt_fast.wavedec2(data[0], ["haar", "db2"], ["zero", "smooth"], 1)
    stationary = ptwt_fast.swt(row, "db2", 2, trim_approx=True, norm=True)
    packets = ptwt_fast.wpdec(row, "db2", "periodization", 2, order="freq")
    scalogram = ptwt_fast.cwt(row, SCALES, "cmor1.5-1.0")[0]
    exact = ptwt_fast.cwt(row, SCALES, "cmor1.5-1.0", method="exact")[0]
    return {
        "wavedec2": torch.stack([bands[0], *bands[1]]),
        "waverec2": ptwt_fast.waverec2(bands, ["haar", "rbio3.1"], "zero"),
        "dwt with tap tensors": torch.stack(ptwt_fast.dwt(row, bank, "reflect")),
        "swt": torch.stack(stationary),
        "iswt": ptwt_fast.iswt(stationary, "haar"),
        "wpdec": packets,
        "wprec": ptwt_fast.wprec(packets, "haar", "periodization", shape=(12,)),
        "cwt": scalogram,
        "cwt of a real wavelet": ptwt_fast.cwt(row, SCALES, "morl", precision=10)[0],
        "cwt of a wide wavelet": ptwt_fast.cwt(row, SCALES, "cmor800-1", method="fft")[0],
        "cwt, exact": exact,
        # A low precision keeps the table in the program small.
        "icwt": ptwt_fast.icwt(scalogram, SCALES, "cmor1.5-1.0", precision=8),
        "icwt, exact": ptwt_fast.icwt(exact, SCALES, "cmor1.5-1.0", method="exact", precision=8),
    }


def gradients(data, taps):
    """Names the operators that only a backward pass calls."""
    row, taps = data[0, 0].detach().requires_grad_(), taps.detach().requires_grad_()
    bank = ptwt_fast.FilterBank(*taps.unbind())
    calls = {
        "dwt": (ptwt_fast.dwt(row, bank)[1], taps),
        "swt": (ptwt_fast.swt(row, bank, 1)[0][1], taps),
        "cwt": (ptwt_fast.cwt(row, SCALES, "mexh")[0], row),
        "cwt, exact": (ptwt_fast.cwt(row, SCALES, "mexh", method="exact")[0], row),
    }
    return {
        f"gradient of {name}": torch.autograd.grad(result, by, result.detach())[0]
        for name, (result, by) in calls.items()
    }


class Program(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gradients = make_fx(gradients)(DATA, TAPS)

    def forward(self, data, taps):
        return {**transforms(data, taps), **self.gradients(data, taps)}


def write_compressed(save, program, path):
    """Without the tables of source lines, which hold the paths of the machine."""
    plain = io.BytesIO()
    save(program, plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as file:
        for name in source.namelist():
            if not name.endswith(".debug_pkl"):
                file.writestr(name, source.read(name))


def write(folder):
    folder.mkdir()
    exported = torch.export.export(Program(), (DATA, TAPS))
    for node in exported.graph.nodes:
        for key in ("stack_trace", "from_node", "nn_module_stack", "torch_fn"):
            node.meta.pop(key, None)
    write_compressed(torch.export.save, exported, folder / "exported.pt2")
    traced = torch.jit.trace(Program(), (DATA, TAPS), strict=False)
    write_compressed(torch.jit.save, traced, folder / "traced.pt")

    public = [(name, getattr(ptwt_fast, name)) for name in ptwt_fast.__all__]
    functions = {name: each for name, each in public if inspect.isfunction(each)}
    ours = {name: each for name, each in functions.items() if "ptwt_fast" in each.__module__}
    write_compressed(torch.save, ours, folder / "functions.pt")

    # Using a tree fills it, so the results come from objects of their own.
    contents = {
        "torch": str(torch.__version__),
        "objects": objects(),
        "results of the objects": results_of(objects()),
        "results of the programs": Program()(DATA, TAPS),
    }
    write_compressed(torch.save, contents, folder / "objects.pt")


if __name__ == "__main__":
    write(Path(__file__).with_name(ptwt_fast.__version__))
