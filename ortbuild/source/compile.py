"""One compile of ORT for one Python, in a workspace that outlives interruptions."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ortbuild import process
from ortbuild.binary.wheel import set_headers, unpack_wheel
from ortbuild.errors import BuildFailed
from ortbuild.files import file_hash, remove, write_if_changed
from ortbuild.models.left_out import write_left_out
from ortbuild.plan import Plan
from ortbuild.progress import log, timed
from ortbuild.providers import with_foundations
from ortbuild.recipe import Source
from ortbuild.source import cross, drivers, hook
from ortbuild.source.build import Build
from ortbuild.source.drivers import Driver, ToolPaths, Workspace
from ortbuild.source.gather import SourceInputs
from ortbuild.source.jobs import job_count
from ortbuild.source.registrations import read_registrations
from ortbuild.source.staging import stage
from ortbuild.source.sysroot import Sysroot
from ortbuild.source.toolchain import TOOLCHAIN_VARIABLES, check_compiler_fits, compiler, compiler_identity
from ortbuild.store import Store, fingerprint


@dataclass(frozen=True)
class Compiled:
    """Folders."""

    wheel: Path | None
    sdk: Path | None


@contextmanager
def staged_build(store: Store, plan: Plan, inputs: SourceInputs, python: str) -> Iterator[Build]:
    source = inputs.settings
    toolchain = compiler(plan, source, inputs.sysroot.compilers if inputs.sysroot else None)
    check_compiler_fits(toolchain, plan, source, inputs.tree.folder, inputs.version)
    tools = inputs.driving_tools(plan, python)
    interpreter = tools.environment(store)
    paths = ToolPaths(tools.numpy_headers(store), inputs.protoc)
    if inputs.sysroot:
        toolchain_file = _write_toolchain_file(store, plan, source, inputs.sysroot)
        paths = replace(paths, toolchain_file=toolchain_file, python_headers=tools.python_headers())
    found = paths.definitions()
    has_ccache = bool(process.find_tool("ccache"))
    options = _options(plan, source, compiler_identity(toolchain, source))
    key = _workspace_key(
        plan, inputs, [options, interpreter, drivers.definitions(plan, source, found, has_ccache=has_ccache)]
    )
    space = Workspace(store.area("builds") / f"{inputs.version}-{key}", interpreter, source.config)
    with store.lock(f"build-{space.root.name}"):
        process.end_marked(drivers.WORKSPACE_MARK, str(space.root))
        tree_state = stage(store, inputs, space.tree)
        space.build.mkdir(parents=True, exist_ok=True)
        space.log.write_text("")
        os.utime(space.root)
        if inputs.operators is not None:
            write_if_changed(space.operators, inputs.operators)
        hook.install(space, source, inputs.other_headers(store, plan, python))
        env, known_flags = drivers.environment(plan, space, store.area("ccache")), ""
        if source.driver == "build.sh":
            known_flags = process.run([interpreter, drivers.build_script(space), "--help"], env=env).stdout
        definitions = drivers.definitions(plan, source, found | hook.definitions(space), has_ccache=has_ccache)
        driver = Driver(plan, source, space, plan.jobs or job_count(plan.providers), definitions, known_flags)
        lessons = fingerprint(inputs.tree.identity or inputs.tree.folder, list(map(file_hash, source.patches)), options)
        yield Build(driver, env, tree_state, store.area("ccache") / "ortbuild" / f"{lessons}.json")


def _write_toolchain_file(store: Store, plan: Plan, source: Source, sysroot: Sysroot) -> Path:
    variables = [name for provider in with_foundations(plan.providers) for name in provider.home_variables]
    sdk_homes = list(dict.fromkeys(source.defines[name] for name in variables))
    text = cross.toolchain_file(plan.target, sysroot.folder, sysroot.gcc, sysroot.compilers, sdk_homes)
    folder = store.tree(f"toolchain-{fingerprint(text)}", lambda new: (new / "cross.cmake").write_text(text, "utf-8"))
    return folder / "cross.cmake"


def compile_runtime(
    store: Store, plan: Plan, inputs: SourceInputs, python: str, folder: Path, times: dict[str, float]
) -> Compiled:
    """Compile, and copy the raw wheel and the installed SDK into `folder`."""
    if not process.find_tool("ccache"):
        log.warning("ccache is not installed, so other recipes cannot reuse this compile.")
    with staged_build(store, plan, inputs, python) as build:
        space = build.space
        # setup.py packs whatever it finds from an earlier run.
        for leftover in (build.driver.products / "dist", build.driver.products / "build", space.sdk):
            remove(leftover)
        with timed(times, "configure"):
            build.configure()
        with timed(times, "compile"):
            build.compile()
        return Compiled(
            _collect_wheel(build.driver, python, folder) if plan.makes_wheel else None,
            _collect_sdk(plan, space, folder) if "sdk" in plan.recipe.outputs else None,
        )


def _collect_wheel(driver: Driver, python: str, folder: Path) -> Path:
    plan, space = driver.plan, driver.space
    if not (wheels := list(driver.products.glob("dist/*.whl"))):
        raise BuildFailed("The build ended without a wheel.", f"See {space.log}")
    tree = unpack_wheel(wheels[0], folder / "compiled", check_hashes=False)
    # setup.py names the Python and the machine that ran it.
    abi = "cp" + python.replace(".", "")
    platforms = {f"linux_{plan.target.arch}" if plan.target.os == "linux" else tag.platform for tag in tree.tags}
    set_headers(tree.dist_info / "WHEEL", "Tag", [f"{abi}-{abi}-{platform}" for platform in sorted(platforms)])
    _note_left_out(space, tree.root / "onnxruntime" / "capi")
    return tree.root


def _collect_sdk(plan: Plan, space: Workspace, folder: Path) -> Path:
    sdk = Path(shutil.copytree(space.sdk, folder / "sdk", symlinks=True))
    for notice in ("LICENSE", "ThirdPartyNotices.txt", "VERSION_NUMBER"):
        if (space.tree / notice).exists():
            shutil.copy(space.tree / notice, sdk)
    _note_left_out(space, sdk / ("bin" if plan.target.os == "windows" else "lib"))
    return sdk


def _note_left_out(space: Workspace, beside_runtime: Path) -> None:
    if left_out := read_registrations(space).left_out:
        write_left_out(beside_runtime, left_out)


def _options(plan: Plan, source: Source, compiler_version: str) -> object:
    """Holds no path of the cache, so that what is filed under it travels with the compiler cache."""
    toolchain = [compiler_version, [os.environ.get(name) for name in TOOLCHAIN_VARIABLES], plan.target.arch]
    minimal = [source.minimal, source.minimal and bool(plan.recipe.custom_ops)]
    return [toolchain, source.config, source.args, source.defines, minimal, source.reduce_types, sorted(plan.providers)]


def _workspace_key(plan: Plan, inputs: SourceInputs, settings: object) -> str:
    """What CMake's cache would remember wrongly. Edits to sources are left to Ninja."""
    source = inputs.settings
    kind = [source.driver, source.generator, source.accelerate, source.is_reduced, plan.makes_wheel]
    return fingerprint(inputs.tree.identity or inputs.tree.folder, inputs.builder.image, kind, settings)
