"""One plan, from preflight to its output folder."""

import io
import json
import shutil
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from ortbuild.binary.contents import open_artifact
from ortbuild.checks.audit import audit_contents
from ortbuild.checks.verify import Demands
from ortbuild.errors import BuildFailed, MachineLacks
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.inputs.wheels import StoredWheel
from ortbuild.models.optimized import Optimizer
from ortbuild.models.reference import Case, CustomOps
from ortbuild.pipeline.bundling import BundleMaker
from ortbuild.pipeline.containers.outside import produce_in
from ortbuild.pipeline.containers.site import Site, choose_site
from ortbuild.pipeline.fetching import Variant, fetch_plan
from ortbuild.pipeline.finishing import library_paths
from ortbuild.pipeline.lacks import host_lacks
from ortbuild.pipeline.planning import check_models_load, inputs_by_model, read_models
from ortbuild.pipeline.producing import Order, Product, produce
from ortbuild.pipeline.provenance import origin_of
from ortbuild.pipeline.proving import prepare_cases
from ortbuild.pipeline.reducing import with_operators
from ortbuild.plan import Plan
from ortbuild.progress import log, recorded_log, timed
from ortbuild.providers.options import checked_options
from ortbuild.report.makeup import Makeup, Origin, read_makeup
from ortbuild.report.manifest import describe, write_manifest
from ortbuild.report.page import write_page
from ortbuild.report.publish import check_replaceable, publish
from ortbuild.report.sbom import write_licences, write_sbom
from ortbuild.results import ArtifactKind, CheckFailed, Output, Report, errors_in


def build_plan(plan: Plan, fetcher: Fetcher) -> Output:
    recipe, store = plan.recipe, fetcher.store
    with store.scratch() as scratch, recorded_log() as lines:
        log.info("Building %s for %s", recipe.name, plan.target.name)
        check_replaceable(plan.folder)
        store.sweep()
        times: dict[str, float] = {}
        with timed(times, "fetch"):
            site = choose_site(fetcher, plan)
            for lack in host_lacks(plan, store) if site is None else ():
                raise lack
            variants = fetch_plan(fetcher, plan, site)
        run = _Run(plan, fetcher, scratch, site, lines, times)
        with timed(times, "reference runs"):
            prepared = [run.preflight(variant) for variant in variants]
        run.make(prepared)
        return run.finish(origin_of(store, variants[0].origin))


