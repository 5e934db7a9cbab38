"""What a lock file holds, and how it stands to its recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ortbuild.inputs.pins import Pins
from ortbuild.pipeline.locks.recipe_keys import key_fingerprints
from ortbuild.recipe import Recipe
from ortbuild.store import fingerprint
from ortbuild.yamlfile import StrictModel

FORMAT_VERSION = 2
"""Raise it when an older ortbuild would refuse or misread a lock, and add a step to `migration`."""
HOW_TO_REPAIR = "Delete it and run `ortbuild lock` again."


@dataclass(frozen=True)
class Lock:
    inputs: Mapping[str, Pins]
    requests: Mapping[str, str]
    changed: Sequence[str] = ()
    """The recipe's keys that may have been edited since the lock was written."""
    why_stale: str | None = None
    """What the recipe alone shows to be stale. The fetcher checks each entry again when it is asked for."""


class LockFile(StrictModel):
    format_version: int
    recipe: str
    """One fingerprint of the recipe at the time of locking."""
    recipe_keys: dict[str, str]
    """A fingerprint of each key that went into it."""
    requests: dict[str, str]
    """A fingerprint of the request that a set of wheels or a commit was resolved for, where that is known."""
    inputs: dict[str, Pins]
    """The pinned files of each input."""

    def compared_with(self, recipe: Recipe) -> Lock:
        current = key_fingerprints(recipe)
        if self.recipe == fingerprint(current):
            return Lock(self.inputs, self.requests)

        changed = [key for key in sorted(current | self.recipe_keys) if current.get(key) != self.recipe_keys.get(key)]
        names = ", ".join(f"`{key}`" for key in changed)
        return Lock(self.inputs, self.requests, changed, f"{names or 'Its fingerprint'} changed.")
