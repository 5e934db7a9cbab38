"""sbom.cdx.json, in CycloneDX 1.6, and the licence texts beside it. Neither holds a time or a path of this machine."""

import json
import uuid
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ortbuild.binary.packages import Package
from ortbuild.inputs.provenance import Input, Origin
from ortbuild.results import Artifact, Output
from ortbuild.stages.report.inventory import ArtifactInventory

SBOM, LICENCES = "sbom.cdx.json", "THIRD_PARTY_LICENSES.txt"
Component = dict[str, Any]


def write_sbom(output: Output, origin: Origin, inventories: Mapping[str, ArtifactInventory], folder: Path) -> None:
    runtime = _described(origin.runtime, "runtime")
    compiled = [_described(each, "compiled-in") for each in origin.compiled_in]
    components = {each["bom-ref"]: each for each in (runtime, *compiled)}
    needs = {runtime["bom-ref"]: [each["bom-ref"] for each in compiled]}
    for artifact in output.artifacts:
        inventory = inventories.get(artifact.path)
        own, parts = _artifact(artifact, inventory), list(_parts(inventory)) if inventory else []
        components |= {each["bom-ref"]: each for each in (own, *parts)}
        needs[own["bom-ref"]] = list(dict.fromkeys(each["bom-ref"] for each in (runtime, *parts)))
    needs["build"] = [f"artifact:{artifact.path}" for artifact in output.artifacts]
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(components)).urn,
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "ortbuild", "version": version("ortbuild")}]},
            "component": {"type": "application", "bom-ref": "build", "name": f"{output.recipe} for {output.target}"},
        },
        "components": list(components.values()),
        "dependencies": [{"ref": ref, "dependsOn": refs} for ref, refs in needs.items()],
    }
    (folder / SBOM).write_text(json.dumps(document, indent=2) + "\n", encoding="ascii", newline="\n")


def write_licences(origin: Origin, inventories: Mapping[str, ArtifactInventory], folder: Path) -> None:
    """Each text once, under the names of all that it is for."""
    owners: dict[str, list[str]] = {}
    for each in origin.compiled_in:
        for file in each.package.notices:
            owners.setdefault(file.read_text("utf-8", "replace"), []).append(f"{each.package.name}: {file.name}")
    for artifact, inventory in inventories.items():
        for path, text in inventory.notices.items():
            owners.setdefault(text, []).append(f"{artifact}: {path}")
    sections = ("\n".join(["=" * 100, *names, "=" * 100, text.strip(), "", ""]) for text, names in owners.items())
    (folder / LICENCES).write_text("".join(sections), encoding="utf-8", errors="replace", newline="\n")


def _artifact(artifact: Artifact, inventory: ArtifactInventory | None) -> Component:
    files = (
        [{"type": "file", "name": path, "hashes": _hashes(sha)} for path, sha in inventory.natives.items()]
        if inventory
        else []
    )
    return {
        "type": {"bundle": "application", "symbols": "file"}.get(artifact.kind, "library"),
        "bom-ref": f"artifact:{artifact.path}",
        "name": artifact.path,
        "hashes": _hashes(artifact.sha256),
        "properties": _properties(role=artifact.kind),
        "components": files,
    }


def _parts(inventory: ArtifactInventory) -> Iterator[Component]:
    for each in inventory.packages:
        yield _described(each, "bundled" if each.package.purl else "model")
    libraries: dict[Package, list[str]] = {}
    for name, package in inventory.grafts.items():
        libraries.setdefault(package or Package(name, None, None, None), []).append(name)
    for package, names in libraries.items():
        yield _described(Input(package), "grafted", libraries=" ".join(names))


def _described(source: Input, role: str, **more: str) -> Component:
    package = source.package
    patches = [
        {"type": "unofficial", "diff": {"text": {"content": f"{name} sha256:{sha}"}}}
        for name, sha in source.patches.items()
    ]
    component = {
        "type": "machine-learning-model" if role == "model" else "library",
        "bom-ref": f"{role}:{package.purl or package.name}:{source.sha256 or source.commit or ''}",
        "name": package.name,
        "version": package.version,
        "purl": package.purl,
        "licenses": package.license and [{"license": {"name": package.license}}],
        "hashes": source.sha256 and _hashes(source.sha256),
        "pedigree": patches and {"patches": patches},
        "properties": _properties(role=role, source=source.address, commit=source.commit, **more),
    }
    return {key: value for key, value in component.items() if value}


def _hashes(sha256: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": sha256}]


def _properties(**values: str | None) -> list[dict[str, str]]:
    return [{"name": f"ortbuild:{name}", "value": value} for name, value in values.items() if value]
