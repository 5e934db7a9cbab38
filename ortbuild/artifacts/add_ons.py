"""The packages that a recipe adds to ONNX Runtime: provider plugins and custom operators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ortbuild.artifacts.settings import AssembleSettings, PluginPackage
from ortbuild.binary.archives.wheel import WheelTree
from ortbuild.errors import BadInput
from ortbuild.inputs import lock_keys
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels.fetch import StoredWheel, fetch_wheels
from ortbuild.inputs.wheels.markers import applies_to
from ortbuild.inputs.wheels.operator_packages import OperatorPackage, operator_package
from ortbuild.providers.plugins import FIRST_WITH_PLUGINS, plugins_in
from ortbuild.recipe import KeyOrigins
from ortbuild.store import Store
from ortbuild.targets import Target, series
from ortbuild.targets.source_ranges import newest_release


@dataclass(frozen=True)
class AddOnSettings:
    plugins: tuple[str, ...]
    custom_ops: tuple[str, ...]
    """Both hold requirements."""
    origins: KeyOrigins


@dataclass(frozen=True)
class AddOns:
    plugins: tuple[PluginPackage, ...]
    operator_packages: tuple[OperatorPackage, ...]

    @property
    def wheels(self) -> list[StoredWheel]:
        return [package.wheel for package in self.plugins] + [package.wheel for package in self.operator_packages]

    @property
    def plugin_pins(self) -> list[str]:
        return [plugin.pin for plugin in self.plugins]

    @property
    def library_folders(self) -> list[Path]:
        """The folders with the libraries that the custom operators link with."""
        return [folder for package in self.operator_packages for folder in package.library_folders]

    def added_to(self, settings: AssembleSettings) -> AssembleSettings:
        return replace(settings, plugins=self.plugins, operator_packages=self.operator_packages)


def fetch_add_ons(fetcher: Fetcher, settings: AddOnSettings, target: Target, python: str, version: str) -> AddOns:
    """Fetch the packages for one target and Python. `version` is ONNX Runtime's."""

    def fetch(key: str, purpose: str, requirements: Sequence[str]) -> list[StoredWheel]:
        wanted = [text for text in requirements if applies_to(Requirement(text), target, python)]
        if not wanted:
            return []
        try:
            wheels = fetch_wheels(fetcher, purpose, wanted, target, python, dependencies=False)
        except BadInput as error:
            raise settings.origins.error(key, error.message, error.fix) from error
        order = [canonicalize_name(Requirement(text).name) for text in wanted]
        return sorted(wheels, key=lambda wheel: order.index(canonicalize_name(wheel.project)))

    plugin_wheels = fetch("plugins", lock_keys.PLUGINS, settings.plugins)
    plugins = [_plugin_package(fetcher.store, wheel, version, settings.origins) for wheel in plugin_wheels]

    operator_packages = []
    for wheel in fetch("custom_ops", lock_keys.CUSTOM_OPS, settings.custom_ops):
        package = operator_package(fetcher.store, wheel, target)
        if not package.libraries:
            problem = f"{wheel.name} has no library that exports RegisterCustomOps."
            raise settings.origins.error("custom_ops", problem, "For a file of that name, write `./` before it.")
        operator_packages.append(package)
    return AddOns(tuple(plugins), tuple(operator_packages))


def _plugin_package(store: Store, wheel: StoredWheel, version: str, origins: KeyOrigins) -> PluginPackage:
    tree = WheelTree(wheel.unpacked(store))
    providers = plugins_in([tree.root])
    if not providers:
        problem = f"{wheel.name} is no provider plugin: it lacks get_library_path or get_ep_name."
        raise origins.error("plugins", problem, "Name a package such as onnxruntime-ep-webgpu.")

    fix = f"Use a newer ONNX Runtime, such as {newest_release()}."
    if series(version) < series(FIRST_WITH_PLUGINS):
        raise origins.error("plugins", f"they need ONNX Runtime {FIRST_WITH_PLUGINS}, and this is {version}.", fix)
    for line in tree.metadata.get_all("Requires-Dist", []):
        requirement = Requirement(line)
        is_runtime = requirement.name == "onnxruntime" and not requirement.marker
        if is_runtime and not requirement.specifier.contains(version, prereleases=True):
            raise origins.error("plugins", f"{wheel.project} needs {requirement}, and this is {version}.", fix)
    return PluginPackage(wheel, module=str(providers[0].plugin_module))
