"""What a case's folder in the store holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ortbuild.models.probe.arrays import Arrays

INPUTS_FILE = "inputs.npz"
EXPECTED_FILE = "expected.npz"
INSTRUMENTED_FOLDER = "instrumented"


@dataclass(frozen=True)
class CaseOrigin:
    """How the expected arrays were obtained."""

    description: str
    """Where they come from, or why there are none."""
    is_given: bool = False
    """Whether the outputs are the user's own, and not the reference's."""
    is_seeded: bool = False
    """Whether the model has random nodes, so that only the outputs of its instrumented copy can be compared."""
    inner_tensors: tuple[str, ...] = ()
    """The arrays that come from inside the model, since its outputs alone would hide an error."""

    def arrays_to_compare(self, outputs: "Arrays", instrumented_outputs: "Arrays") -> "Arrays":
        """Combine the outputs of the model with those of its instrumented copy."""
        if self.is_seeded:
            return instrumented_outputs
        inner = {name: array for name, array in instrumented_outputs.items() if name in self.inner_tensors}
        return outputs | inner
