"""The proof that a package installs: the real dpkg, on a folder that has the package list of the proof's root."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from ortbuild import process
from ortbuild.artifacts.bundle.formats.base import InstalledPackage, InstallRequest
from ortbuild.binary.archives.unpack import unpack
from ortbuild.results import Finding, Proof, finished_report, not_run
from ortbuild.runners.namespace import NamespaceRunner
from ortbuild.runners.qemu import QemuRunner
from ortbuild.runners.roots import SystemRoot

_HOST_STATUS = Path("/var/lib/dpkg/status")
# No privilege is needed, and the scripts do nothing in another root.
_OPTIONS = ("--force-not-root", "--force-bad-path", "--force-script-chrootless", "--force-unsafe-io", "--no-triggers")
_DEPENDENCY_NAME = re.compile(r"(?:^|,)\s*([\w.+-]+)")
_NVIDIA_PACKAGE = re.compile(r"cuda-.*|lib(cublas|cufft|curand|cusparse|cudnn|nvinfer|nvonnx).*")


def install_deb(request: InstallRequest) -> InstalledPackage:
    runner = request.runner
    system = request.scratch / "system"
    folder = system / "opt" / request.name
    pending = Proof(request.package.name, request.python, "dpkg", "cpu", mode="not-run", passed=None, kind="package")

    root = runner.root if isinstance(runner, NamespaceRunner | QemuRunner) and runner.root.packages else None
    dpkg = process.find_tool("dpkg")
    if not dpkg or not (root or (request.target.is_host and _HOST_STATUS.exists())):
        unpack(request.package, system, as_root=True)
        reason = "there is no dpkg, or no root of the target, here. The package was only unpacked."
        return InstalledPackage(folder, runner, not_run(pending, reason))

    _write_database(system / "var/lib/dpkg", root, request.target.architecture.debian)
    unchecked = _not_in_any_root(dpkg, request)
    command = [dpkg, f"--root={system}", f"--log={request.scratch / 'dpkg.log'}", *_OPTIONS]
    command += [f"--ignore-depends={name}" for name in unchecked]
    result = process.run([*command, "--install", request.package], env={"LC_ALL": "C"}, check=False)

    where = root.description if root else "this machine"
    proof = replace(pending, mode="native", machine=f"this machine's dpkg, with the package list of {where}")
    if result.returncode != 0:
        message = f"dpkg does not install it:\n{process.last_lines(result.stderr)}"
        fix = "Check `bundle.depends` and the target."
        problem = Finding("install-failed", "error", request.package.name, message, fix)
        return InstalledPackage(None, runner, finished_report(proof, problem))

    remark = f"These dependencies were not checked: {', '.join(unchecked)}" if unchecked else None
    return InstalledPackage(folder, runner, finished_report(replace(proof, reason=remark)))


def _write_database(database: Path, root: SystemRoot | None, arch: str) -> None:
    for name in ("info", "updates"):
        (database / name).mkdir(parents=True)
    (database / "arch").write_text(f"{arch}\n", encoding="ascii")
    if root is None:
        shutil.copyfile(_HOST_STATUS, database / "status")
        return

    stanzas = []
    for pin in root.packages:
        # Debian 13's renamed libraries stand in for their old names.
        provides = f"Provides: {pin.name.removesuffix('t64')}\n" if pin.name.endswith("t64") else ""
        stanzas.append(
            f"Package: {pin.name}\nStatus: install ok installed\nVersion: {pin.version}\nArchitecture: {arch}\n"
            f"Maintainer: Debian\n{provides}Description: in the root\n"
        )
        (database / "info" / f"{pin.name}.list").write_text("/.\n", encoding="ascii")
    (database / "status").write_text("\n".join(stanzas), encoding="ascii")


def _not_in_any_root(dpkg: str, request: InstallRequest) -> list[str]:
    """Return the dependencies that the user has named, and JetPack's."""
    depends = process.run([dpkg, "--field", request.package, "Depends"]).stdout
    from_user = _DEPENDENCY_NAME.findall(",".join(request.depends))
    return [name for name in _DEPENDENCY_NAME.findall(depends) if name in from_user or _NVIDIA_PACKAGE.fullmatch(name)]
