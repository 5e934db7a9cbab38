"""A tiny tree that builds like ORT's, and hands out a published wheel."""

import hashlib
import io
import shutil
import uuid
import zipfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from ortbuild.store import Store
from support.real_tree import DATA
from support.server import serving


def tiny_zip(text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("tiny-1/tiny.h"), f'#define TINY "{text}"')
    return content.getvalue()


def unseen_zip(text):
    """One that the cache cannot have. The cache outlives a run, and pytest's folder names repeat."""
    return tiny_zip(f"{text} {uuid.uuid4()}")


@dataclass
class Project:
    tree: Path
    site: object

    def recipe(self, **source):
        Path("r.yaml").write_text(yaml.safe_dump({"runtime": {"source": source or {"path": "ort"}}}))
        return "r.yaml"


def workspace_in(log):
    return Path(log.partition("log: ")[2].partition(")")[0]).parent


@contextmanager
def stand_in(folder):
    tree = shutil.copytree(DATA / "stand-in", folder / "ort")
    archive = unseen_zip("upstream")
    (tree / "OWNER").write_text(str(folder))
    with serving({"/tiny.zip": archive}) as site:
        entries = f"tiny;{site.url}/tiny.zip;{hashlib.sha1(archive).hexdigest()}\ndawn;{site.url}/dawn.zip;{'0' * 40}\n"
        (tree / "cmake" / "deps.txt").write_text(f"# name;url;sha1\n{entries}")
        yield Project(tree, site)
    for owner in Store().area("builds").glob("*/src/OWNER"):
        with suppress(FileNotFoundError):  # another test is removing its own
            if owner.read_text() == str(folder):
                shutil.rmtree(owner.parents[1])
