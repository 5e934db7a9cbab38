"""What keeps a machine from building a plan, found without a network."""

from ortbuild.bundle.frozen import freezing_lacks
from ortbuild.errors import OrtbuildError
from ortbuild.plan import Plan
from ortbuild.source import toolchain
from ortbuild.store import Store


def compile_lacks(plan: Plan, store: Store) -> list[OrtbuildError]:
    if not (source := plan.recipe.runtime.source):
        return []
    with store.scratch() as scratch:
        return toolchain.lacks(plan, source, scratch)


def host_lacks(plan: Plan, store: Store) -> list[OrtbuildError]:
    bundle = plan.recipe.bundle
    return compile_lacks(plan, store) + (freezing_lacks(plan) if bundle and bundle.engine == "pyinstaller" else [])
