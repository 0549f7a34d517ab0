"""What depends on the operating system stays in one place."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def files_with(pattern, paths):
    found = [path for path in ROOT.glob(paths) if re.search(pattern, path.read_text("utf-8"))]
    return {path.relative_to(ROOT).as_posix() for path in found}


def test_one_module_knows_the_system():
    pattern = r"sys\.platform|os\.name|/proc/|register_at_fork|\.so\b|\.dll\b|import (fcntl|pwd)"
    assert files_with(pattern, "ptwt_fast/**/*.py") == {"ptwt_fast/_runtime/system.py"}


def test_one_file_of_the_extension_knows_the_system():
    pattern = r"#include <(?!pybind11).*\.h>|_WIN32|__APPLE__|__linux__|\n#pragma omp"
    assert files_with(pattern, "csrc/**/*.[ch]*") == {"csrc/common/system.cpp"}


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize(
    ("name", "version"), [("GNU", "10.5"), ("Clang", "13.0"), ("MSVC", "19.44")]
)
def test_a_compiler_that_cannot_work_is_named_with_the_remedy(name, version):
    found = {"CMAKE_CXX_COMPILER_ID": name, "CMAKE_CXX_COMPILER_VERSION": version}
    found["MSVC"] = found["WIN32"] = int(name == "MSVC")
    options = [f"-D{key}={value}" for key, value in found.items()]
    command = ["cmake", *options, "-P", ROOT / "csrc/check_compiler.cmake"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    # CMake heads each message with a line that says where it was raised.
    first_line = result.stderr.splitlines()[1].strip()
    assert first_line.startswith(f"ptwt_fast cannot be built with {name} {version}")
    assert re.search(r"Install .*GCC 11.* CXX", first_line)
