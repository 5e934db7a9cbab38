"""Compare `ortbuild build linux-bundle` with PyInstaller's onedir, each after an edit to the same app."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import ORTBUILD, Cost, check_goal, measure, side_by_side

REPOSITORY = Path(__file__).parents[1]
BUILD_RUNS = 3
START_RUNS = 21
MAX_BUILD_CPU_RATIO = 1 / 3
BYTES_PER_MEBIBYTE = 2**20


class Project:
    """A copy of the example app and the recipes, which both tools build."""

    def __init__(self, folder: Path) -> None:
        for name in ("examples", "recipes"):
            shutil.copytree(REPOSITORY / name, folder / name)

        self.folder = folder
        self.app = folder / "examples" / "classifier"
        self.venv = folder / "venv"
        self.venv_python = self.venv / "bin" / "python"
        self.our_bundle = folder / "dist" / "linux-bundle" / "linux-x86_64" / "classify"
        self.their_bundle = folder / "dist" / "main"

    def build_with_ortbuild(self) -> Cost:
        self._edit_app()
        return measure(*ORTBUILD, "build", "linux-bundle", cwd=self.folder)

    def build_with_pyinstaller(self) -> Cost:
        self._edit_app()
        data_options = [f"--add-data={self.app / name}:." for name in ("stripes.onnx", "labels.txt")]
        command = [self.venv_python, "-m", "PyInstaller", "--noconfirm", *data_options, self.app / "main.py"]
        return measure(*command, cwd=self.folder)

    def install_pyinstaller(self, requirements: list[str]) -> None:
        subprocess.run([sys.executable, "-m", "venv", self.venv], check=True)
        subprocess.run([self.venv_python, "-m", "pip", "install", "-q", "pyinstaller", *requirements], check=True)

    def _edit_app(self) -> None:
        with (self.app / "main.py").open("a") as script:
            script.write("EDITED = True\n")


def requirements_of(bundle: Path) -> list[str]:
    """Return `name==version` for each package in a bundle, without the local version that ortbuild adds."""
    requirements = []
    for dist_info in bundle.rglob("*.dist-info"):
        name, _, version = dist_info.stem.partition("-")
        public_version, _, _ = version.partition("+")
        requirements.append(f"{name}=={public_version}")
    return requirements


def mebibytes_in(folder: Path) -> float:
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    return sum(file.stat().st_size for file in files) / BYTES_PER_MEBIBYTE


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        project = Project(Path(temporary))

        # Both sides get the same versions, and one build that is not measured, which warms their caches.
        project.build_with_ortbuild()
        requirements = requirements_of(project.our_bundle)
        project.install_pyinstaller(requirements)
        project.build_with_pyinstaller()

        our_build, their_build = side_by_side(
            project.build_with_ortbuild,
            project.build_with_pyinstaller,
            runs=BUILD_RUNS,
        )
        our_start, their_start = side_by_side(
            partial(measure, project.our_bundle / "classify", "--self-test"),
            partial(measure, project.their_bundle / "main", "--self-test"),
            runs=START_RUNS,
        )
        our_size = mebibytes_in(project.our_bundle)
        their_size = mebibytes_in(project.their_bundle)

    print(", ".join(requirements))
    goals_met = [
        check_goal("build with proof, CPU", our_build.cpu, their_build.cpu, unit="s", max_ratio=MAX_BUILD_CPU_RATIO),
        check_goal("folder", our_size, their_size, unit="MiB"),
        check_goal("start and self-test, wall", our_start.wall, their_start.wall, unit="s"),
    ]
    return 0 if all(goals_met) else 1


if __name__ == "__main__":
    sys.exit(main())
