"""A copy of the real ONNX Runtime's tree, changed as a later release might change it."""

import re
import shutil
from pathlib import Path

from ortbuild import load_recipe
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.locations import fetch_location
from ortbuild.store import Store


def copy_of_real_tree(folder="ort"):
    source = load_recipe("cpu-source-debian").runtime.source
    original = fetch_location(Fetcher(Store()), "source", source).folder
    return Path(shutil.copytree(original, folder, ignore=shutil.ignore_patterns("testdata", "js", "csharp")))


def rename_target(tree, old, new):
    replace_in(tree / "cmake", (".cmake", ".txt"), rf"\b{old}\b", new)
    (tree / "cmake" / f"{old}.cmake").rename(tree / "cmake" / f"{new}.cmake")


def move_file(tree, old, new):
    """Both names are relative to the tree's `onnxruntime` folder, as they are in an #include."""
    code = tree / "onnxruntime"
    (code / new).parent.mkdir(parents=True, exist_ok=True)
    (code / old).rename(code / new)
    if old.endswith(".h"):
        replace_in(code, (".h", ".cc"), re.escape(old), new)


def replace_in(folder, suffixes, pattern, replacement):
    for file in folder.rglob("*"):
        if file.suffix in suffixes:
            content, count = re.subn(pattern.encode(), replacement.encode(), file.read_bytes())
            if count:
                file.write_bytes(content)
