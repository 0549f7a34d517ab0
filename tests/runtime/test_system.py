"""What depends on the operating system stays in one place."""

import re
from pathlib import Path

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
