"""The proofs that a build had to leave to another machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from pydantic import TypeAdapter

from ortbuild.artifacts.bundle.formats import find_format
from ortbuild.artifacts.bundle.kind import RecordedApp
from ortbuild.artifacts.bundle.prepared import prepared_cases, prepared_files, prove_blocked_forms
from ortbuild.binary.archives.unpack import safe_parts, sole_folder
from ortbuild.binary.contents import Contents, open_artifact
from ortbuild.checks.proof.app.launcher import AppUnderTest
from ortbuild.checks.proof.app.models import AppModels
from ortbuild.checks.proof.c_program import needs_c_program
from ortbuild.checks.proof.dependents import fetch_dependents, prove_dependents
from ortbuild.checks.proof.proof import prove
from ortbuild.checks.proof.settings import ProofSettings, VerifyOptions
from ortbuild.checks.proof.speed import to_be_timed
from ortbuild.checks.proof.testbed import NoTestbed, Testbed, fetch_testbed, with_target_references
from ortbuild.errors import BadInput, MissingPrerequisiteError
from ortbuild.files import check_writable, file_hash, files_under, link_or_copy
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.python import host_python
from ortbuild.models.info import read_complete_model
from ortbuild.models.optimized import Optimizer
from ortbuild.models.prepared import Preparer
from ortbuild.models.reference import CustomOps, fetch_reference
from ortbuild.output.later_proofs import record_proofs
from ortbuild.output.manifest import open_output
from ortbuild.output.written import require_unchanged
from ortbuild.pipeline.existing.verify import is_own_build, requirements_of
from ortbuild.pipeline.preflight import proof_cases, with_ort_file
from ortbuild.pipeline.proof_record import RECORD_KEY, ProofRecord, RecordedFile, find_by_hash
from ortbuild.progress import log
from ortbuild.providers.plugins import plugin_provider
from ortbuild.recipe import SessionSettings, VerifySettings
from ortbuild.results import Output, Report
from ortbuild.runners import runs_natively
from ortbuild.store import Store
from ortbuild.targets import Target, host


def verify_output(folder: Path, device: str | None, files: Sequence[Path]) -> Report:
    """Run an output's proofs if this machine can add to them, record the results there, and return its report.

    `files` are models and test inputs, for an output that does not carry them.
    """
    store = Store()
    store.recover_outputs()
    output = open_output(folder)
    for artifact in output.artifacts:
        require_unchanged(folder, artifact)
    if not _can_add_proofs(output, device):
        log.info("No proof of %s is missing, so none was run.", folder)
        return output.report

    check_writable(folder, fix="The result is recorded there, so copy it to a place that you can write to.")
    with store.working() as scratch:
        report = _LaterProof(Fetcher(store), output, _record_in(output), device, list(files), scratch).run()
    return record_proofs(output, report).report


def _can_add_proofs(output: Output, device: str | None) -> bool:
    proofs = output.report.verification
    if device or any(proof.is_inconclusive or proof.has_failed for proof in proofs):
        return True
    was_emulated = any(proof.mode == "emulated" for proof in proofs)
    return was_emulated and RECORD_KEY in output.built_from and runs_natively(_target_of(output, _record_in(output)))


def _record_in(output: Output) -> ProofRecord:
    try:
        return TypeAdapter(ProofRecord).validate_python(output.built_from.get(RECORD_KEY))
    except ValueError:
        raise BadInput(
            f"The manifest in {output.folder} does not say how it is to be proven.",
            "Build it again with this version of ortbuild.",
        ) from None


def _target_of(output: Output, record: ProofRecord) -> Target:
    keys = {key: value for key, value in output.built_from["target"].items() if value is not None}
    target = Target.model_validate(keys)
    is_host = record.is_for_host and target.system == host().system
    return target.model_copy(update={"base": "host"}) if is_host else target


@dataclass
class _LaterProof:
    fetcher: Fetcher
    output: Output
    record: ProofRecord
    device: str | None
    candidates: list[Path]
    """Files that may be the recorded models and inputs."""
    scratch: Path
    report: Report = field(default_factory=Report)
    """The results so far."""

    def run(self) -> Report:
        app = self.record.app
        # The bundles come first, since they may hold the models for the others.
        for number, artifact in enumerate(sorted(self.output.artifacts, key=lambda each: each.kind != "bundle")):
            folder = self.scratch / str(number)
            folder.mkdir()
            if artifact.kind == "bundle" and app:
                self.report += self._prove_bundle(artifact.path, app, app.format[number], folder)
            elif artifact.kind != "symbols":
                self.report += self._prove_runtime(artifact.path, folder)
        return self.report

    @cached_property
    def _options(self) -> VerifyOptions:
        record = self.record
        device = {"device": self.device} if self.device else {}
        return VerifyOptions(
            providers=record.providers,
            provider_options=record.provider_options,
            session=SessionSettings.model_validate(self.output.built_from["session_options"]),
            verify=VerifySettings.model_validate(record.verify | device),
            plugins=[plugin_provider(module) for module in record.plugins],
        )

    def _prove_runtime(self, name: str, folder: Path) -> Report:
        target = _target_of(self.output, self.record)
        contents = open_artifact(self.output.folder / name, target, folder)
        requirements = requirements_of(contents)
        testbed = self._testbed(
            name, target, requirements, old_glibc=is_own_build(contents), for_c_program=needs_c_program(contents)
        )
        report = self._prove(testbed, contents, folder)

        wanted = self._options.verify.dependents if contents.wheel else ()
        dependents = fetch_dependents(self.fetcher, wanted, requirements, target, testbed.python)
        if dependents:
            report += prove_dependents(self.fetcher.store, testbed, contents, dependents)
        return report

    def _prove_bundle(self, name: str, app: RecordedApp, format_name: str, folder: Path) -> Report:
        bundle_format = find_format(format_name)
        if bundle_format.is_single_program:
            log.warning("%s is one program, which only its build can prove. Build it on this machine.", name)
            return Report()

        target = _target_of(self.output, self.record).model_copy(update={"desktop": app.desktop})
        package = self.output.folder / name
        clean = not (self._options.plugins or self._options.needs_a_device)
        report = Report()
        if bundle_format.install:
            testbed = self._testbed(name, target, [], own_python=app.has_own_python, clean=clean)
            request = app.install_request(package, target, testbed.python, testbed.runner, folder)
            installed, runner, report = bundle_format.install(request)
            if not installed:
                return report
            testbed = replace(testbed, runner=runner)
            contents = Contents(installed, name, target)
        else:
            root = open_artifact(package, target, folder).root
            contents = Contents(root if package.is_dir() else sole_folder(root), name, target)
            # A frozen app's program for the models is not shipped, so a Python of this machine runs them.
            is_frozen = app.test.probe_program is not None
            requirements = requirements_of(contents) if is_frozen else []
            own_python = app.has_own_python and not is_frozen
            testbed = self._testbed(name, target, requirements, own_python=own_python, clean=clean)

        self.candidates += files_under(contents.root)
        return report + self._prove(testbed, contents, folder, replace(app.test, probe_program=None))

    def _testbed(self, name: str, target: Target, requirements: Sequence[str], **wishes: bool) -> Testbed:
        pythons = [proof.python for proof in self.output.report.verification if proof.artifact == name]
        python = pythons[0] if pythons else target.python
        testbed = fetch_testbed(self.fetcher, target, python, requirements, self._options, **wishes)
        if isinstance(testbed, NoTestbed):
            raise MissingPrerequisiteError(f"This machine cannot prove it either: {testbed.reason}", testbed.fix)
        return testbed

    def _prove(self, testbed: Testbed, contents: Contents, folder: Path, app: AppUnderTest | None = None) -> Report:
        store = self.fetcher.store
        settings = self._settings(contents, folder / "models")
        options = settings.options
        built_version = contents.runtime_version or self.output.built_from["runtime"][0]["version"]
        reference = fetch_reference(self.fetcher, built_version, options.verify.reference)
        cases, _warnings = proof_cases(store, settings, reference)
        optimizer = Optimizer(store, reference, contents.target, options.session, settings.custom_ops)
        if self.record.is_minimal:
            cases = [with_ort_file(case, optimizer) for case in cases]
        prepared = prepared_files(self.record.app.prepared if app and self.record.app else {}, contents)
        report = Report()
        if prepared:
            preparer = Preparer(optimizer)
            cases = prepared_cases(cases, prepared, preparer, folder)
            find_python = partial(host_python, self.fetcher, testbed.python)  # it may be a download
            report, cases = prove_blocked_forms(testbed, contents, cases, options, preparer, find_python)
        if self.record.is_compiled:
            cases = to_be_timed(cases, settings.model_files, self.report)

        version = reference.version if options.verify.reference else built_version or reference.version
        with_references = with_target_references(self.fetcher, testbed, contents.target, reference, [version])
        app_models = AppModels(store, settings, reference, list(prepared.values()))
        return report + prove(store, with_references, contents, cases, options, app, app_models)

    def _settings(self, contents: Contents, folder: Path) -> ProofSettings:
        """Lay each model out with its data, under the name that it has in the proofs."""
        models = []
        found = {}
        input_files = {}
        for number, model in enumerate(self.record.models):
            graph = self._place(model.graph, folder / str(number))
            for data in model.data:
                self._place(data, graph.parent)
            if model.inputs:
                input_files[graph] = self._find(model.inputs)
            if model.is_found:
                found[graph] = model.graph.name
            else:
                models.append(read_complete_model(graph))

        custom_ops = CustomOps.in_artifact(self.fetcher, contents)
        return ProofSettings(tuple(models), input_files, custom_ops, self._options, are_bundled=True, found=found)

    def _place(self, file: RecordedFile, folder: Path) -> Path:
        if not safe_parts(file.name):
            raise BadInput(f"The manifest in {self.output.folder} names the file {file.name}.", "Build it again.")
        destination = folder / file.name
        destination.parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(self._find(file).resolve(), destination)
        return destination

    def _find(self, file: RecordedFile) -> Path:
        """Look in the output and its bundle, among the user's files, and where the build found it."""
        carried = self.output.folder / file.carried_name
        if carried.is_file() and file_hash(carried) == file.sha256:
            return carried

        entries = self.output.built_from["models"]
        paths = [Path(entry["path"]) for entry in [*entries, *filter(None, (entry["inputs"] for entry in entries))]]
        places = [*self.candidates, *paths]
        found = find_by_hash(file, [*places, *(place.parent / file.name for place in places)])
        if not found:
            raise BadInput(
                f"{self.output.folder} is to be proven with {file.name}, which is not here or has changed.",
                f"Name the file that has the sha256 {file.sha256} with --model or --inputs.",
            )
        return found
