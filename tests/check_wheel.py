"""The sdist and the wheel in dist/, as users get them. `make test-wheel` runs this."""

import os
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def files_under(directory, pattern):
    return {path.relative_to(ROOT / directory).as_posix() for path in ROOT.glob(pattern)}


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """Runs Python in a new environment outside the checkout, which has the wheel."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=True)
    executable = home / "bin" / "python"
    # pip would be content with a copy that it finds through PYTHONPATH.
    install = ["install", "-q", "--no-deps", "--ignore-installed", wheel]
    subprocess.run([sys.executable, "-m", "pip", "--python", executable, *install], check=True)
    # The dependencies are borrowed from wherever this Python finds them. The .pth files beside
    # them, which lead to the checkout, are not followed.
    borrowed = [path for path in map(Path, sys.path) if any(path.glob("*.dist-info"))]
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(map(str, borrowed)))

    def run(*arguments):
        environment = {**os.environ, "PTWT_FAST_CACHE_DIR": str(home / "cache")}
        command = [executable, "-I", *arguments]
        return subprocess.check_output(command, cwd=home, env=environment, text=True)

    return run


def test_the_wheel_has_the_modules_the_types_and_the_kernel_sources_and_no_more(wheel):
    names = [name for name in zipfile.ZipFile(wheel).namelist() if not name.endswith("/")]
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
    (extension,) = [name for name in names if ".so" in name]
    sources = files_under("csrc", "csrc/**/*.h") | files_under("csrc", "csrc/**/*.cuh")
    assert {name for name in names if ".dist-info/" not in name} == {
        *files_under(".", "ptwt_fast/**/*.py"),
        *[f"ptwt_fast/_include/{name}" for name in sources],
        "ptwt_fast/py.typed",
        "ptwt_fast/_native.pyi",
        extension,
    }


def test_the_sdist_has_nothing_that_was_built():
    (path,) = ROOT.glob("dist/*.tar.gz")
    with tarfile.open(path) as sdist:
        names = [name.partition("/")[2] for name in sdist.getnames()]
    assert "csrc/CMakeLists.txt" in names
    built = ("build/", "dist/", ".venv/", "ptwt_fast/_include/")
    assert not [name for name in names if name.startswith(built) or name.endswith((".so", ".pyc"))]


def test_the_version_is_the_wheels(python, wheel):
    version = python("-c", "import ptwt_fast; print(ptwt_fast.__version__)").strip()
    assert wheel.name.split("-")[1] == version


def test_the_demo_runs(python):
    assert "native, on c" in python("-m", "ptwt_fast")


def test_the_import_is_cheap_and_finds_the_installed_files(python):
    # The measure is torch's own import in the same process, which follows the machine's speed and
    # load. It leaves a full garbage collection due, which whatever allocates next would pay for.
    script = """
import gc, sys, time
start = time.process_time()
import pywt, torch
theirs = time.process_time() - start
gc.collect()
before = set(sys.modules)
start = time.process_time()
import ptwt_fast
print((time.process_time() - start) / theirs)
from ptwt_fast._runtime.cuda.sources import SOURCE_DIRECTORY
assert ptwt_fast.__file__.startswith(sys.prefix) and SOURCE_DIRECTORY.is_relative_to(sys.prefix)
added = {name.partition(".")[0] for name in set(sys.modules) - before}
assert added - sys.stdlib_module_names <= {"ptwt_fast", "numpy", "pywt", "torch"}, added
assert "torch._dynamo" not in sys.modules
"""
    assert min(float(python("-c", script)) for _ in range(5)) < 1 / 9
