"""Write and read manifest.json, and write SHA256SUMS."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ortbuild.errors import BadInput
from ortbuild.files import file_hash, files_under, read_limited
from ortbuild.results import Artifact, ArtifactKind, Changes, Finding, Output, Proof, ProofKind, Report

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"


def describe(folder: Path, kinds: Mapping[str, ArtifactKind]) -> tuple[Artifact, ...]:
    """Hash the artifacts in `folder`, write SHA256SUMS, and return them. `kinds` gives each one's kind by its name."""
    artifacts = []
    checksum_lines = []
    for name, kind in kinds.items():
        path = folder / name
        hashes = {file: file_hash(file) for file in _files_of(path)}
        for file, file_sha256 in hashes.items():
            relative_path = file.relative_to(folder).as_posix()
            checksum_lines.append(f"{file_sha256}  {relative_path}\n")

        size = sum(file.stat().st_size for file in hashes)
        sha256 = _folder_hash(hashes.values()) if path.is_dir() else hashes[path]
        artifacts.append(Artifact(path=name, kind=kind, size=size, sha256=sha256))

    (folder / CHECKSUMS).write_text("".join(checksum_lines), encoding="utf-8", newline="\n")
    return tuple(artifacts)


def _files_of(artifact: Path) -> list[Path]:
    if not artifact.is_dir():
        return [artifact]
    return [file for file in files_under(artifact) if not file.is_symlink()]


def _folder_hash(file_hashes: Iterable[str]) -> str:
    """Return the SHA-256 of the files' own hashes, sorted and one to a line."""
    listing = "".join(f"{sha256}\n" for sha256 in sorted(file_hashes))
    return hashlib.sha256(listing.encode()).hexdigest()


def manifest_of(output: Output) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "recipe": output.recipe,
        "target": output.target,
        "artifacts": [asdict(artifact) for artifact in output.artifacts],
        "built_from": output.built_from,
        "changes": [asdict(changes) for changes in output.changes],
        **output.report.as_json(),
    }


def manifest_text(output: Output) -> str:
    return json.dumps(manifest_of(output), indent=2) + "\n"


def write_manifest(output: Output, folder: Path) -> None:
    (folder / MANIFEST).write_text(manifest_text(output), encoding="utf-8", newline="\n")


def open_output(folder: Path) -> Output:
    """Read the manifest of a folder that the user has named."""
    try:
        return read_manifest(folder)
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{folder / MANIFEST} is damaged, or is not ortbuild's: {error}", "Build it again.") from error


def _kind_of(model: str) -> ProofKind:
    """An older manifest has no `kind`, and says it in `model`."""
    kinds: dict[str, ProofKind] = {"launcher": "app", "window": "window", "dpkg": "package", "docker": "package"}
    return "import" if model.startswith("import ") else kinds.get(model, "model")


def read_manifest(folder: Path) -> Output:
    manifest = json.loads(read_limited(folder / MANIFEST))
    artifacts = tuple(Artifact(**entry) for entry in manifest["artifacts"])
    findings = tuple(Finding(**entry) for entry in manifest["findings"])
    proofs = tuple(Proof(**{"kind": _kind_of(entry["model"]), **entry}) for entry in manifest["verification"])
    return Output(
        recipe=manifest["recipe"],
        target=manifest["target"],
        folder=folder,
        artifacts=artifacts,
        report=Report(findings, proofs),
        built_from=manifest.get("built_from", {}),
        changes=tuple(Changes(**entry) for entry in manifest.get("changes", ())),
    )
