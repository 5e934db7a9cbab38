"""Choosing, locking and filling the workspace of a compile. It outlives interruptions, so a build resumes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ortbuild import process
from ortbuild.files import file_hash, write_if_changed
from ortbuild.stages.source import cross, drivers, hook
from ortbuild.stages.source.build import Build
from ortbuild.stages.source.commands import make_driver
from ortbuild.stages.source.drivers import ToolPaths, Workspace
from ortbuild.stages.source.inputs import SourceInputs, Tools
from ortbuild.stages.source.settings import CompileSettings
from ortbuild.stages.source.staging import stage
from ortbuild.stages.source.sysroot import Sysroot
from ortbuild.stages.source.toolchain import TOOLCHAIN_VARIABLES, check_compiler_fits, compiler, compiler_identity
from ortbuild.store import Store, fingerprint


@contextmanager
def staged_build(store: Store, inputs: SourceInputs, python: str) -> Iterator[Build]:
    settings = inputs.settings
    source = settings.source
    compiler_command = compiler(settings, inputs.sysroot.compilers if inputs.sysroot else None)
    check_compiler_fits(compiler_command, settings, inputs.tree.folder, inputs.version)

    tools = inputs.driving_tools(python)
    interpreter = tools.environment(store)
    paths = _tool_paths(store, inputs, tools)
    options = _compile_options(settings, compiler_identity(compiler_command, source))
    key = _workspace_key(inputs, options, interpreter, paths)
    space = Workspace(store.area("builds") / f"{inputs.version}-{key}", interpreter, source.config)

    with store.lock(f"build-{space.root.name}"):
        process.end_marked(drivers.WORKSPACE_MARK, str(space.root))
        tree_state = stage(store, inputs, space.tree)
        space.build.mkdir(parents=True, exist_ok=True)
        space.log.write_text("")
        os.utime(space.root)
        if inputs.operators is not None:
            write_if_changed(space.operators, inputs.operators)
        hook.install(space, source, inputs.other_headers(store, python))

        env = drivers.environment(settings.target, space, store.area("ccache"))
        known_flags = ""
        if source.driver == "build.sh":
            known_flags = process.run([interpreter, drivers.build_script(space), "--help"], env=env).stdout
        driver = make_driver(settings, inputs.builder, space, paths, known_flags)
        yield Build(driver, env, tree_state, _hints_file(store, inputs, options))


def _tool_paths(store: Store, inputs: SourceInputs, tools: Tools) -> ToolPaths:
    toolchain_file = python_headers = None
    if inputs.sysroot:
        toolchain_file = _write_toolchain_file(store, inputs.settings, inputs.sysroot)
        python_headers = tools.python_headers()
    has_ccache = bool(process.find_tool("ccache"))
    return ToolPaths(tools.numpy_headers(store), has_ccache, inputs.protoc, toolchain_file, python_headers)


def _write_toolchain_file(store: Store, settings: CompileSettings, sysroot: Sysroot) -> Path:
    variables = [name for provider in settings.providers for name in provider.home_variables]
    sdk_homes = list(dict.fromkeys(settings.source.defines[name] for name in variables))
    text = cross.toolchain_file(settings.target, sysroot.folder, sysroot.gcc, sysroot.compilers, sdk_homes)

    def write(folder: Path) -> None:
        (folder / "cross.cmake").write_text(text, encoding="utf-8")

    return store.tree(f"toolchain-{fingerprint(text)}", write) / "cross.cmake"


def _compile_options(settings: CompileSettings, compiler_version: str) -> object:
    """Holds no path of the cache, so that what is filed under it travels with the compiler cache."""
    source = settings.source
    variables = [os.environ.get(name) for name in TOOLCHAIN_VARIABLES]
    toolchain = [compiler_version, variables, settings.target.arch]
    minimal = [source.minimal, source.minimal and settings.has_custom_ops]
    providers = sorted(settings.provider_names)
    return [toolchain, source.config, source.args, source.defines, minimal, source.reduce_types, providers]


def _workspace_key(inputs: SourceInputs, options: object, interpreter: Path, paths: ToolPaths) -> str:
    """What CMake's cache would remember wrongly. Edits to sources are left to Ninja."""
    settings = inputs.settings
    source = settings.source
    tree = inputs.tree.identity or inputs.tree.folder
    kind = [source.driver, source.generator, source.accelerate, source.is_reduced, settings.makes_wheel]
    return fingerprint(tree, inputs.builder.image, kind, [options, interpreter, drivers.definitions(settings, paths)])


def _hints_file(store: Store, inputs: SourceInputs, options: object) -> Path:
    tree = inputs.tree.identity or inputs.tree.folder
    patches = [file_hash(patch) for patch in inputs.settings.source.patches]
    return store.area("ccache") / "ortbuild" / f"{fingerprint(tree, patches, options)}.json"
