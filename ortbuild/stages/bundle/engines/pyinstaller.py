"""The pyinstaller engine. PyInstaller runs the target's Python, so it works only where that can run."""

import filecmp
import glob
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortbuild import process
from ortbuild.binary.contents import MODULE_STEM, Contents, share_tree
from ortbuild.binary.packages import NOTICE
from ortbuild.binary.wheel import WheelTree
from ortbuild.errors import BuildFailed, MissingPrerequisiteError, OrtbuildError
from ortbuild.files import files_under, link_or_copy
from ortbuild.inputs.python import executable
from ortbuild.progress import log
from ortbuild.runners import Runner, choose_runner, missing_emulator
from ortbuild.runners.host import HostRunner
from ortbuild.stages.bundle import interpreter
from ortbuild.stages.bundle.bytecode import STEADY_STRINGS
from ortbuild.stages.bundle.engines.base import BuiltApp, Engine, EngineTools, copy_checked_app
from ortbuild.stages.bundle.inputs import BundleInputs
from ortbuild.stages.bundle.launcher import prelude
from ortbuild.stages.bundle.windows_exe import manifest_of
from ortbuild.targets import Target, host
from ortbuild.targets.libraries import is_standard

PROBE = "ortbuild-probe"
_TIMEOUT = 3600
# A second program on the same libraries, through which the proof uses the frozen interpreter.
_PROBE_SCRIPT = "import ctypes, importlib.util, json, pathlib, sys, zipfile, numpy, onnxruntime\nexec(sys.argv[-1])\n"
# PyInstaller's work follows the hash seed, which `python -I` ignores. The date goes into a Windows header.
_STEADY_START = f"""import os, subprocess, sys
env = dict(item for item in os.environ.items() if not item[0].startswith("PYTHON"))
env.update(PYTHONHASHSEED="0", PYTHONNOUSERSITE="1", SOURCE_DATE_EPOCH="315532800")
start = "{STEADY_STRINGS}; del sys.path[0]; from PyInstaller.__main__ import run; run()"
sys.exit(subprocess.call([sys.executable, "-c", start, *sys.argv[1:]], env=env))
"""
_SPEC = """settings = {settings!a}
analysis = Analysis([settings["script"], "{probe}.py"], **settings["analysis"])
modules = PYZ(analysis.pure)
app = [script for script in analysis.scripts if script[0] != "{probe}"]
probe = [*app[:-1], analysis.scripts[-1]]
if settings["repaired"]:
    EXE(modules, app, settings["repaired"], **settings["exe"])
else:
    programs = [EXE(modules, app, exclude_binaries=True, **settings["exe"])]
    programs.append(EXE(modules, probe, exclude_binaries=True, name="{probe}", upx=False))
    COLLECT(*programs, analysis.binaries, analysis.datas, name="bundle", upx=False)
"""


def missing_prerequisites(target: Target) -> list[OrtbuildError]:
    if target.system != host().system and (target.os != "windows" or missing_emulator(target)):
        wine = "Install Wine, build" if target.os == "windows" else "Build"
        return [
            MissingPrerequisiteError(
                f"PyInstaller cannot cross-build, and this machine cannot run {target.name}'s Python for it.",
                f"{wine} on a {target.system} machine, or use `engine: portable`, which builds anywhere.",
            )
        ]
    if target.os == "linux" and not process.find_tool("objdump"):
        return [MissingPrerequisiteError("PyInstaller needs objdump.", "Install binutils, or use `engine: portable`.")]
    return []


def build(inputs: BundleInputs, wheels: Sequence[WheelTree], _dropped: Sequence[str], tools: EngineTools) -> BuiltApp:
    target = inputs.settings.target
    if target.system == host().system:
        runner = tools.container or HostRunner(None)
    else:
        runner = choose_runner(tools.fetcher, target, None)
    own_packages = [WheelTree(wheel.unpacked(tools.fetcher.store)) for wheel in inputs.freezer]
    # A package that the app has too keeps the app's version.
    app_packages = {wheel.name.lower() for wheel in wheels}
    own_packages = [wheel for wheel in own_packages if wheel.name.lower() not in app_packages]

    freezer = Freezer(inputs, runner, tools.work / "freeze")
    assert inputs.prefix, "planning refuses PyInstaller with the system's Python"
    folder = tools.repair(freezer.onedir(inputs.prefix, [*own_packages, *wheels])).root
    return BuiltApp(folder, inputs.settings.program_name(PROBE), lambda: freezer.onefile(folder))


