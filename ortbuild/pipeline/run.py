"""One plan, from its inputs to its output folder."""

import shutil
from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from pathlib import Path

from ortbuild.binary.contents import Contents, open_artifact
from ortbuild.containers.choice import BuildContainer
from ortbuild.containers.launcher import run_in_container
from ortbuild.errors import BuildFailed, MissingPrerequisiteError
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.provenance import Origin, describe_published, describe_wheel
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.pipeline.built_from import Facts, describe_plan
from ortbuild.pipeline.bundle import add_bundle
from ortbuild.pipeline.context import BuildContext, build_context
from ortbuild.pipeline.fetch import PythonInputs, RuntimeInputs, fetch_plan
from ortbuild.pipeline.outputs import PendingOutput
from ortbuild.pipeline.preflight import Prepared, preflight
from ortbuild.pipeline.produce import BuildRequest, BuildResult, produce, produce_in_image
from ortbuild.pipeline.proof_record import RECORD_KEY, carry_files, record_of
from ortbuild.planning.plan import Plan
from ortbuild.progress import log
from ortbuild.results import ArtifactKind, Output, Report, errors_in
from ortbuild.stages.assemble.add_ons import AddOns
from ortbuild.stages.assemble.published_sdk import StoredSdk
from ortbuild.stages.audit import audit_contents
from ortbuild.stages.report.inventory import read_inventory
from ortbuild.stages.report.publish import check_replaceable
from ortbuild.stages.source.provenance import describe_source
from ortbuild.stages.verify.dependents import prove_dependents
from ortbuild.stages.verify.proof import prove
from ortbuild.store import Store
from ortbuild.targets import Target


def build_plan(plan: Plan, fetcher: Fetcher, recipe_facts: Facts) -> Output:
    """Fetch, run the reference, make and check each artifact, and publish the output folder."""
    with build_context(plan, fetcher) as context:
        log.info("Building %s for %s", plan.name, plan.target.name)
        check_replaceable(plan.folder)
        context.store.sweep()

        with context.stopwatch.timing("fetch"):
            inputs = fetch_plan(fetcher, plan)
        with context.stopwatch.timing("reference runs"):
            prepared_builds = [preflight(context, python_inputs) for python_inputs in inputs.by_python]
        if "wheel" not in plan.outputs:  # the SDK and the bundle are made once, with the first Python
            prepared_builds = prepared_builds[:1]

        output = PendingOutput(context)
        output.report += prepared_builds[0].report
        _make_artifacts(context, output, prepared_builds, inputs.container)
        if plan.proof.options.verify.required:
            _require_every_proof(output)
        facts = recipe_facts | {RECORD_KEY: _record_proof(plan, output, prepared_builds[0])}
        return _publish(context, output, [prepared.inputs for prepared in prepared_builds], facts)


def _record_proof(plan: Plan, output: PendingOutput, prepared: Prepared) -> Facts:
    """Return the proofs' settings. If a proof is left to another machine, the output gets the files that it needs."""
    record = record_of(plan, prepared, output.app)
    lacks_a_test = output.app and output.app.test.only_imports
    not_run = [proof for proof in output.report.verification if not proof.was_run]
    if any(proof.kind != "app" or not lacks_a_test for proof in not_run):
        carry_files(record, prepared, output.app_files, output.folder)
    return record.as_json()


def _publish(context: BuildContext, output: PendingOutput, used: Sequence[PythonInputs], recipe_facts: Facts) -> Output:
    fetcher = context.fetcher
    origins = [_origin(context, inputs.runtime, output.used_dependencies) for inputs in used]
    add_ons = [describe_wheel(context.store, wheel) for inputs in used for wheel in inputs.add_ons.wheels]
    built_from = recipe_facts | describe_plan(
        context.plan, used[0].proof, [origin.runtime for origin in origins], add_ons
    )
    # A request may have failed, as when conda-forge has no Python for the proof.
    answered = {label: fetcher.used[label] for label in fetcher.asked if label in fetcher.used}
    built_from["moved_pins"] = fetcher.earlier.moves(answered)

    operator_wheels = [package.wheel for package in used[0].add_ons.operator_packages]
    included = [*origins[0].compiled_in, *(describe_wheel(context.store, wheel) for wheel in operator_wheels)]
    return output.publish(Origin(origins[0].runtime, included), built_from)


def _require_every_proof(output: PendingOutput) -> None:
    for proof in output.report.verification:
        if not proof.passed:
            subject = f"{proof.model} on {proof.provider}"
            message = f"The recipe requires a proof, and {subject} was {proof.verdict}: {proof.reason}"
            raise MissingPrerequisiteError(message, output.keep_for_inspection())


