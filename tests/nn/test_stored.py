"""What earlier versions have saved must go on loading, and giving the same results.

`python -m tests.nn.test_stored` writes this version's file. Never rewrite that of a release.
"""

import importlib.metadata
import io
from pathlib import Path

import pytest
import pywt
import torch
from torch.utils._pytree import tree_map

import ptwt_fast
from ptwt_fast import nn

from ..support.oracle import assert_close

STORED = Path(__file__).with_name("stored")
DATA = torch.arange(2 * 8 * 12, dtype=torch.float64).sin().reshape(2, 8, 12)


def examples():
    """Every class, with every argument. Each inverse undoes another transform than it is given."""
    custom = pywt.Wavelet("custom", pywt.Wavelet("db2").filter_bank)
    learnable = nn.LearnableWavelet("db2", channels=2, filter_length=6)
    packets = {"order": "freq", "band_axis": 0}
    return {
        "operator": ptwt_fast.WaveletOperator((8, 12), ["haar", custom], ["zero", "smooth"], 1),
        "decimated": torch.nn.Sequential(
            nn.DWT(["haar", learnable], ["zero", "reflect"], 1, (-2, -1)),
            nn.IDWT(["haar", "db3"], "zero", (-2, -1)),
        ),
        "packets": torch.nn.Sequential(
            nn.WPT(custom, "periodization", 2, **packets),
            nn.IWPT("haar", "periodization", **packets),
        ),
        "stationary": torch.nn.Sequential(
            nn.SWT("db2", 2, 1, trim_approx=True, norm=True), nn.ISWT("haar", 1, norm=True)
        ),
        "resampling": torch.nn.Sequential(
            nn.WaveletDown(custom, 1, 2, "zero", bands=("d", "-a"), layout="band", gain=0.5),
            nn.WaveletUp("haar", 1, 1, "zero", bands=("-d", "a"), layout="band", gain=3, shape=9),
            nn.WaveletPyramid("db2", 1, 2, "smooth", bands=("d", "-a"), layout="band", gain=2),
            nn.WaveletCollapse(
                "db2", 1, 2, "zero", bands=("a", "-d"), layout="band", gain=3, shape=9
            ),
        ),
        "dual tree": torch.nn.Sequential(
            nn.DTCWT(2, (-2, -1), first="legall", qshift=(0.5**0.5, 0.5**0.5)),
            nn.IDTCWT((-2, -1), first="antonini", qshift="quarter14"),
        ),
        "loss": nn.WaveletLoss(nn.LearnableWavelet("db2"), weights=[1, 2], p=2, reduction="none"),
    }


def results_of(objects):
    with torch.no_grad():
        return {
            name: each(DATA, DATA.cos()) if name == "loss" else each(DATA)
            for name, each in objects.items()
        }


def snapshot():
    objects = examples()
    modules = torch.nn.ModuleDict({name: objects[name] for name in objects if name != "operator"})
    for parameter in modules.parameters():
        parameter.data += torch.rand_like(parameter)
    return {"objects": objects, "state": modules.state_dict(), "results": results_of(objects)}


@pytest.mark.parametrize("version", sorted(path.stem for path in STORED.glob("*.pt")))
def test_pickles_and_state_dicts_of(version):
    stored = torch.load(STORED / f"{version}.pt", weights_only=False)
    assert_close(results_of(stored["objects"]), stored["results"])
    objects = {name: each for name, each in examples().items() if name in stored["objects"]}
    assert tree_map(repr, stored["objects"]) == tree_map(repr, objects)

    modules = torch.nn.ModuleDict({name: objects[name] for name in objects if name != "operator"})
    modules.load_state_dict(stored["state"], strict=True)
    assert_close(results_of(objects), stored["results"])


def test_pickles_name_every_class_and_only_by_its_public_path():
    file = io.BytesIO()
    torch.save(snapshot(), file)
    file.seek(0)
    names = torch.serialization.get_unsafe_globals_in_checkpoint(file)
    assert {name for name in names if name.startswith("ptwt_fast")} == {
        f"ptwt_fast.nn.{name}" for name in nn.__all__
    }
    # The operator is not among those, since torch.load takes it with weights_only.
    assert b"ptwt_fast\nWaveletOperator" in file.getvalue()
    assert any(STORED.glob("*.pt"))


if __name__ == "__main__":
    with (STORED / f"{importlib.metadata.version('ptwt_fast')}.pt").open("xb") as output:
        torch.save(snapshot(), output)
