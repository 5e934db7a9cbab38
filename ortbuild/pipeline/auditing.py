"""The audit of an artifact that anyone may have made, and the opening that repair and verify share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ortbuild import yamlfile
from ortbuild.binary.contents import Contents, open_artifact
from ortbuild.checks.audit import audit_contents
from ortbuild.models.info import ModelInfo, read_model
from ortbuild.models.left_out import read_left_out
from ortbuild.providers import find_provider
from ortbuild.results import Finding, Report
from ortbuild.store import Store
from ortbuild.targets import TargetSettings, load_target

PathLike = str | Path


@contextmanager
def opened(artifact: PathLike, target: PathLike, *, private: bool = False) -> Iterator[tuple[Store, Contents]]:
    machine, store = load_target(target), Store()
    with store.scratch() as scratch:
        yield store, open_artifact(Path(artifact), machine, scratch, private=private)


def provider_names(providers: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(find_provider(name).name for name in providers)) or ["cpu"]


def python_version(python: str | None) -> str | None:
    return yamlfile.validate(TargetSettings, {"python": python}, "--python", "Correct the option.").python


def audit(
    artifact: PathLike,
    target: PathLike,
    *,
    models: Sequence[PathLike] = (),
    providers: Sequence[str] = (),
    python: str | None = None,
) -> Report:
    """Judge, without running anything, whether a wheel, folder or archive will load on `target`."""
    names, python = provider_names(providers), python_version(python)
    paths = [Path(model) for model in models]
    with opened(artifact, target) as (store, contents):
        report = audit_contents(contents, names, paths, python)
        return Report(missing_kernels(store, contents, [read_model(path) for path in paths])) + report


def missing_kernels(store: Store, contents: Contents, models: Sequence[ModelInfo]) -> tuple[Finding, ...]:
    """Of a reduced build. What the optimizer adds shows only in a run of the official runtime."""
    if not (models and contents.runtime and (left_out := read_left_out(contents.runtime.path))):
        return ()
    from ortbuild.checks.kernels import judge_kernels  # with the fetching code, which other audits do without

    return judge_kernels(store, contents, left_out, models)
