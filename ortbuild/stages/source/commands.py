"""The driver of a compile. A build and its dry run both get their commands from it."""

from pathlib import Path

from ortbuild import process
from ortbuild.stages.source import drivers, hook
from ortbuild.stages.source.cross import is_cross
from ortbuild.stages.source.drivers import Driver, ToolPaths, Workspace
from ortbuild.stages.source.inputs import fetches_protoc
from ortbuild.stages.source.jobs import job_count
from ortbuild.stages.source.sdks import providers_to_fetch
from ortbuild.stages.source.settings import Builder, CompileSettings

_USUAL_FLAGS = "--allow_running_as_root --compile_no_warning_as_error"


def make_driver(
    settings: CompileSettings, builder: Builder, space: Workspace, paths: ToolPaths, known_flags: str
) -> Driver:
    definitions = drivers.definitions(settings, paths, hook.definitions(space))
    return Driver(settings, space, job_count(settings, builder.limits), definitions, known_flags)


def preview_commands(settings: CompileSettings, builder: Builder) -> list[str]:
    """The commands of the compile, with placeholders for what is not fetched yet."""
    settings = settings.with_sdk_homes(_placeholder_homes(settings, builder))
    space = Workspace(Path("<workspace>"), Path("<tools>/bin/python"), settings.source.config)
    driver = make_driver(settings, builder, space, _placeholder_paths(settings, builder), _USUAL_FLAGS)

    commands = [step.command for step in driver.steps() if step.phase == "configure"]
    if settings.source.accelerate and settings.target.os != "windows":
        commands.append(driver.ninja())
    commands += [step.command for step in driver.steps() if step.phase != "configure"]
    return [process.command_text(command) for command in commands]


def _placeholder_homes(settings: CompileSettings, builder: Builder) -> dict[str, str]:
    """For the SDKs that are to be fetched, or that lie in the image."""
    providers = settings.providers if builder.image else providers_to_fetch(settings, builder.machine)
    variables = [name for provider in providers for name in provider.home_variables]
    return {name: f"<{name.removeprefix('onnxruntime_')}>" for name in variables}


def _placeholder_paths(settings: CompileSettings, builder: Builder) -> ToolPaths:
    cross = is_cross(settings.target, builder.machine)
    return ToolPaths(
        numpy_headers=Path("<numpy>/include"),
        has_ccache=bool(builder.image or process.find_tool("ccache")),  # every shipped image has it
        protoc=Path("<tools>/bin/protoc") if fetches_protoc(settings, builder.machine) else None,
        toolchain_file=Path("<tools>/cross.cmake") if cross else None,
        python_headers=Path("<python>/include") if cross else None,
    )
