"""Resolves requirements to wheels for any target."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ortbuild.inputs.fetcher import Fetcher, Pin
from ortbuild.inputs.wheels.request import NoWheel, WheelRequest
from ortbuild.inputs.wheels.uv_resolver import resolve_with_uv
from ortbuild.targets import Target

__all__ = ["NoWheel", "resolve_request", "resolve_wheels"]


def resolve_wheels(
    fetcher: Fetcher,
    requirements: Sequence[str | Path],
    target: Target,
    python: str,
    *,
    dependencies: bool = True,
    without: Collection[str] = (),
) -> list[Pin]:
    """Return a pin for each wheel that the requirements need, and note its URL in `fetcher.addresses`.

    A path among the requirements is a wheel. Packages in `without` count as already present, whichever package needs
    them.
    """
    request = WheelRequest(requirements, target, python, dependencies=dependencies, excluded=without)
    return resolve_request(fetcher, request)


def resolve_request(fetcher: Fetcher, request: WheelRequest) -> list[Pin]:
    """Resolve like `resolve_wheels`."""
    if not request.requirements:
        return []
    request = replace(request, preferred=fetcher.preferred)
    if request.preferred and fetcher.earlier.upgrades:
        # A resolver would rather leave a package behind than move a preferred one for it.
        newest = resolve_with_uv(fetcher, replace(request, preferred=()))
        upgrades = [f"{pin.name}=={pin.version}" for pin in newest if pin.package in fetcher.earlier.upgrades]
        request = request.constrained_by(upgrades)
    return resolve_with_uv(fetcher, request)
