"""A ready-made protoc. Compiling one, with the full protobuf that only it needs, is a tenth of a plain build."""

import re
from collections.abc import Mapping
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError, OrtbuildError
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_MAX_AGE, Fetcher
from ortbuild.inputs.locations import Tree
from ortbuild.progress import log
from ortbuild.stages.source.cross import is_cross
from ortbuild.stages.source.dependencies import Archive
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.targets import Target

# 3021012 stands for 3.21.12.
_VERSION_MACRO = re.compile(r"#define GOOGLE_PROTOBUF_VERSION (?P<major>\d+)(?P<minor>\d{3})(?P<patch>\d{3})")


def fetches_protoc(settings: CompileSettings, builder: Target) -> bool:
    """Return whether this compile should be given a ready-made protoc."""
    source = settings.source
    recipe_names_one = any("protoc" in word.lower() for word in [*source.args, *source.defines])
    if recipe_names_one:
        return False
    if is_cross(settings.target, builder):
        return True
    # On other systems than Linux, ORT fetches one by itself.
    return source.accelerate and builder.os == "linux"


def fetch_protoc(
    fetcher: Fetcher, settings: CompileSettings, dependencies: Mapping[str, Archive | Tree], builder: Target
) -> Path | None:
    """Return conda-forge's protoc, or None if the build needs none or is to compile its own.

    It has exactly the version of the tree's protobuf, since generated code fits no other.
    """
    protobuf = dependencies.get("protobuf")
    if not protobuf or not fetches_protoc(settings, builder):
        return None

    try:
        version = _protobuf_version(protobuf.folder)
        prefix = conda_prefix(fetcher, [f"libprotobuf =={version}"], builder, TOOLS_MAX_AGE)
    except OrtbuildError as error:
        if is_cross(settings.target, builder):
            raise  # a protoc that is compiled for the target could not run here
        reason = error.message.splitlines()[0]
        log.info("protoc will be compiled, as no ready-made one is at hand: %s", reason)
        return None
    return prefix / "bin" / "protoc"


def _protobuf_version(folder: Path) -> str:
    headers = folder.glob("**/google/protobuf/stubs/common.h")
    text = "".join(header.read_text(encoding="utf-8") for header in headers)
    match = _VERSION_MACRO.search(text)
    if not match:
        raise MissingPrerequisiteError("The protobuf dependency does not state its version.", "Check its location.")
    return f"{int(match['major'])}.{int(match['minor'])}.{int(match['patch'])}"
