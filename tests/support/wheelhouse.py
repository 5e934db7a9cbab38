"""A folder of tiny wheels that takes the place of the package index, so that resolving needs no network."""

import base64
import hashlib
import os
import re
import zipfile
from pathlib import Path

from ortbuild import load_recipe
from ortbuild.artifacts.bundle.packages.fetch import fetch_app_packages
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.store import Store


def release(folder, name, version, requires=(), *, files=None, tag="py3-none-any", changed_later=None):
    """Write a wheel. `changed_later` holds files that are replaced after RECORD has been written."""
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    metadata += "".join(f"Provides-Extra: {extra}\n" for extra in re.findall(r"extra == '(\w+)'", metadata))
    members = dict(files or {})
    members[f"{stem}.dist-info/METADATA"] = metadata.encode()
    members[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n".encode()

    record = f"{stem}.dist-info/RECORD,,\n"
    for path, content in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(content)}\n"
    members[f"{stem}.dist-info/RECORD"] = record.encode()
    members.update(changed_later or {})

    Path(folder).mkdir(parents=True, exist_ok=True)
    wheel = Path(folder, f"{stem}-{tag}.whl").absolute()
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return wheel


def hash_option(wheel, algorithm="sha256"):
    return f"--hash={algorithm}:{hashlib.new(algorithm, wheel.read_bytes()).hexdigest()}"


def use_only(folder, monkeypatch):
    """Make uv and pip look in this folder and nowhere else, unless a requirements file names another."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_")) or "proxy" in name.lower():
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))


def app_wheels(requirements="requirements.txt", target="linux-x86_64", *, with_debian=False):
    """Return the wheels that a bundle in the working directory gets for its requirements."""
    Path("main.py").touch()
    # With an extra index, armv7 takes nothing from Debian.
    extra_index = f", extra_index: '{Path.cwd().as_uri()}'" if "armv7" in target and not with_debian else ""
    bundle = f"{{entry: main.py, requirements: {requirements}{extra_index}}}"
    Path("app.yaml").write_text(f"target: {target}\nruntime: {{pip: onnxruntime}}\nbundle: {bundle}", encoding="utf-8")

    (plan,) = make_plans(load_recipe("app.yaml"), BuildOptions())
    return fetch_app_packages(Fetcher(Store()), plan.bundle, runtime_requirements=[]).wheels


def releases_of(file_names):
    """Return `name-version` for each wheel's file name."""
    return sorted("-".join(name.split("-")[:2]) for name in file_names)
