"""The `build.sh` driver: ORT's own script configures, compiles and makes the wheel."""

from dataclasses import dataclass

from ortbuild.compiler.drivers.base import Arguments, Driver, Step

# Flags come and go between releases, so each of these is passed only if the tree's script knows it.
_OPTIONAL_FLAGS = ("--allow_running_as_root", "--compile_no_warning_as_error", "--skip_pip_install")
_BUILD_WHEEL = "--build_wheel"


@dataclass(frozen=True)
class BuildScriptDriver(Driver):
    script_help: str
    """The output of the tree's `build.py --help`."""

    def _build_steps(self) -> list[Step]:
        command = [*self._script(), *self._general_arguments(), *self._product_arguments()]
        for provider in self.settings.providers:
            command += provider.build_arguments
            command += self.settings.find_sdk(provider).arguments
        command += ["--cmake_extra_defines", *(f"{name}={value}" for name, value in self.definitions.items())]
        return [
            Step("configure", [*self._without_pip_step(command), "--update", *self.source.args]),
            Step("compile", [*command, "--build", *self.source.args]),
        ]

    def _without_pip_step(self, command: Arguments) -> Arguments:
        """On Windows, configuring for a wheel makes build.py install its test packages, from the network.

        A script that cannot be told to skip that is not told of the wheel until the compile step.
        """
        runs_pip = self.settings.target.platform.toolchain == "msvc" and _BUILD_WHEEL in command
        if not runs_pip or "--skip_pip_install" in command:
            return command
        # The command ends with its definitions, and these override the script's own.
        return [*(word for word in command if word != _BUILD_WHEEL), "onnxruntime_ENABLE_PYTHON=ON"]

    def _script(self) -> Arguments:
        tree = self.workspace.tree
        has_whitespace = len(str(tree).split()) > 1
        if has_whitespace:
            # build.sh does not quote its own folder. All that it does is run build.py.
            return [self.workspace.python, self.workspace.build_script]
        if self.settings.target.platform.is_posix:
            return ["bash", tree / "build.sh"]
        return [tree / "build.bat"]

    def _general_arguments(self) -> Arguments:
        arguments: Arguments = ["--build_dir", self.workspace.build.parent]
        arguments += ["--config", self.source.config]
        arguments += ["--parallel", str(self.jobs)]
        arguments += ["--cmake_generator", self.source.generator]
        arguments += ["--build_shared_lib", "--skip_tests", "--skip_submodule_sync"]
        arguments += [flag for flag in _OPTIONAL_FLAGS if flag in self.script_help]

        asks_for_telemetry = any("telemetry" in argument for argument in self.source.args)
        if "--no_telemetry" in self.script_help and not asks_for_telemetry:
            arguments.append("--no_telemetry")
        return arguments

    def _product_arguments(self) -> Arguments:
        """Return the flags that say what to make, and what to leave out of it."""
        arguments: Arguments = []
        if self.settings.makes_wheel:
            arguments.append(_BUILD_WHEEL)
        if self.source.is_reduced:
            arguments += ["--include_ops_by_config", self.workspace.operators]
        if self.source.reduce_types:
            arguments.append("--enable_reduced_operator_type_support")
        if self.source.minimal:
            arguments.append("--minimal_build")
            if self.settings.has_custom_ops:
                arguments.append("custom_ops")
        return arguments
