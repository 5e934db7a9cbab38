"""Faults of the Python installation: flavours, missing files, shadowing and NumPy."""

from collections.abc import Iterator
from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.binary.layout import needs_numpy1
from ortbuild.results import Finding
from ortbuild.targets import numbers
from ortbuild.tools.doctor.environment import Environment


def installation_findings(env: Environment, package: Contents | None, distribution: str) -> Iterator[Finding]:
    """`distribution` is the flavour that the asked providers call for."""
    described = [f"{flavour['name']} {flavour['version']}" for flavour in env.flavours]
    # Whoever installed a special flavour wants it; the plain one came in as a requirement.
    wanted = max(
        env.flavours,
        key=lambda f: (f["name"] == distribution != "onnxruntime", f["name"] != "onnxruntime"),
        default=None,
    )
    if wanted is None:
        if package is None:
            yield Finding(
                "not-installed", "error", env.executable, "It has no ONNX Runtime.", env.pip("install", distribution)
            )
    else:
        removal = env.pip("uninstall", "-y", *(flavour["name"] for flavour in env.flavours))
        reinstall = f"{removal} && {env.pip('install', '{name}=={version}'.format(**wanted))}"
        if len({flavour["site"] for flavour in env.flavours}) < len(env.flavours):
            message = f"{' and '.join(described)} are both installed, and overwrite each other's files."
            yield Finding("two-flavours", "error", wanted["site"], message, reinstall)
        for flavour, name in zip(env.flavours, described, strict=True):
            if missing := flavour["missing"]:
                message = f"{name} is half removed: {missing[0]} is gone. Removing another flavour does that."
                yield Finding("half-removed", "error", flavour["site"], message, reinstall)
    for local in (path for path in (Path("onnxruntime.py"), Path("onnxruntime", "__init__.py")) if path.exists()):
        if not any(local.resolve().is_relative_to(known) for known in env.packages):
            message = "A program that starts in this folder imports this in place of the installed package."
            yield Finding("package-shadowed", "warning", str(local), message, "Rename it, or start elsewhere.")
    if len(env.packages) > 1:
        message = f"It is imported in place of {env.packages[1]}."
        yield Finding("package-shadowed", "warning", str(env.packages[0]), message, "Remove one, or check PYTHONPATH.")
    if package:
        yield from _numpy(env, package)


def _numpy(env: Environment, package: Contents) -> Iterator[Finding]:
    numpy = env.versions.get("numpy", "")
    for module in filter(needs_numpy1, package.modules if numbers(numpy) >= (2,) else ()):
        message = f"ONNX Runtime {package.runtime_version} is built against NumPy 1, and fails or crashes with {numpy}."
        yield Finding("numpy-abi", "error", str(module.path), message, env.pip("install", "numpy<2"))