@dataclass
class _Run:
    plan: Plan
    fetcher: Fetcher
    scratch: Path
    site: Site | None
    log_lines: io.StringIO
    times: dict[str, float]
    makeups: dict[str, Makeup] = field(default_factory=dict)
    report: Report = field(default_factory=Report)
    kinds: dict[str, ArtifactKind] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    @property
    def demands(self) -> Demands:
        recipe = self.plan.recipe
        options = checked_options(recipe.provider_options, recipe.where("provider_options"))
        # Every other provider falls back to the CPU, and where its device is absent that is all there is to prove.
        return Demands(
            list(dict.fromkeys([*self.plan.providers, "cpu"])), options, recipe.session_options, recipe.verify
        )

    def preflight(self, variant: Variant) -> tuple[Variant, list[Case]]:
        """Whatever would make the proof fail or skip is found before the compile."""
        recipe = self.plan.recipe
        models = read_models(recipe)
        check_models_load(recipe, models, variant.version)
        for testbed in filter(None, [variant.testbed, variant.bundle.testbed if variant.bundle else None]):
            if recipe.verify.required and isinstance(lack := testbed.runner, MachineLacks):
                raise MachineLacks(f"The recipe requires a proof, and it cannot run: {lack.message}", lack.fix)
        ops = CustomOps.of(recipe.custom_ops, self.plan.target, library_paths(recipe))
        inputs, store = inputs_by_model(recipe), self.fetcher.store
        cases = prepare_cases(store, models, inputs, variant.reference, recipe.session_options, ops)
        if isinstance(variant.origin, StoredWheel):
            return variant, cases
        optimizer = Optimizer(store, variant.reference, self.plan.target, recipe.session_options, ops)
        if variant.origin.settings.minimal:
            cases = [replace(case, model=case.model.stored_as(optimizer.as_ort_file(case.model))) for case in cases]
        return replace(variant, origin=with_operators(self.plan, variant.origin, models, optimizer)), cases

    def make(self, variants: Sequence[tuple[Variant, list[Case]]]) -> None:
        plan = self.plan
        # The SDK and the bundle are made once, with the first Python.
        variants = variants if "wheel" in plan.recipe.outputs else variants[:1]
        orders = [self._order(variant, cases, variant is variants[0][0]) for variant, cases in variants]
        if self.site:
            products = produce_in(self.site, plan, self.fetcher, orders)
        else:
            products = (produce(plan, self.fetcher, order) for order in orders)
        self.out.mkdir()
        try:
            with closing(products):
                for (variant, cases), product in zip(variants, products, strict=True):
                    self._take(product, variant, cases)
        except BuildFailed as error:
            if not self.kinds:
                raise
            kept = f"Finished before that: {', '.join(self.kinds)}. {self._keep_for_inspection()}"
            raise BuildFailed(error.message, f"{error.fix}\n{kept}") from error

    def _order(self, variant: Variant, cases: Sequence[Case], is_first: bool) -> Order:
        recipe = self.plan.recipe
        converted = tuple(case.model.path for case in cases if recipe.models and case.model.path.suffix == ".ort")
        (self.scratch / variant.python).mkdir()
        return Order(
            variant.python, variant.origin, variant.libraries, is_first, converted, self.scratch / variant.python
        )

    def _take(self, product: Product, variant: Variant, cases: Sequence[Case]) -> None:
        self.report += product.report
        self.times |= {stage: self.times.get(stage, 0) + seconds for stage, seconds in product.times.items()}
        if product.wheel and "wheel" in self.plan.recipe.outputs:
            wheel = Path(shutil.copyfile(product.wheel.path, self.out / product.wheel.name))
            self._check(wheel, "wheel", variant, cases)
        if product.symbols:
            self.kinds[product.symbols.rename(self.out / product.symbols.name).name] = "symbols"
        if product.sdk:
            self._check(product.sdk.rename(self.out / product.sdk.name), "sdk", variant, cases)
        if product.wheel and variant.bundle:
            container = self.site.container if self.site else None
            maker = BundleMaker(self.plan, variant.bundle, self.fetcher, cases, self.demands, container)
            work = self.scratch / variant.python
            report, self.makeups[maker.name] = maker.make(product.wheel, work, self.out, self.times)
            self._accept(maker.name, "bundle", report)

    def _check(self, artifact: Path, kind: ArtifactKind, variant: Variant, cases: Sequence[Case]) -> None:
        """Audit and prove the finished file, not the folder that it was made from."""
        store = self.fetcher.store
        with store.scratch() as scratch:
            with timed(self.times, "audit"):
                contents = open_artifact(artifact, self.plan.bare_target, scratch)
                report = audit_contents(contents, self.plan.providers, python=variant.python)
                self.makeups[artifact.name] = read_makeup(contents)
            if variant.testbed and not errors_in(report.findings):
                with timed(self.times, "proof"):
                    report += variant.testbed.prove(store, contents, cases, self.demands)
        self._accept(artifact.name, kind, report)

    def _accept(self, name: str, kind: ArtifactKind, report: Report) -> None:
        self.kinds[name] = kind
        self.report += report
        if errors_in(report.findings):
            raise CheckFailed(f"{name} failed its checks.", self._keep_for_inspection(), self.report)

    def finish(self, origin: Origin) -> Output:
        plan = self.plan
        skipped = [proof for proof in self.report.verification if proof.mode == "not-run"]
        if skipped and plan.recipe.verify.required:
            message = f"The recipe requires a proof, and {skipped[0].provider} was not run: {skipped[0].reason}"
            raise MachineLacks(message, self._keep_for_inspection())
        output = Output(plan.recipe.name, plan.target.name, plan.folder, describe(self.out, self.kinds), self.report)
        write_manifest(output, self.out)
        write_sbom(output, origin, self.makeups, self.out)
        write_licences(origin, self.makeups, self.out)
        write_page(output, plan.recipe.description, self.makeups, self.times, self.out)
        publish(self.fetcher.store, self.out, plan.folder)
        return output

    def _keep_for_inspection(self) -> str:
        name = f"{self.plan.recipe.name}-{self.plan.target.name}-{time.strftime('%Y%m%d')}-{self.scratch.name}"
        kept = self.out.rename(self.fetcher.store.area("failed") / name)
        (kept / "report.json").write_text(json.dumps(self.report.as_json(), indent=2), encoding="utf-8")
        (kept / "ortbuild.log").write_text(self.log_lines.getvalue(), encoding="utf-8", errors="replace")
        return f"{self.plan.folder} is unchanged. The artifact, its report and the log are in {kept}"
