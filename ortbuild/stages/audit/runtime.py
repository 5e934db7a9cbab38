"""Rules: is ONNX Runtime itself whole, alone, and able to load the models?"""

from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from ortbuild.binary.layout import needs_numpy1
from ortbuild.errors import BadInput
from ortbuild.models.info import ModelInfo, read_model
from ortbuild.providers.dependency_graph import absent_parts
from ortbuild.results import Finding
from ortbuild.stages.audit.context import AuditContext, rule


@rule
def provider_libraries(context: AuditContext) -> Iterator[Finding]:
    runtime = context.contents.runtime
    if runtime is None or runtime.path not in context.contents.binaries:
        return
    for name, provider in absent_parts(context.graph).items():
        path = context.contents.relative(runtime.path.with_name(name))
        restore = "`ortbuild repair --lib-path WHEEL` restores it from the wheel that it came from."
        if provider is None:
            message = f"{name} is not beside ONNX Runtime, which opens it by name to load any provider."
            yield Finding("provider-library-missing", "error", path, message, restore)
        else:
            message = f"{provider.name} is asked for, and {name} is not beside ONNX Runtime."
            fix = f"Start from {provider.distribution or 'a source build'}. If it was left out: {restore}"
            yield Finding("provider-missing", "error", path, message, fix)
    imports = " ".join((*runtime.needed, *runtime.delayed)).lower()
    for provider in context.graph.asked:
        if provider.linked_with and provider.linked_with not in imports:
            message = f"It was built without {provider.name}."
            yield context.finding("provider-missing", runtime, message, f"Start from {provider.distribution}.")


@rule
def one_flavour(context: AuditContext) -> Iterator[Finding]:
    relative = context.contents.relative
    records = [file for file in context.contents.files if file.name == "RECORD" and file.parent.suffix == ".dist-info"]
    owners = [file.parent for file in records if b"\nonnxruntime/capi/" in b"\n" + file.read_bytes()]
    for copies in (owners, [module.path for module in context.contents.modules]):
        if len(copies) > 1:
            yield Finding(
                "two-flavours",
                "error",
                relative(copies[1]),
                f"There is more than one ONNX Runtime: {', '.join(map(relative, copies))}. "
                "They overwrite one another's files.",
                "Remove them all, then install one. Install what requires `onnxruntime` with --no-deps.",
            )
            return


@rule
def numpy_abi(context: AuditContext) -> Iterator[Finding]:
    for module in filter(needs_numpy1, context.contents.modules):
        message = "It is built against NumPy 1, and fails or crashes with NumPy 2"
        if wheel := context.contents.wheel:
            if all(map(_admits_numpy2, wheel.metadata.get_all("Requires-Dist", []))):
                fix = "Install it with numpy<2. `ortbuild build` writes that cap into the wheel."
                yield context.finding("numpy-abi", module, f"{message}, which its metadata allows.", fix, "warning")
        elif _carries_numpy2(module.path.parents[2]):
            fix = "Carry numpy<2, or ONNX Runtime 1.19 or later."
            yield context.finding("numpy-abi", module, f"{message}, which lies beside it.", fix)


def _admits_numpy2(line: str) -> bool:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return True
    return requirement.name.lower() != "numpy" or requirement.specifier.contains("2.0.0")


def _carries_numpy2(site: Path) -> bool:
    """Frozen apps have no metadata, so the place of NumPy's compiled core decides."""
    return any(file.suffix in (".so", ".pyd") for file in site.glob("numpy/_core/_multiarray_umath*"))


@rule
def models(context: AuditContext) -> Iterator[Finding]:
    for path in context.models:
        yield from _judge(context, read_model(path), str(path))
    # An app's own models; those of its packages, such as test data, are not its concern.
    packages = [file.parent.parent for file in context.contents.files if file.parent.suffix == ".dist-info"]
    sites = {*packages, *(module.path.parents[1] for module in context.contents.modules)}
    for path in context.contents.files:
        if path.suffix == ".onnx" and not any(map(path.is_relative_to, sites)):
            try:
                yield from _judge(context, read_model(path), context.contents.relative(path))
            except BadInput as error:
                message = "It is truncated, or not an ONNX model."
                yield Finding("model-damaged", "error", context.contents.relative(path), message, error.fix)


def _judge(context: AuditContext, model: ModelInfo, path: str) -> Iterator[Finding]:
    for problem in model.data_problems():
        message = f"The model cannot load: {problem}."
        yield Finding("model-data", "error", path, message, "Keep the model and all of its data files together.")
    if (version := context.contents.runtime_version) and (refusal := model.too_new_for(version)):
        yield Finding("model-too-new", "error", path, *refusal)
