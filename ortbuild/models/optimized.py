"""A model as the optimizer would leave it on a target, saved by the reference runtime."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ortbuild.errors import BadInput
from ortbuild.files import file_hash
from ortbuild.models.info import ModelInfo
from ortbuild.models.reference import CustomOps, Reference, cpu_settings, reference_runner
from ortbuild.models.session import Installation, run_probe
from ortbuild.process import last_lines
from ortbuild.recipe import SessionSettings
from ortbuild.runners.base import RESULTS
from ortbuild.store import Store, fingerprint
from ortbuild.targets import Target

LEVELS = ("disable_all", "enable_basic", "enable_extended", "enable_all")
# Kept out of the graph, the weights neither meet protobuf's 2 GB limit nor need to be parsed.
_WEIGHTS_APART = {"session.optimized_model_external_initializers_file_name": "weights"}


@dataclass(frozen=True)
class Optimizer:
    store: Store
    reference: Reference
    target: Target
    settings: SessionSettings
    ops: CustomOps

    def every_form(self, model: ModelInfo, suffix: str = ".onnx") -> list[Path]:
        """At each level, without weights unless `suffix` is .ort."""
        forms = {f"{level}{suffix}": (level, False) for level in LEVELS}
        if self.target.arch == "x86_64":  # the plain form is what a CPU without AVX2 gets
            forms[f"blocked{suffix}"] = ("enable_all", True)
        return self._save(model, forms)

    def as_ort_file(self, model: ModelInfo) -> Path:
        """For a minimal build, which has no optimizer. It suits every CPU of the target's kind."""
        level = self.settings.graph_optimization_level or "enable_all"
        return self._save(model, {f"{model.path.stem}.ort": (level, False)})[0]

    def _save(self, model: ModelInfo, forms: Mapping[str, tuple[str, bool]]) -> list[Path]:
        # On Arm, ORT fuses signed 8-bit nodes that it leaves alone on x86.
        config = {"session.qdqisint8allowed": str(int(self.target.arch != "x86_64"))} | cpu_settings(
            self.settings
        ).config
        variants = [
            {
                "file": name,
                "disabled": [] if blocked else ["NchwcTransformer"],
                "session_options": {
                    "graph_optimization_level": level,
                    "config": config | (_WEIGHTS_APART if name.endswith(".onnx") else {}),
                },
            }
            for name, (level, blocked) in forms.items()
        ]
        hashes = [file_hash(file) for file in (*model.files.values(), *self.ops.libraries)]
        key = fingerprint(hashes, self.reference.runtime.sha256, variants)
        folder = self.store.tree(f"optimized-{key}", lambda folder: self._run(model, variants, folder))
        return [folder / name for name in forms]

    def _run(self, model: ModelInfo, variants: object, folder: Path) -> None:
        libraries = list(map(str, self.ops.libraries)) if self.ops.run_here else []
        runner = reference_runner(self.store, self.reference, self.ops)
        with self.store.scratch() as job:
            description = {"model": str(model.path.absolute()), "custom_ops": libraries, "variants": variants}
            (job / "job.json").write_text(json.dumps(description), encoding="ascii")
            finished, recorded = run_probe(runner, job, "optimize", Installation(python_flags=("-I",)))
            if not finished or finished.returncode:
                cause = recorded.get("error") or (last_lines(finished.stderr, 4) if finished else "it took too long")
                raise BadInput(
                    f"The official {self.reference.name} cannot optimize {model.path.name} on this machine: {cause}",
                    "Correct the model, or name operator configs of your own in `runtime.source.operators`.",
                )
            for file in (job / RESULTS).iterdir():
                if file.name != "weights":
                    file.rename(folder / file.name)
