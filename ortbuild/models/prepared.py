"""A model that is optimized already, and whose weights the runtime maps from a file instead of copying them."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ortbuild import process
from ortbuild.errors import BuildFailed
from ortbuild.files import file_hash
from ortbuild.models import forms
from ortbuild.models.graphs import all_nodes, parse_model_proto
from ortbuild.models.info import ModelInfo, read_model
from ortbuild.models.levels import level_of
from ortbuild.models.optimized import Optimizer
from ortbuild.models.reference import REFERENCE_INSTALLATION, reference_runner
from ortbuild.models.session import run_model
from ortbuild.models.weights_file import WeightsFile
from ortbuild.progress import log
from ortbuild.recipe import SessionSettings
from ortbuild.runners.base import NO_WRAPPER, Wrapper
from ortbuild.store import code_fingerprint, fingerprint
from ortbuild.targets import host

USUAL_BLOCK_SIZE = 8
"""That of every x86-64 CPU without AVX-512."""

_EMULATED_CPU = "Haswell"
_FIRST_IR_WITH_PLAIN_WEIGHTS = 4


@dataclass(frozen=True)
class Preparer:
    """Saves prepared models in the store."""

    optimizer: Optimizer

    def prepare(self, model: ModelInfo, block_size: int | None = None) -> ModelInfo:
        """Return a model of the same name that computes the same, on every CPU of the target.

        Its blocked form has `block_size`, or else the wanted one, if this machine can make that.
        """
        wrapper = self.emulator if (block_size or self.wanted_block_size) == USUAL_BLOCK_SIZE else NO_WRAPPER
        size = self.native_block_size if wrapper == NO_WRAPPER else self._emulated_block_size

        optimizer = self.optimizer
        hashes = [file_hash(file) for file in (*model.files.values(), *optimizer.ops.libraries)]
        runtime = [optimizer.reference.runtime.sha256, optimizer.target.arch, optimizer.settings.model_dump()]
        key = fingerprint(code_fingerprint(), model.path.name, hashes, runtime, size)

        folder = optimizer.store.tree(f"prepared-{key}", partial(self._write, model, wrapper, size))
        return read_model(folder / model.path.name)

    @property
    def wanted_block_size(self) -> int | None:
        """Any other target must get the same files from every machine, and no emulator has AVX-512."""
        target = self.optimizer.target
        return self.native_block_size if target.is_host and not target.cpu else USUAL_BLOCK_SIZE

    @cached_property
    def emulator(self) -> Wrapper:
        """What stands in for a CPU with the usual block size, if this one has another and qemu is installed."""
        qemu = process.find_tool("qemu-x86_64", "qemu-x86_64-static")
        if not qemu or self.native_block_size in (None, USUAL_BLOCK_SIZE):
            return NO_WRAPPER
        return Wrapper((qemu, "-cpu", _EMULATED_CPU), f", under qemu with CPU {_EMULATED_CPU}")

    @cached_property
    def _emulated_block_size(self) -> int:
        return self._measure_block_size(self.emulator)

    @cached_property
    def native_block_size(self) -> int | None:
        """None if no model gets a blocked form."""
        optimizer = self.optimizer
        if optimizer.target.arch == host().arch == "x86_64" and level_of(optimizer.settings) == "enable_all":
            return self._measure_block_size(NO_WRAPPER)
        return None

    def _measure_block_size(self, wrapper: Wrapper) -> int:
        from ortbuild.models.probe import arrays  # it imports NumPy, which is slow

        optimizer = self.optimizer
        runner = reference_runner(optimizer.store, optimizer.reference, optimizer.ops, wrapper)
        with optimizer.store.scratch() as job:
            file, inputs = job / "measure.onnx", job / "none.npz"
            file.write_bytes(forms.measuring_model().SerializeToString())
            arrays.save(str(inputs), {})
            outcome = run_model(
                runner, job, REFERENCE_INSTALLATION, model=read_model(file), inputs=inputs, settings=SessionSettings()
            )
            if not outcome.succeeded:
                message = f"{optimizer.reference.name} does not run on {runner.machine}: {outcome.failure_cause}"
                raise BuildFailed(message, "Remove `bundle.prepare_models`, or build on another machine.")
            return int(arrays.load(str(outcome.outputs))[forms.MEASURED_SIZE])

    def _write(self, model: ModelInfo, wrapper: Wrapper, block_size: int | None, folder: Path) -> None:
        file = folder / model.path.name
        log.info("Preparing %s", file.name)
        level = level_of(self.optimizer.settings)
        if level == "enable_all":  # the rest depends on the CPU
            level = "enable_extended"

        weights = WeightsFile(file.with_name(f"{file.name}.weights"))
        with self.optimizer.store.scratch() as scratch:
            proto = weights.adopt(*self.optimizer.save(model, level, scratch / "general"))
            if model.ir_version < _FIRST_IR_WITH_PLAIN_WEIGHTS:
                _drop_weights_from_inputs(proto, model)
            file.write_bytes(proto.SerializeToString())

            if block_size and any(node.op_type in ("Conv", "FusedConv") for node in all_nodes(proto.graph)):
                saved = self.optimizer.save(read_model(file), "enable_all", scratch / "blocked", wrapper)
                blocked = parse_model_proto(saved[0]).graph
                if forms.has_blocked_layout(blocked) and forms.can_join(blocked):
                    forms.join(proto.graph, weights.adopt(*saved).graph, block_size)
                    file.write_bytes(proto.SerializeToString())


def _drop_weights_from_inputs(proto: Any, original: ModelInfo) -> None:
    """An old model must list its weights as inputs. A newer one that does so lets the caller replace them."""
    required = {spec.name for spec in original.required_inputs}
    inputs = [value for value in proto.graph.input if value.name in required]
    proto.graph.ClearField("input")
    proto.graph.input.extend(inputs)
    proto.ir_version = _FIRST_IR_WITH_PLAIN_WEIGHTS
