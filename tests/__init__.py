"""If PTWT_FAST_TEST_BUILD names another installation, its extension module is the one tested."""

import importlib.util
import os
import sys
from pathlib import Path

if "PTWT_FAST_TEST_BUILD" in os.environ:
    (_path,) = Path(os.environ["PTWT_FAST_TEST_BUILD"]).resolve().glob("ptwt_fast/_native*.so")
    _spec = importlib.util.spec_from_file_location("ptwt_fast._native", _path)
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[_spec.name])
