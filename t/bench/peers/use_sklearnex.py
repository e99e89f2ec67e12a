"""scikit-learn with Intel's extension. Usage: as use_sklearn.py."""

import runpy
from pathlib import Path

from sklearnex import patch_sklearn

patch_sklearn(verbose=False)
runpy.run_path(str(Path(__file__).with_name("use_sklearn.py")), run_name="__main__")
