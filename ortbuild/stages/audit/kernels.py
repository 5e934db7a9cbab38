"""Which kernels a model needs that a reduced build left out."""

from collections.abc import Iterator, Sequence

from ortbuild.binary.contents import Contents
from ortbuild.binary.layout import custom_ops_in
from ortbuild.errors import OrtbuildError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.models.info import ModelInfo
from ortbuild.models.left_out import Kernel
from ortbuild.models.operators import observed_operators, operators_in
from ortbuild.models.optimized import Optimizer
from ortbuild.models.reference import CustomOps, fetch_reference
from ortbuild.recipe import SessionSettings
from ortbuild.results import Finding
from ortbuild.store import Store


def judge_kernels(
    store: Store, contents: Contents, left_out: Sequence[Kernel], models: Sequence[ModelInfo]
) -> tuple[Finding, ...]:
    return tuple(finding for model in models for finding in _judge(store, contents, left_out, model))


def _judge(store: Store, contents: Contents, left_out: Sequence[Kernel], model: ModelInfo) -> Iterator[Finding]:
    try:
        reference = fetch_reference(Fetcher(store), contents.runtime_version)
        ops = CustomOps.of(custom_ops_in(contents), contents.target)
        needed = observed_operators(model, Optimizer(store, reference, contents.target, SessionSettings(), ops))
    except OrtbuildError as error:
        needed = operators_in(model.path)
        message = f"Only the operators as written were checked, not those that the optimizer adds. {error.message}"
        yield Finding("kernels-unchecked", "warning", str(model.path), message, error.fix)
    if missing := sorted(each for each in needed if any(kernel.serves(each) for kernel in left_out)):
        yield Finding(
            "kernel-missing",
            "error",
            str(model.path),
            f"This reduced build lacks kernels that the model needs: {', '.join(map(str, missing))}.",
            "Add the model to the recipe's `models`, with `operators: models`, and build again.",
        )
