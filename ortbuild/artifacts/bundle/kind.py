"""The steps of a bundle."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ortbuild.artifacts.base import ArtifactBuild, Workbench
from ortbuild.artifacts.bundle.build import build_app, describe_bundled
from ortbuild.artifacts.bundle.engines.base import BuiltApp, EngineTools
from ortbuild.artifacts.bundle.formats import find_format
from ortbuild.artifacts.bundle.formats.base import AppToPack, BundleFormat, InstallRequest, package_name
from ortbuild.artifacts.bundle.inputs import BundleInputs, fetch_bundle_inputs
from ortbuild.artifacts.bundle.launcher import CHECK_IMPORTS, CHECK_WINDOW
from ortbuild.artifacts.bundle.prepared import prepared_cases, prepared_files, prove_blocked_forms, with_prepared_models
from ortbuild.artifacts.bundle.settings import BundleSettings
from ortbuild.artifacts.identifier import write_identifier
from ortbuild.artifacts.runtime import RuntimeInputs
from ortbuild.binary.contents import Contents
from ortbuild.checks.audit import audit_contents
from ortbuild.checks.proof.app.launcher import ADD_A_TEST, AppUnderTest
from ortbuild.checks.proof.app.models import AppModels
from ortbuild.checks.proof.proof import prove
from ortbuild.checks.proof.settings import ProofSettings, check_model_names, named_input_files
from ortbuild.checks.proof.testbed import Testbed, fetch_testbed
from ortbuild.errors import MissingPrerequisiteError
from ortbuild.inputs.wheels.fetch import StoredWheel
from ortbuild.models.optimized import Optimizer
from ortbuild.models.prepared import Preparer
from ortbuild.output.report.inventory import ArtifactInventory, read_inventory
from ortbuild.providers import is_cpu_only
from ortbuild.recipe import Recipe
from ortbuild.repairs import repair, repair_fingerprint
from ortbuild.results import Report
from ortbuild.runners import Runner
from ortbuild.targets import Target
from ortbuild.yamlfile import OneOrMany


@dataclass(frozen=True)
class RecordedApp:
    """What it takes to install and test the app. The manifest keeps it for a later proof."""

    format: OneOrMany[str]
    """In the order of the output's bundles."""
    package: str
    """Its name for dpkg or Docker."""
    depends: Sequence[str]
    desktop: bool | None
    has_own_python: bool
    test: AppUnderTest
    prepared: Mapping[str, str] = field(default_factory=dict)
    """The place of each prepared model in the app's folder, by its name in the proofs."""

    def install_request(self, file: Path, target: Target, python: str, runner: Runner, scratch: Path) -> InstallRequest:
        arguments = [CHECK_IMPORTS] if self.test.window_arguments else self.test.arguments  # a container has no display
        return InstallRequest(file, self.package, target, python, self.depends, runner, scratch, arguments)


