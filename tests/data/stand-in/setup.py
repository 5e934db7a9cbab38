import os
import shutil
import sys
from pathlib import Path

# No variable of the test's reaches a container, so there the wheels lie in the tree.
in_tree = Path(__file__).parent.glob(f"*-cp3{sys.version_info.minor}-*.whl")
Path("dist").mkdir()
shutil.copy(next(in_tree, None) or os.environ["STAND_IN_WHEEL"], "dist")