def _sort_members(path: Path) -> None:
    """PyInstaller's order here changes from run to run, even with one hash seed."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in sorted(archive.namelist())}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


@dataclass(frozen=True)
class Freezer:
    inputs: BundleInputs
    runner: Runner
    job: Path

    def onedir(self, prefix: Path, wheels: Sequence[WheelTree]) -> Path:
        """Freeze into a folder that also holds the program PROBE."""
        inputs, job = self.inputs, self.job
        share_tree(prefix, job / "python")
        for library in prefix.glob("Library/bin/*.dll"):  # where conda keeps them, and PyInstaller does not look
            link_or_copy(library, job / "python" / "DLLs" / library.name)
        for wheel in wheels:
            wheel.install_into(self._site)
        copy_checked_app(inputs, job / "app")
        entry = inputs.settings.options.entry
        if not entry.script:
            call = f"import sys, {entry.module}\nsys.exit({entry.module}.{entry.function}())\n"
            (job / "app" / "ortbuild-entry.py").write_text(call, encoding="utf-8")
        (job / f"{PROBE}.py").write_text(_PROBE_SCRIPT, encoding="ascii")
        (job / "ortbuild-prelude.py").write_text(prelude(inputs), encoding="ascii")
        (job / "app.manifest").write_bytes(manifest_of(inputs.settings.options))
        self._run([])
        folder = job / "dist" / "bundle"
        _sort_members(folder / "_internal" / "base_library.zip")
        # PyInstaller takes this machine's libstdc++ and zlib, which need this machine's glibc.
        for file in (folder / "_internal").iterdir() if inputs.settings.target.os == "linux" else ():
            own = prefix / "lib" / file.name
            if is_standard(inputs.settings.target, file.name) and not (
                own.exists() and filecmp.cmp(own, file, shallow=False)
            ):
                file.unlink()
        interpreter.copy_licences(
            prefix, {file.name for file in files_under(folder)}, folder / "_internal" / "licenses"
        )
        return folder

    def onefile(self, repaired: Path) -> Path:
        """Wrap what `onedir` made, as it is after the repair."""
        inner = repaired / "_internal"
        files = {file.relative_to(inner).as_posix(): file for file in files_under(inner)}
        links = [(name, str(file.readlink()), "SYMLINK") for name, file in files.items() if file.is_symlink()]
        plain = [(name, f.relative_to(self.job).as_posix(), "DATA") for name, f in files.items() if not f.is_symlink()]
        self._run(links + plain)
        return self.job / "dist" / self.inputs.settings.launcher_name

    @property
    def _site(self) -> Path:
        return (
            interpreter.standard_library(self.job / "python", self.inputs.settings.target, self.inputs.settings.python)
            / "site-packages"
        )

    def _data_files(self, script: str) -> list[tuple[str, str]]:
        """Each with the folder that it goes into."""
        # ORT opens its providers, and they their plug-ins, by name, which PyInstaller cannot see.
        natives = Contents(self._site / "onnxruntime", "onnxruntime", self.inputs.settings.target).all_binaries
        packaged = [binary.path for binary in natives if not binary.path.name.startswith(MODULE_STEM)]
        packaged += [file for folder in sorted(self._site.glob("onnxruntime*.libs")) for file in files_under(folder)]
        for info in sorted(self._site.glob("*.dist-info")):
            packaged += [file for file in files_under(info) if NOTICE.search(file.relative_to(info).as_posix())]
        found = [(f.relative_to(self.job).as_posix(), f.parent.relative_to(self._site).as_posix()) for f in packaged]
        found += [
            (f"app/{name}", Path(name).parent.as_posix()) for name in self.inputs.settings.app.files if name != script
        ]
        return [(glob.escape(file), folder) for file, folder in found]

    def _run(self, repaired: list[tuple[str, str, str]]) -> None:
        inputs = self.inputs
        bundle, job = inputs.settings.options, self.job
        script = bundle.entry.script.name if bundle.entry.script else "ortbuild-entry.py"
        exe: dict[str, object] = {"name": inputs.settings.name, "upx": False, "runtime_tmpdir": bundle.runtime_tmpdir}
        if inputs.settings.target.os == "windows":
            exe |= {"manifest": "app.manifest", "uac_admin": b"requireAdministrator" in manifest_of(bundle)}
        analysis = {
            "pathex": ["app"],
            "datas": self._data_files(script),
            "hiddenimports": [
                *bundle.hidden_imports,
                *(["onnxruntime.custom_ops"] if inputs.settings.has_custom_ops else []),
            ],
            "excludes": list(inputs.settings.exclude_modules),
            "runtime_hooks": ["ortbuild-prelude.py"],
        }
        settings = {"script": f"app/{script}", "analysis": analysis, "exe": exe, "repaired": repaired}
        (job / "app.spec").write_text(_SPEC.format(settings=settings, probe=PROBE), encoding="ascii")
        log.info("Running PyInstaller on %s", self.runner.machine)
        python = executable(Path("python"), inputs.settings.target, self.inputs.settings.python).as_posix()
        arguments = ["-I", "-c", _STEADY_START, "--noconfirm", "--log-level=WARN", "app.spec"]
        result = self.runner.run(job, arguments, program=python, timeout=_TIMEOUT)
        if result.returncode:
            raise BuildFailed(f"PyInstaller failed:\n{process.last_lines(result.stderr)}", "Or try `engine: portable`.")


ENGINE = Engine(build, missing_prerequisites)