class BundleBuild(ArtifactBuild):
    kind = "bundle"
    product = "wheel"

    inputs: BundleInputs
    _app: BuiltApp
    _format_name: str
    _inventory: ArtifactInventory
    _single_file: Path | None = None
    _preparer: Preparer | None = None
    _prepared: Mapping[str, str] = {}

    @property
    def _settings(self) -> BundleSettings:
        return self.inputs.settings

    @property
    def _format(self) -> BundleFormat:
        return find_format(self._format_name)

    @property
    def unpackable_files(self) -> Sequence[Path]:
        is_only_a_program = all(find_format(name).is_single_program for name in self._settings.options.format)
        return () if is_only_a_program else self.contents.files

    @property
    def recorded(self) -> RecordedApp:
        settings = self._settings
        options = settings.options
        test = AppUnderTest(
            launcher=settings.launcher_name,
            arguments=[CHECK_IMPORTS] if options.test is None else options.test,
            only_imports=options.test is None,
            probe_program=self._app.probe_program,
            window_arguments=[CHECK_WINDOW, settings.toolkit] if settings.toolkit else [],
            has_console=options.console,
        )
        return RecordedApp(
            format=options.format,
            package=package_name(settings),
            depends=options.depends,
            desktop=settings.target.desktop,
            has_own_python=settings.bundles_python,
            test=test,
            prepared=self._prepared,
        )

    @classmethod
    def check_recipe(cls, recipe: Recipe) -> None:
        if recipe.plugins and recipe.bundle and recipe.bundle.engine == "pyinstaller":
            problem = "the pyinstaller engine does not bundle them."
            raise recipe.origins.error("plugins", problem, "Remove `bundle.engine`.")
        if recipe.bundle and recipe.bundle.prepare_models and (recipe.plugins or not is_cpu_only(recipe.providers)):
            problem = "it is for the cpu provider alone, since each other one optimizes a model in its own way."
            raise recipe.origins.error("bundle.prepare_models", problem, "Remove it.")

    def fetch(self, inputs: RuntimeInputs) -> None:
        plan = self.plan
        assert plan.bundle
        fetched = fetch_bundle_inputs(self.fetcher, plan.bundle, inputs.requirements, inputs.add_ons.plugin_pins)
        self.inputs = replace(fetched, libraries=[*fetched.libraries, *inputs.gpu_libraries])
        testbed = fetch_testbed(
            self.fetcher,
            self._settings.target,
            inputs.python,
            [],  # the bundle holds all of its requirements
            plan.proof.options,
            own_python=self._settings.bundles_python,
            clean=not (plan.proof.options.needs_a_device or plan.add_ons.plugins),  # a clean root has no drivers
        )
        self.testbed = inputs.with_references(self.fetcher, testbed, plan.target)

    def with_own_models(self, proof: ProofSettings) -> ProofSettings:
        proof = replace(proof, found={file: place for place, file in self._settings.found_models.items()})
        verify = proof.options.verify
        where = partial(self.plan.origins.where, "verify")
        check_model_names(verify, proof.model_files, partial(where, "models"))
        named_files = named_input_files(verify, proof.model_files, partial(where, "inputs"))
        return replace(proof, input_files={**proof.input_files, **named_files})

    def preflight(self, inputs: RuntimeInputs) -> None:
        super().preflight(inputs)
        if inputs.proof.options.verify.required and self._settings.options.test is None:
            where = self.plan.origins.where("bundle")
            message = f"{where}: the recipe requires a proof, and an app without a test is not run."
            raise MissingPrerequisiteError(message, ADD_A_TEST)

        if self._settings.options.prepare_models:
            proof = inputs.proof
            optimizer = Optimizer(
                self.store, inputs.reference, self.plan.target, proof.options.session, proof.custom_ops
            )
            self._preparer = Preparer(optimizer)
            settings, self._prepared = with_prepared_models(self._settings, inputs, self._preparer)
            self.inputs = replace(self.inputs, settings=settings)

    def make(self, bench: Workbench) -> Report:
        settings = self._settings
        name = find_format(settings.options.format[0]).file_name(settings)

        # The fetch may have found that the app needs a desktop.
        target = self.plan.repair.target.model_copy(update={"desktop": settings.target.desktop})
        repair_settings = replace(self.plan.repair.with_libraries(self.inputs.libraries), target=target)

        def repair_folder(folder: Path) -> Contents:
            return repair(self.fetcher, repair_settings, Contents(folder, name, target))

        work = bench.lasting / "bundle"
        work.mkdir()
        repair_key = repair_fingerprint(self.fetcher, repair_settings)
        tools = EngineTools(self.fetcher, work, repair_folder, repair_key, bench.container)
        wheel = StoredWheel(bench.product.path.name, bench.product.path, bench.product.sha256)
        self._app, report = build_app(self.inputs, wheel, tools)
        self.contents = Contents(self._app.folder, name, target)
        return report + Report(settings.app.left_out)

    def audit(self, bench: Workbench) -> Report:
        return audit_contents(self.contents, self.plan.providers, python=self._settings.python)

    def in_each_format(self) -> Sequence[ArtifactBuild]:
        builds = []
        for format_name in self._settings.options.format:
            build = copy(self)
            build._format_name = format_name
            name = build._format.file_name(self._settings)
            if name != self.contents.name:  # the first keeps the binaries that the audit has read
                build.contents = replace(self.contents, name=name)
            if format_name != "oci":
                build.inputs = replace(self.inputs, image_root=None)
            builds.append(build)
        return builds

    def pack(self, bench: Workbench, destination: Path, *, has_errors: bool) -> Report:
        write_identifier(self.contents, self._packaging)
        bundle_format = self._format
        if bundle_format.is_single_program:
            if self._app.as_single_file and not has_errors:
                self._single_file = self._app.as_single_file()
                self.plan.signer.sign_binary(self._single_file, bench.scratch)
            else:
                bundle_format = find_format("dir")

        providers = self.plan.providers
        with self._shipped_contents(bench.scratch) as shipped:
            source = self._single_file or self._app.folder
            to_pack = AppToPack(source, shipped, self._settings, providers, self.inputs.image_root)
            report = bundle_format.write(to_pack, destination)
            self._inventory = read_inventory(shipped, describe_bundled(self.store, self.inputs, shipped, providers))
        return report or Report()

    @property
    def _packaging(self) -> object:
        """What a package or an image has besides the app's folder."""
        settings = self._settings
        system = self.inputs.image_root.packages if self.inputs.image_root else ()
        options = settings.options.model_dump(mode="json", include={"version", "maintainer", "depends", "service"})
        return [options, settings.description, [pin.sha256 for pin in system]]

    @contextmanager
    def _shipped_contents(self, scratch: Path) -> Iterator[Contents]:
        """A frozen app has a second program, which only the proof needs."""
        if not self._app.probe_program:
            yield self.contents
            return
        probe = self._app.folder / self._app.probe_program
        set_aside = probe.rename(scratch / probe.name)
        yield self.contents.rescanned()
        set_aside.rename(probe)

    def inventory(self) -> ArtifactInventory:
        return self._inventory

    def prove(self, bench: Workbench, packed: Path) -> Report:
        """A package is installed first. An archive holds just what is in the app's folder."""
        settings = self._settings
        testbed = self.testbed
        contents = self.contents
        report = Report()
        if self._format.install and isinstance(testbed, Testbed):
            request = self.recorded.install_request(
                packed, settings.target, settings.python, testbed.runner, bench.scratch
            )
            folder, runner, report = self._format.install(request)
            if not folder:
                return report
            testbed = replace(testbed, runner=runner)
            contents = Contents(folder, contents.name, contents.target)

        proof = bench.inputs.proof
        cases = bench.cases
        prepared = prepared_files(self._prepared, contents)
        if self._preparer:
            cases = prepared_cases(cases, prepared, self._preparer, bench.scratch)
            of_blocked, cases = prove_blocked_forms(
                testbed, contents, cases, proof.options, self._preparer, lambda: self.inputs.host_python
            )
            report += of_blocked

        under_test = replace(self.recorded.test, single_file=self._single_file)
        app_models = AppModels(self.store, proof, bench.inputs.reference, list(prepared.values()))
        return report + prove(self.store, testbed, contents, cases, proof.options, under_test, app_models)

    def usage(self, file: str) -> list[list[str]]:
        return self._format.usage(self._settings, file)


KIND = BundleBuild
