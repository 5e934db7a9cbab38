"""manifest.json and SHA256SUMS."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ortbuild.files import file_hash, files_under
from ortbuild.results import Artifact, ArtifactKind, Finding, Output, Proof, Report

FORMAT_VERSION = 1
MANIFEST, SUMS = "manifest.json", "SHA256SUMS"


def describe(folder: Path, kinds: Mapping[str, ArtifactKind]) -> tuple[Artifact, ...]:
    """Hash the artifacts in `folder`, and write SHA256SUMS."""
    artifacts, lines = [], []
    for name, kind in kinds.items():
        path = folder / name
        files = [file for file in files_under(path) if not file.is_symlink()] if path.is_dir() else [path]
        hashes = [file_hash(file) for file in files]
        lines += [
            f"{digest}  {file.relative_to(folder).as_posix()}\n" for digest, file in zip(hashes, files, strict=True)
        ]
        listing = "".join(f"{digest}\n" for digest in sorted(hashes))
        sha256 = hashlib.sha256(listing.encode()).hexdigest() if path.is_dir() else hashes[0]
        artifacts.append(Artifact(name, kind, sum(file.stat().st_size for file in files), sha256))
    (folder / SUMS).write_text("".join(lines), encoding="utf-8", newline="\n")
    return tuple(artifacts)


def manifest_of(output: Output) -> dict[str, Any]:
    identity = {"format_version": FORMAT_VERSION, "recipe": output.recipe, "target": output.target}
    return identity | {"artifacts": [asdict(artifact) for artifact in output.artifacts]} | output.report.as_json()


def read_manifest(folder: Path) -> Output:
    found = json.loads((folder / MANIFEST).read_bytes())
    findings = tuple(Finding(**each) for each in found["findings"])
    report = Report(findings, tuple(Proof(**each) for each in found["verification"]))
    return Output(
        found["recipe"], found["target"], folder, tuple(Artifact(**each) for each in found["artifacts"]), report
    )


def write_manifest(output: Output, folder: Path) -> None:
    (folder / MANIFEST).write_text(json.dumps(manifest_of(output), indent=2) + "\n", encoding="utf-8", newline="\n")
