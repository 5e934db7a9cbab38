"""Source builds against plain build.sh: the same source, compiler, options and operators, and no unit tests.

    python benchmarks/source_build.py FOLDER [CASE...]

A cold case takes up to two hours on two cores, so each result is kept in FOLDER and cases may be run one at a time.
The warm cases follow `cold-cnn`, in their order. `new-all`, all operators from the CNN's compiler cache, is a
shorter way to bound `cold-all`. Downloads are not timed. With no case, it only prints the results.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from huggingface_hub import hf_hub_download
from measure import Cost, measure, report
from networks import write_cnn, write_quantized

from ortbuild import load_recipe
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.models.optimized import Optimizer
from ortbuild.models.reference import CustomOps
from ortbuild.pipeline.fetch import fetch_plan
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.stages.source.operators import with_operators
from ortbuild.stages.source.workspace import staged_build
from ortbuild.store import Store

RECIPE = "extends: cpu-source-debian\noutputs: [wheel]\nmodels: [cnn.onnx]\nruntime: {source: {operators: models}}\n"
ALL = "runtime.source.operators=all"
ORTBUILD = (sys.executable, "-m", "ortbuild")
GOALS = {"cold-cnn": 1 / 3, "cold-all": 0.6, "more-python": 0.04, "new-folder": 0.02}
GOALS |= {"more-quantized": 0.01, "more-minilm": 0.01}


def enter(folder: Path, *, fresh: bool = False) -> None:
    """A project with a cache of its own."""
    if fresh:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["ORTBUILD_CACHE_DIR"] = str(folder / "cache")
    if not Path("cnn.yaml").exists():
        write_cnn(Path("cnn.onnx"))
        write_quantized(Path("quantized.onnx"))
        Path("cnn.yaml").write_text(RECIPE)


def ortbuild(case: str, *settings: str) -> Cost:
    """The whole command, with repair and proof. The artifacts stay in the folder named after the case."""
    arguments = ["cnn.yaml", *(f"--set={setting}" for setting in settings)]
    subprocess.run([*ORTBUILD, "fetch", *arguments], check=True)
    return measure(*ORTBUILD, "build", *arguments, "--out", case)


def plain(*settings: str) -> Cost:
    """build.sh alone. ortbuild only lays out the tree and its dependencies, outside the measurement."""
    no_ccache = [f"runtime.source.defines.CMAKE_{language}_COMPILER_LAUNCHER=env" for language in ("C", "CXX")]
    recipe, store = load_recipe("cnn.yaml", ["runtime.source.accelerate=false", *no_ccache, *settings]), Store()
    (plan,) = make_plans(recipe, BuildOptions())
    (fetched,) = fetch_plan(Fetcher(store), plan).by_python
    optimizer = Optimizer(store, fetched.reference, plan.target, recipe.session_options, CustomOps())
    inputs = with_operators(fetched.runtime, plan.proof.models, optimizer)
    with staged_build(store, inputs, fetched.python) as build:
        changes = [f"{name}={value}" for name, value in build.env.items() if value is not None]
        costs = [
            measure("/usr/bin/env", *changes, *step.command, cwd=build.space.build) for step in build.driver.steps()
        ]
    return replace(
        max(costs, key=lambda c: c.megabytes), cpu=sum(c.cpu for c in costs), wall=sum(c.wall for c in costs)
    )


def run(case: str, root: Path) -> Cost:
    has_own_folder = case.startswith(("plain", "cold", "new"))
    enter(root / (case if has_own_folder else "cold-cnn"), fresh=has_own_folder)
    match case:
        case "plain-cnn" | "plain-all":
            return plain(*[ALL] * (case == "plain-all"))
        case "cold-cnn":
            cost = ortbuild(case)
            shutil.copytree(Path("cache", "ccache"), "first-ccache")
            return cost
        case "cold-all":
            return ortbuild(case, ALL)
        case "unchanged":
            return ortbuild("cold-cnn")
        case "new-folder" | "new-all":
            shutil.copytree(root / "cold-cnn" / "first-ccache", Path("cache", "ccache"))
            return ortbuild(case, *[ALL] * (case == "new-all"))
        case "more-python":
            return ortbuild(case, f"python=[3.{sys.version_info.minor}, 3.{sys.version_info.minor + 1}]")
        case "more-quantized":
            return ortbuild(case, "models=[cnn.onnx, quantized.onnx]")
        case "more-minilm":
            minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
            return ortbuild(case, f"models=[cnn.onnx, quantized.onnx, {json.dumps(minilm)}]")
    sys.exit(f"The cases are plain-cnn, plain-all, new-all, unchanged, {', '.join(GOALS)}.")


def main(root: Path, cases: list[str]) -> bool:
    for case in cases:
        cost = run(case, root)
        (root / f"{case}.json").write_text(json.dumps(asdict(cost)))
    costs = {file.stem: Cost(**json.loads(file.read_text())) for file in sorted(root.glob("*.json"))}
    for case, cost in costs.items():
        print(f"{case}: {cost.cpu:.1f} CPU s, {cost.wall:.0f} s, largest process {cost.megabytes:.0f} MB")
    if "cold-all" not in costs and {"cold-cnn", "new-all"} <= costs.keys():
        print("cold-all is at most cold-cnn plus new-all, which between them compile each of its units")
        costs["cold-all"] = replace(costs["new-all"], cpu=costs["cold-cnn"].cpu + costs["new-all"].cpu)
    met = [report("unchanged", costs["unchanged"].cpu, 1, "CPU s", 1)] if "unchanged" in costs else []
    for case in (case for case in GOALS if case in costs and "plain-cnn" in costs):
        # All operators cost build.sh at least what the CNN's do, so without that baseline the ratio is an upper bound.
        baseline = costs.get("plain-all" if case == "cold-all" else "plain-cnn", costs["plain-cnn"])
        met.append(report(case, costs[case].cpu, baseline.cpu, "CPU s", GOALS[case]))
    return all(met)


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) < 2 else not main(Path(sys.argv[1]).absolute(), sys.argv[2:]))
