"""A bundle's way through the stages: build and repair, audit, prove, pack."""

from pathlib import Path

from ortbuild.binary.contents import Contents
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.pipeline.context import BuildContext
from ortbuild.pipeline.fetch import FetchedBundle
from ortbuild.pipeline.outputs import PendingOutput
from ortbuild.pipeline.preflight import Prepared
from ortbuild.progress import log
from ortbuild.results import errors_in
from ortbuild.runners import Runner
from ortbuild.stages.audit import audit_contents
from ortbuild.stages.bundle.build import build_app, describe_bundled
from ortbuild.stages.bundle.engines import EngineTools
from ortbuild.stages.bundle.formats import find_format
from ortbuild.stages.bundle.launcher import CHECK_IMPORTS
from ortbuild.stages.repair import repair, repair_fingerprint
from ortbuild.stages.report.inventory import read_inventory
from ortbuild.stages.verify.launcher import AppUnderTest
from ortbuild.stages.verify.proof import prove


def add_bundle(
    context: BuildContext,
    output: PendingOutput,
    fetched: FetchedBundle,
    runtime: StoredWheel,
    prepared: Prepared,
    container: Runner | None,
) -> None:
    """Make the bundle and add it to the output. It is written even if it fails its checks, so it can be inspected."""
    plan = context.plan
    timing = context.stopwatch.timing
    settings = fetched.inputs.settings
    bundle_format = find_format(settings.options.format)
    name = bundle_format.file_name(settings)

    log.info("Bundling %s", settings.name)
    with timing("bundle"):
        tools = _engine_tools(context, fetched, name, container)
        app, report = build_app(fetched.inputs, runtime, tools)
    contents = Contents(app.folder, name, plan.repair.target)
    with timing("audit"):
        report += audit_contents(contents, plan.providers, python=settings.python)

    single_file = None
    if not errors_in(report.findings):
        if bundle_format.is_single_program and app.as_single_file:
            with timing("bundle"):
                single_file = app.as_single_file()
        test = settings.options.test
        under_test = AppUnderTest(
            launcher=settings.launcher_name,
            arguments=[CHECK_IMPORTS] if test is None else test,
            only_imports=test is None,
            probe_program=app.probe_program,
            single_file=single_file,
        )
        with timing("proof"):
            report += prove(
                context.store, fetched.testbed, contents, prepared.cases, prepared.inputs.proof.options, under_test
            )

    if app.probe_program:  # only the proof needs it
        (app.folder / app.probe_program).unlink()
        contents = contents.rescanned()
    with timing("pack"):
        if bundle_format.is_single_program and not single_file:  # it failed before there was one
            bundle_format = find_format("dir")
        bundle_format.write(single_file or app.folder, output.folder / name, settings)
        bundled = describe_bundled(context.store, fetched.inputs, contents)
        inventory = read_inventory(contents, bundled)
    output.add(name, "bundle", report, inventory)


def _engine_tools(context: BuildContext, fetched: FetchedBundle, name: str, container: Runner | None) -> EngineTools:
    settings = context.plan.repair.with_libraries(fetched.inputs.libraries)
    work = context.scratch / "bundle"
    work.mkdir()

    def repair_folder(folder: Path) -> Contents:
        return repair(context.fetcher, settings, Contents(folder, name, settings.target))

    repair_key = repair_fingerprint(context.fetcher, settings)
    return EngineTools(context.fetcher, work, repair_folder, repair_key, container)
