"""ortbuild as a process of its own, caches of its own, and the state of an output folder."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from ortbuild.files import files_under, link_or_copy
from ortbuild.recipe import SHIPPED
from ortbuild.store import Store
from support.wheels import ORT

ORTBUILD = (sys.executable, "-m", "ortbuild")
ELSEWHERE = ("unshare", "--net", "--map-user=4321", "--map-group=4321")
OTHERWISE = {"TZ": "Asia/Tokyo", "USER": "other", "LOGNAME": "other", "SOURCE_DATE_EPOCH": "1700000000"}
APP = f"target: linux-x86_64\nruntime: {{pip: {ORT}}}\nbundle: {{name: app, entry: main.py}}\n"


def run(*command, cache=None, expect=0, env=(), **options):
    variables = os.environ | ({"ORTBUILD_CACHE_DIR": str(cache)} if cache else {}) | dict(env)
    result = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True, **options)
    assert result.returncode == expect, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def new_cache(folder, lock):
    """It holds only the downloads that a lock names, which spares the test those."""
    (folder / "blobs").mkdir(parents=True)
    for pins in yaml.safe_load(Path(lock).read_text())["inputs"].values():
        for blob in filter(None, (Store().blob(pin["sha256"]) for pin in pins if "sha256" in pin)):
            link_or_copy(blob, folder / "blobs" / blob.name)
    return folder.absolute()


def whole_state(folder):
    """The folder's hashes, once each is seen to be true and no file to be unlisted."""
    listed = {
        name: sha for sha, name in (line.split("  ") for line in (folder / "SHA256SUMS").read_text().splitlines())
    }
    files = {
        file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file() and not file.is_symlink()
    }
    assert files - set(listed) == {
        "SHA256SUMS",
        "manifest.json",
        "sbom.cdx.json",
        "report.html",
        "THIRD_PARTY_LICENSES.txt",
    }
    assert {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in listed} == listed
    for artifact in json.loads((folder / "manifest.json").read_bytes())["artifacts"]:
        assert artifact["sha256"] in (folder / "sbom.cdx.json").read_text()
        assert listed.get(artifact["path"], artifact["sha256"]) == artifact["sha256"]
    return listed


def assert_the_same_in_an_air_gap(cli, recipe):
    """One lock, built here and from a copy of a fetched store with all else different. Gives the second log."""
    Path("r.yaml").write_text(recipe)
    cli("lock", "r.yaml", expect=0)
    here = Path(cli("build", "r.yaml", "--locked", "--json", expect=0).json["builds"][0]["folder"])
    fetched = new_cache(Path("fetched"), "r.lock")
    run(*ORTBUILD, "fetch", "r.yaml", "--locked", cache=fetched)

    Path("far away é").mkdir()
    for name in ("r.yaml", "r.lock"):
        shutil.copy(name, "far away é")
    carried = shutil.copytree(fetched, "far away é/store", symlinks=True, copy_function=shutil.copy)
    shutil.rmtree(fetched)
    shutil.rmtree("ort", ignore_errors=True)
    build = [*ELSEWHERE, *ORTBUILD, "build", "r.yaml", "--locked", "--offline"]
    result = run(*build, cache=Path(carried).absolute(), cwd="far away é", env=OTHERWISE, umask=0o077)
    assert ("passed" in result.stdout, "not run" in result.stdout) == (True, False)

    there = "far away é" / here
    assert whole_state(there) == whole_state(here)
    for name in ("sbom.cdx.json", "THIRD_PARTY_LICENSES.txt"):
        assert (there / name).read_bytes() == (here / name).read_bytes()
    assert modes_in(there) == modes_in(here)
    for archive in [*here.glob("*.whl"), *here.glob("*.zip"), *here.glob("*.tar.gz")]:
        shutil.unpack_archive(archive, here / "unpacked", "gztar" if archive.suffix == ".gz" else "zip")
    paths = [str(path).encode() for path in (Path.cwd(), Store().root, SHIPPED.parent)]
    assert [file for file in files_under(here) if any(path in file.read_bytes() for path in paths)] == []
    return result.stderr


def build_without_a_network(recipe, *options):
    """Lock and fetch the recipe, and return the manifest of a build that can reach nothing."""
    run(*ORTBUILD, "lock", recipe)
    run(*ORTBUILD, "fetch", recipe, "--locked")
    result = run(*ELSEWHERE[:2], *ORTBUILD, "build", recipe, "--locked", "--offline", "--json", *options)
    (manifest,) = json.loads(result.stdout)["builds"]
    folder = Path(manifest["folder"]).absolute()
    return manifest | {each["kind"]: folder / each["path"] for each in manifest["artifacts"]}


def modes_in(folder):
    return {path.relative_to(folder): path.stat().st_mode for path in folder.glob("*/**/*")}
