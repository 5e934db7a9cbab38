"""A bundle's way through the stages: make, repair, audit, prove, pack."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild.binary.contents import Contents, share_tree
from ortbuild.binary.pack import write_folder, write_tar, write_zip
from ortbuild.binary.wheel import WheelTree
from ortbuild.bundle import interpreter, portable
from ortbuild.bundle.app import collect_app
from ortbuild.bundle.frozen import PROBE, Freezer
from ortbuild.bundle.gather import BundleInputs, gather_bundle
from ortbuild.bundle.launcher import CHECK_IMPORTS, launcher_name
from ortbuild.bundle.needs import modules_to_drop, unmet_needs
from ortbuild.checks.audit import audit_contents
from ortbuild.checks.launch import prove_launcher
from ortbuild.checks.subject import APP
from ortbuild.checks.verify import Demands, prove
from ortbuild.files import link_or_copy
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.models.reference import Case
from ortbuild.pipeline.finishing import repair_settings, repaired
from ortbuild.pipeline.planning import read_models
from ortbuild.pipeline.provenance import bundled_packages
from ortbuild.pipeline.proving import Testbed, fetch_testbed
from ortbuild.plan import Plan
from ortbuild.progress import log, timed
from ortbuild.providers import find_provider
from ortbuild.recipe import Bundle
from ortbuild.report.makeup import Makeup, read_makeup
from ortbuild.results import Report, errors_in
from ortbuild.runners import Runner, choose_runner
from ortbuild.runners.host import HostRunner
from ortbuild.store import fingerprint
from ortbuild.targets import host


@dataclass(frozen=True)
class BundleJob:
    inputs: BundleInputs
    testbed: Testbed


def fetch_bundle(
    fetcher: Fetcher, plan: Plan, bundle: Bundle, python: str, requirements: Sequence[str], libraries: Sequence[Path]
) -> BundleJob:
    app = collect_app(plan, bundle, read_models(plan.recipe))
    inputs = gather_bundle(fetcher, plan, bundle, app, python, requirements)
    inputs = replace(inputs, libraries=[*inputs.libraries, *libraries])
    if inputs.prefix:
        interpreter.check_prefix(inputs.prefix, plan.target, python, plan.recipe.where("bundle", "python"))
    # A clean root has no drivers.
    options = plan.recipe.provider_options
    clean = not any(find_provider(name).device(options.get(name, {})) for name in plan.providers)
    device, own_python = plan.recipe.verify.device, inputs.prefix is not None
    return BundleJob(
        inputs,
        fetch_testbed(
            fetcher, plan.target, python, [], device, providers=plan.providers, own_python=own_python, clean=clean
        ),
    )


@dataclass(frozen=True)
class BundleMaker:
    plan: Plan
    job: BundleJob
    fetcher: Fetcher
    cases: Sequence[Case]
    demands: Demands
    container: Runner | None

    @property
    def name(self) -> str:
        """The artifact's."""
        kind = self.job.inputs.settings.format
        if kind in ("zip", "tar.gz"):
            return f"{self.plan.app_name}-{self.plan.target.name}.{kind}"
        return launcher_name(self.plan) if kind == "onefile" else self.plan.app_name

    def make(self, runtime: StoredWheel, work: Path, out: Path, times: dict[str, float]) -> tuple[Report, Makeup]:
        """Write the bundle into `out`, even if it fails its checks."""
        plan, inputs, onefile = self.plan, self.job.inputs, None
        log.info("Bundling %s", plan.app_name)
        with timed(times, "bundle"):
            contents, freezer, report = self._put_together(runtime, work)
        with timed(times, "audit"):
            report += audit_contents(contents, plan.providers, python=inputs.python)
        if not errors_in(report.findings):
            with timed(times, "bundle"):
                onefile = freezer.onefile(contents.root) if freezer and inputs.settings.format == "onefile" else None
            with timed(times, "proof"):
                report += self._prove(contents, onefile)
        if freezer:
            (contents.root / self._probe_name).unlink()
            contents = contents.again()
        with timed(times, "pack"):
            self._pack(onefile or contents.root, out / self.name)
            packages = bundled_packages(self.fetcher.store, inputs, contents, read_models(plan.recipe))
            return report, read_makeup(contents, packages)

    def _put_together(self, runtime: StoredWheel, work: Path) -> tuple[Contents, Freezer | None, Report]:
        plan, inputs, store = self.plan, self.job.inputs, self.fetcher.store
        wheels = [WheelTree(wheel.unpacked(store)) for wheel in (runtime, *inputs.packages)]
        dropped = modules_to_drop(store, plan, inputs, wheels)
        report = Report(tuple(unmet_needs(plan, inputs, wheels)))
        if inputs.settings.engine == "portable" or not inputs.prefix:
            return self._portable(wheels, dropped, work / "bundle"), None, report
        is_native = plan.target.system == host().system
        runner = (self.container or HostRunner(None)) if is_native else choose_runner(self.fetcher, plan.target, None)
        freezer = Freezer(plan, inputs, runner, work / "freeze")
        tools = [WheelTree(wheel.unpacked(store)) for wheel in inputs.freezer]
        # A package that the app has too keeps the app's version.
        tools = [tool for tool in tools if tool.name.lower() not in {wheel.name.lower() for wheel in wheels}]
        return self._repaired(freezer.onedir(inputs.prefix, [*tools, *wheels])), freezer, report

    @property
    def _probe_name(self) -> str:
        return PROBE + (".exe" if self.plan.target.os == "windows" else "")

    def _contents(self, folder: Path) -> Contents:
        return Contents(folder, self.name, self.plan.bare_target)

    def _repaired(self, folder: Path) -> Contents:
        return repaired(self.plan, self.fetcher, self._contents(folder), self.job.inputs.libraries)

    def _portable(self, wheels: Sequence[WheelTree], dropped: Sequence[str], folder: Path) -> Contents:
        plan, inputs = self.plan, self.job.inputs

        def make_runtime(layer: Path) -> None:
            portable.make_runtime(plan, inputs, wheels, dropped, layer)
            self._repaired(layer)

        parts = [[wheel.root for wheel in wheels], inputs.libraries, inputs.prefix_identity, inputs.python]
        key = [parts, dropped, inputs.settings.prune, inputs.settings.keep, repair_settings(plan, self.fetcher)]
        share_tree(self.fetcher.store.tree(f"app-runtime-{fingerprint(key)}", make_runtime), folder)
        portable.add_app(plan, inputs, folder)
        has_native_code = Contents(folder / portable.APP, portable.APP, plan.target).binaries
        return self._repaired(folder) if has_native_code else self._contents(folder)

    def _prove(self, contents: Contents, onefile: Path | None) -> Report:
        testbed, test = self.job.testbed, self.job.inputs.settings.test
        launcher = f"{APP}/{launcher_name(self.plan)}"
        with testbed.installed(self.fetcher.store, contents) as subject:
            if contents.frozen_folder:
                frozen = replace(subject.installation, interpreter=f"{APP}/{self._probe_name}", extension=None)
                subject = replace(subject, installation=frozen)
            report = prove(subject, testbed.runner, self.cases, self.demands)
            if onefile:
                link_or_copy(onefile, subject.job / (launcher := f"onefile-{onefile.name}"))
            return report + prove_launcher(subject, testbed.runner, launcher, [CHECK_IMPORTS] if test is None else test)

    def _pack(self, made: Path, destination: Path) -> None:
        """Always a real copy: an edit to the output must not reach the store."""
        kind = self.job.inputs.settings.format
        if made.is_file():
            shutil.copyfile(made, destination)
            destination.chmod(0o755)
        elif kind in ("zip", "tar.gz"):
            (write_zip if kind == "zip" else write_tar)(made, destination, self.plan.app_name)
        else:
            write_folder(made, destination)
