"""Compare `ortbuild build linux-bundle` with PyInstaller's onedir, each after an edit to the same app.

    python benchmarks/bundle.py [WHEEL]

WHEEL is the result of the case `cold-size` of source_build.py. A bundle of it is then measured too.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import onnx
from measure import ORTBUILD, Cost, check_goal, measure, side_by_side
from networks import OPSET

REPOSITORY = Path(__file__).parents[1]
BUILD_RUNS = 5
START_RUNS = 21
MAX_BUILD_CPU_RATIO = 0.125
MAX_SIZE_RATIO = 0.85
MAX_SIZE_RATIO_WITH_OWN_WHEEL = 0.7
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

    def bundle_of(self, wheel: Path) -> Path:
        """Build and prove the app with a wheel that was compiled on this machine for the CNN's operators."""
        model = onnx.load(self.app / "stripes.onnx")
        model.opset_import[0].version = OPSET  # its operators mean the same there, and the wheel has no older kernels
        onnx.save(model, self.app / "stripes.onnx")

        settings = ["--set=target=host", f"--set=runtime.pip={wheel}"]
        measure(*ORTBUILD, "build", "linux-bundle", *settings, cwd=self.folder)
        return self.folder / "dist" / "linux-bundle" / "host" / "classify"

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


def main(arguments: list[str]) -> int:
    own_wheels = [Path(wheel).absolute() for wheel in arguments]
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
        sizes_with_own_wheel = [mebibytes_in(project.bundle_of(wheel)) for wheel in own_wheels]

    print(", ".join(requirements))
    print(f"a rebuild peaks at {our_build.megabytes:.0f} MB against {their_build.megabytes:.0f}")
    goals_met = [
        check_goal("build with proof, CPU", our_build.cpu, their_build.cpu, unit="s", max_ratio=MAX_BUILD_CPU_RATIO),
        check_goal("folder", our_size, their_size, unit="MiB", max_ratio=MAX_SIZE_RATIO),
        check_goal("start and self-test, wall", our_start.wall, their_start.wall, unit="s"),
    ]
    for size in sizes_with_own_wheel:
        max_ratio = MAX_SIZE_RATIO_WITH_OWN_WHEEL
        goals_met.append(check_goal("folder with the wheel", size, their_size, unit="MiB", max_ratio=max_ratio))
    return 0 if all(goals_met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