def _make_artifacts(
    context: BuildContext, output: PendingOutput, prepared_builds: Sequence[Prepared], container: BuildContainer | None
) -> None:
    requests = [_request(context, prepared) for prepared in prepared_builds]
    try:
        with closing(_results(context, requests, container)) as results:
            for prepared, result in zip(prepared_builds, results, strict=True):
                _add_result(context, output, prepared, result, container)
    except BuildFailed as error:
        if not output.kinds:
            raise
        finished = f"Finished before that: {', '.join(output.kinds)}. {output.keep_for_inspection()}"
        raise BuildFailed(error.message, f"{error.fix}\n{finished}") from error


def _request(context: BuildContext, prepared: Prepared) -> BuildRequest:
    plan = context.plan
    inputs = prepared.inputs
    folder = context.scratch / inputs.python
    folder.mkdir()

    # A minimal SDK holds the recipe's models in their converted form.
    sdk_models = []
    if plan.proof.models:
        sdk_models = [case.model.path for case in prepared.cases if case.model.path.suffix == ".ort"]

    return BuildRequest(
        python=inputs.python,
        runtime=inputs.runtime,
        assemble=inputs.add_ons.added_to(plan.assemble),
        repair=plan.repair.with_libraries(inputs.libraries),
        wants_sdk=inputs.python == plan.pythons[0],
        sdk_models=tuple(sdk_models),
        folder=folder,
    )


def _results(
    context: BuildContext, requests: Sequence[BuildRequest], container: BuildContainer | None
) -> Generator[BuildResult, None, None]:
    """Yield each request's result as soon as it is made, in the container or on this machine."""
    if container:
        return run_in_container(container, context.fetcher, produce_in_image, requests, BuildResult)
    return (produce(context.fetcher, request) for request in requests)


def _add_result(
    context: BuildContext,
    output: PendingOutput,
    prepared: Prepared,
    result: BuildResult,
    container: BuildContainer | None,
) -> None:
    """Move the artifacts of one Python version into the output folder, and check them."""
    output.report += result.report
    output.changes += result.changes
    output.used_dependencies.update(result.used_dependencies)
    context.stopwatch.add(result.seconds)

    if result.wheel and "wheel" in context.plan.outputs:
        wheel = shutil.copyfile(result.wheel.path, output.folder / result.wheel.name)
        _check_and_add(context, output, prepared, wheel, "wheel")
    if result.symbols:
        symbols = result.symbols.rename(output.folder / result.symbols.name)
        output.add(symbols.name, "symbols", Report())
    if result.sdk:
        sdk = result.sdk.rename(output.folder / result.sdk.name)
        _check_and_add(context, output, prepared, sdk, "sdk")
    if result.wheel and prepared.inputs.bundle:
        runner = container.container if container else None
        add_bundle(context, output, prepared.inputs.bundle, result.wheel, prepared, runner)


def _check_and_add(
    context: BuildContext, output: PendingOutput, prepared: Prepared, artifact: Path, kind: ArtifactKind
) -> None:
    """Audit and prove the finished file, not the folder that it was made from."""
    plan = context.plan
    testbed = prepared.inputs.testbed
    with context.store.scratch() as scratch:
        with context.stopwatch.timing("audit"):
            contents = open_artifact(artifact, plan.repair.target, scratch)
            report = audit_contents(contents, plan.providers, python=prepared.inputs.python)
            report += _audit_plugins(context.store, prepared.inputs.add_ons, contents.target, prepared.inputs.python)
            inventory = read_inventory(contents)
        if testbed and not errors_in(report.findings):
            with context.stopwatch.timing("proof"):
                report += prove(context.store, testbed, contents, prepared.cases, prepared.inputs.proof.options)
                if kind == "wheel" and prepared.inputs.dependents:
                    report += prove_dependents(context.store, testbed, contents, prepared.inputs.dependents)
    output.add(artifact.name, kind, report, inventory)


def _audit_plugins(store: Store, add_ons: AddOns, target: Target, python: str) -> Report:
    """An installer puts the plugins beside the wheel as they were published, so they are audited as they are."""
    report = Report()
    for plugin in add_ons.plugins:
        contents = Contents(plugin.wheel.unpacked(store), plugin.wheel.name, target)
        report += audit_contents(contents, (), python=python)
    return report


def _origin(context: BuildContext, runtime: RuntimeInputs, used_dependencies: Collection[str]) -> Origin:
    store = context.store
    if isinstance(runtime, StoredWheel):
        return describe_published(store, describe_wheel(store, runtime), runtime.unpacked(store), context.plan.target)
    if isinstance(runtime, StoredSdk):
        return describe_published(store, runtime.as_input(), runtime.folder, context.plan.target)
    return describe_source(runtime, used_dependencies)
