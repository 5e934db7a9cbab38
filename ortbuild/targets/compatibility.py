"""Look-ups in compatibility.yaml."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ortbuild.targets.profile import Target, numbers


@cache
def table(name: str = "compatibility") -> Any:
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_bytes())


def series(version: str) -> tuple[int, ...]:
    return numbers(version)[:2]


def model_ceilings(ort: str) -> tuple[int, int] | None:
    """An IR version and an opset above which `ort` surely refuses a model; None if it is newer than we know."""
    rows = (row for row in table()["models"] if series(row["ort"]) >= series(ort))
    return next(((row["ir"], row["opset"]) for row in rows), None)


def lowest_loading(ir: int, opset: int) -> str | None:
    """The first series that is known to load such a model."""
    return next((row["ort"] for row in table()["models"] if row["ir"] >= ir and row["opset"] >= opset), None)


def supports_numpy2(ort: str) -> bool:
    return series(ort) >= series(table()["numpy2"]["from"])


def newest_gcc(ort: str) -> int | None:
    return next((row["gcc"] for row in table()["newest_gcc"] if series(ort) <= series(row["up_to"])), None)


def uses_dependency(name: str, build_description: str) -> bool:
    words = table()["optional_dependencies"]["words"].get(name)
    return words is None or any(word in build_description.lower() for word in words)


def gpu_wheels_for(target: Target) -> str | None:
    """The newest onnxruntime-gpu releases that fit a target's CUDA, cuDNN and GPUs, as a requirement."""
    for row in reversed(table()["gpu_wheels"]):
        stack = [(target.cuda, row["cuda"]), (target.cudnn, row["cudnn"])]
        runs = all(_has_code_for(gpu, row) for gpu in target.cuda_architectures)
        if runs and row["arch"] == target.arch and all(not has or numbers(has)[0] == needs for has, needs in stack):
            return f"onnxruntime-gpu{row['versions']}"
    return None


def _has_code_for(gpu: int, row: dict[str, Any]) -> bool:
    return gpu >= row.get("ptx", 999) or any(code <= gpu and code // 10 == gpu // 10 for code in row["code"])


def lowest_driver(cuda_major: int) -> int | None:
    lowest: int | None = table()["lowest_driver"].get(cuda_major)
    return lowest


def cpu_facts(target: Target) -> dict[str, Any]:
    """Of the target's core, or else of the oldest that its architecture may have."""
    oldest = "cortex-a7" if target.arch == "armv7l" else "cortex-a53"
    named = (target.cpu or "").partition(",")[0]
    facts: dict[str, Any] = table("cpus")[named if target.arch != "armv7l" and named in table("cpus") else oldest]
    return facts


def release_standing_in(target: Target) -> dict[str, Any]:
    releases: list[dict[str, Any]] = table()["debian_releases"]
    return next((row for row in releases if numbers(row["glibc"]) >= numbers(target.glibc or "")), releases[-1])
