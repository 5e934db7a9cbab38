"""A ready-made protoc. Compiling one, with the full protobuf that only it needs, is a tenth of a plain build."""

import re
from collections.abc import Mapping
from pathlib import Path

from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.conda import conda_prefix
from ortbuild.inputs.fetcher import TOOLS_STAY_FRESH, Fetcher
from ortbuild.inputs.locations import Tree
from ortbuild.stages.source.dependencies import Archive
from ortbuild.targets import Target


def fetch_protoc(fetcher: Fetcher, dependencies: Mapping[str, Archive | Tree], builder: Target) -> Path | None:
    """conda-forge's, of exactly the tree's protobuf: generated code fits no other. None if the tree uses none."""
    if not (protobuf := dependencies.get("protobuf")):
        return None
    headers = protobuf.folder.glob("**/google/protobuf/stubs/common.h")
    text = "".join(header.read_text(encoding="utf-8") for header in headers)
    if not (found := re.search(r"#define GOOGLE_PROTOBUF_VERSION (\d+)(\d{3})(\d{3})", text)):
        raise MissingPrerequisiteError("The protobuf dependency does not state its version.", "Check its location.")
    version = ".".join(str(int(part)) for part in found.groups())
    return conda_prefix(fetcher, [f"libprotobuf =={version}"], builder, TOOLS_STAY_FRESH) / "bin" / "protoc"
