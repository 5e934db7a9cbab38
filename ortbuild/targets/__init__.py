"""Target profiles and compatibility tables, kept as data, and their look-ups."""

from pathlib import Path

from ortbuild import yamlfile
from ortbuild.errors import BadInput
from ortbuild.targets.host import host
from ortbuild.targets.profile import ARMV6, NO_NEON, Target, TargetSettings, dotted, numbers

__all__ = ["Target", "TargetSettings", "dotted", "host", "load_target", "numbers", "resolve", "target_names"]

_PROFILES = Path(__file__).parent / "profiles"
_FIX = "docs/targets.md lists the keys of a target."


def target_names() -> list[str]:
    return ["host", *sorted(path.stem for path in _PROFILES.glob("*.yaml"))]


def load_target(target: str | Path | Target, _chain: tuple[Path, ...] = ()) -> Target:
    """A target by name, or from a YAML file."""
    if isinstance(target, Target):
        return target
    name = str(target).strip().lower()
    if name == "host":
        return host()
    if name in target_names():
        file = _PROFILES / f"{name}.yaml"
    else:
        file = getattr(target, "folder", Path()) / str(target).replace("\\", "/")
    where = f"{target.origin}: " if isinstance(target, yamlfile.Text) else ""
    if not file.is_file() and ARMV6.fullmatch(name):
        raise BadInput(f"{where}{target} {NO_NEON}", "A Pi Zero 2 is `rpi3`, or `rpi-armv7` with a 32-bit OS.")
    if not file.is_file():
        raise BadInput(
            f"{where}no target or target file is named `{target}`.", yamlfile.suggestion(name, target_names())
        )
    if file.resolve() in _chain:
        raise BadInput(f"{where}the target {file} is its own base.", "Remove one `base` of the circle.")
    return resolve({"name": file.stem} | yamlfile.read(file), str(file), (*_chain, file.resolve()))


def resolve(document: yamlfile.Document, origin: str, _chain: tuple[Path, ...] = ()) -> Target:
    """Apply a mapping's overrides to its `base`."""
    document = {key: value for key, value in document.items() if value is not None}
    settings = yamlfile.validate(TargetSettings, document, origin, _FIX)
    if isinstance(base_name := document.get("base"), str):
        base = load_target(base_name, _chain)
        changes = {key: getattr(settings, key) for key in settings.model_fields_set - {"base"}}
        changes["libraries"] = base.libraries + settings.libraries
        if settings.python:
            changes["any_python"] = settings.any_python
        target = base.model_copy(update=changes)
    else:
        target = yamlfile.validate(Target, document, origin, f"Start from a `base`, or give each key. {_FIX}")
    if target.os == "linux" and target.libc == "glibc" and len(numbers(target.glibc or "")) < 2:
        raise BadInput(
            f"{yamlfile.origin_of(document, ['glibc'], origin)}: a Linux target needs `glibc`, such as 2.31.",
            "`ldd --version` on the machine prints it.",
        )
    return target
