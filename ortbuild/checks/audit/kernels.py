"""Checking a model against the kernels that a reduced build has left out."""

from collections.abc import Iterator, Sequence

from ortbuild.binary.contents import Contents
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


def check_kernels(store: Store, contents: Contents, left_out: Sequence[Kernel], model: ModelInfo) -> Iterator[Finding]:
    """Report the model's operators, as the optimizer leaves them, whose kernels are left out."""
    try:
        operators = observed_operators(model, _official_optimizer(store, contents))
    except OrtbuildError as error:
        operators = operators_in(model.path)
        message = f"Only the operators as written were checked, not those that the optimizer adds. {error.message}"
        yield Finding("kernels-unchecked", "warning", str(model.path), message, error.fix)

    unsupported = [operator for operator in operators if any(kernel.serves(operator) for kernel in left_out)]
    if unsupported:
        names = ", ".join(str(operator) for operator in sorted(unsupported))
        message = f"This reduced build is missing kernels that the model needs: {names}."
        fix = "Add the model to the recipe's `models`, with `operators: models`, and build again."
        yield Finding("kernel-missing", "error", str(model.path), message, fix)


def _official_optimizer(store: Store, contents: Contents) -> Optimizer:
    """Return the graph optimizer of the official release that has the artifact's version."""
    reference = fetch_reference(Fetcher(store), contents.runtime_version)
    custom_ops = CustomOps.in_artifact(Fetcher(store), contents)
    return Optimizer(store, reference, contents.target, SessionSettings(), custom_ops)
