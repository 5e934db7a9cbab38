"""Checks of the Python installation: clashing ONNX Runtime packages, missing files, shadowing and NumPy."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.layout import needs_numpy1
from ortbuild.results import Finding
from ortbuild.targets import numbers
from ortbuild.tools.doctor.environment import Environment, RuntimeDistribution

CPU_DISTRIBUTION = "onnxruntime"


def installation_findings(env: Environment, package: Contents | None, needed_name: str) -> Iterator[Finding]:
    """Yield the faults of the installation.

    `package` is the onnxruntime folder that is imported, and `needed_name` the distribution that the providers need.
    """
    if env.runtimes:
        yield from _check_distributions(env, needed_name)
    elif package is None:
        yield _not_installed(env, needed_name)

    yield from _check_shadowing(env)
    if package:
        yield from _check_numpy(env, package)


def _not_installed(env: Environment, needed_name: str) -> Finding:
    message = "It has no ONNX Runtime."
    # This is what an upgrade of the system's Python leaves of a virtual environment.
    prefix = Path(env.executable).parent.parent
    for package in sorted(prefix.glob("lib/python3.*/site-packages/onnxruntime")):
        version = package.parents[1].name.removeprefix("python")
        if version != env.machine.python:
            message += f" It is Python {env.machine.python}, and {package} is for Python {version}."
    return Finding("not-installed", "error", env.executable, message, env.pip_command("install", needed_name))


def _check_distributions(env: Environment, needed_name: str) -> Iterator[Finding]:
    """Yield the damage that ONNX Runtime's packages do to one another, since they all install the same files."""
    to_keep = _distribution_to_keep(env.runtimes, needed_name)
    reinstall = env.reinstall_command(f"{to_keep.name}=={to_keep.version}")

    sites = {runtime.site for runtime in env.runtimes}
    if len(sites) < len(env.runtimes):
        names = " and ".join(str(runtime) for runtime in env.runtimes)
        message = f"{names} are both installed, and overwrite each other's files."
        yield Finding("two-flavours", "error", to_keep.site, message, reinstall)

    for runtime in env.runtimes:
        if runtime.missing_files:
            message = (
                f"{runtime} is half removed: {runtime.missing_files[0]} is gone. "
                "Removing another ONNX Runtime package does that."
            )
            yield Finding("half-removed", "error", runtime.site, message, reinstall)


def _distribution_to_keep(runtimes: Sequence[RuntimeDistribution], needed_name: str) -> RuntimeDistribution:
    # Whoever installed a variant such as onnxruntime-gpu wants it. The CPU package came in as a dependency.
    variants = [runtime for runtime in runtimes if runtime.name != CPU_DISTRIBUTION]
    needed = [variant for variant in variants if variant.name == needed_name]
    return (needed or variants or runtimes)[0]


def _check_shadowing(env: Environment) -> Iterator[Finding]:
    """Yield a finding for whatever is imported in place of the installed package."""
    candidates = env.import_candidates
    for local_file in (Path("onnxruntime.py"), Path("onnxruntime", "__init__.py")):
        if not local_file.exists():
            continue
        is_on_import_path = any(local_file.resolve().is_relative_to(candidate) for candidate in candidates)
        if not is_on_import_path:
            message = "A program that starts in this folder imports this in place of the installed package."
            yield Finding("package-shadowed", "warning", str(local_file), message, "Rename it, or start elsewhere.")

    if len(candidates) > 1:
        imported, shadowed, *_ = candidates
        message = f"It is imported in place of {shadowed}."
        yield Finding("package-shadowed", "warning", str(imported), message, "Remove one, or check PYTHONPATH.")


def _check_numpy(env: Environment, package: Contents) -> Iterator[Finding]:
    numpy_version = env.versions.get("numpy", "")
    if numbers(numpy_version) < (2,):
        return
    for module in package.modules:
        if needs_numpy1(module):
            message = (
                f"ONNX Runtime {package.runtime_version} is built against NumPy 1, "
                f"and fails or crashes with {numpy_version}."
            )
            yield Finding("numpy-abi", "error", str(module.path), message, env.pip_command("install", "numpy<2"))
