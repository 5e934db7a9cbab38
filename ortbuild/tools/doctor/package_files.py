"""The audit's checks of single files, applied to the installed ONNX Runtime and NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.checks.audit import unloadable_files
from ortbuild.results import Finding
from ortbuild.tools.doctor.environment import Environment
from ortbuild.tools.doctor.search import folders_in


def file_findings(env: Environment, package: Contents, providers: Sequence[str]) -> Iterator[Finding]:
    """Yield a finding for the package's files that are damaged, or made for another Python or machine."""
    for finding in unloadable_files(package, providers, env.machine.python):
        path = package.root / finding.path
        yield replace(finding, path=str(path), fix=_fix_in_environment(finding, env, package))


def _fix_in_environment(finding: Finding, env: Environment, package: Contents) -> str:
    if finding.code not in ("python-abi", "wrong-architecture", "wrong-libc", "damaged-binary", "broken-link"):
        return finding.fix

    distributions = [runtime.name for runtime in env.runtimes if Path(runtime.site) == package.root.parent]
    name = distributions[0] if package.runtime and distributions else package.name
    reinstall = env.pip_command("install", "--force-reinstall", name)

    if package.root.parent in map(Path.resolve, folders_in("PYTHONPATH")):
        return f"Take {package.root.parent} off PYTHONPATH, and install it for this Python: {reinstall}"
    return f"Install it again with this Python: {reinstall}"
