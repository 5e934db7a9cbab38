"""The `cmake` driver: plain CMake configures and compiles, and ORT's setup.py makes the wheel."""

from ortbuild.stages.source.drivers.base import Arguments, Driver, Step


class CMakeDriver(Driver):
    def _build_steps(self) -> list[Step]:
        steps = []
        if self.source.is_reduced:
            steps.append(self.reduction())
        steps.append(self._configure())
        steps.append(self._compile())
        if self.settings.makes_wheel:
            steps.append(self._package_wheel())
        return steps

    def _configure(self) -> Step:
        workspace = self.workspace
        command: Arguments = [workspace.cmake, "-S", workspace.tree / "cmake", "-B", workspace.build]
        command += ["-G", self.source.generator]

        cuda_home = self.definitions.get("onnxruntime_CUDA_HOME")
        if cuda_home is not None and not self.settings.uses_ninja:
            # Visual Studio's generator ignores CMAKE_CUDA_COMPILER.
            command += ["-T", f"cuda={cuda_home}"]

        definitions = self._own_definitions()
        definitions.update(self.definitions)
        command += [f"-D{name}={value}" for name, value in definitions.items()]
        command.append("--compile-no-warning-as-error")
        return Step("configure", command)

    def _own_definitions(self) -> dict[str, str]:
        """Return the definitions that build.sh would derive from its flags."""
        definitions = {
            "CMAKE_BUILD_TYPE": self.source.config,
            "Python_EXECUTABLE": str(self.workspace.python),
            "onnxruntime_BUILD_SHARED_LIB": "ON",
            # The one default in which build.sh differs: both drivers then give the same code and share ccache.
            "onnxruntime_ENABLE_CPU_FP16_OPS": "OFF",
            "onnxruntime_ENABLE_PYTHON": _on_or_off(self.settings.makes_wheel),
            "onnxruntime_REDUCED_OPS_BUILD": _on_or_off(self.source.is_reduced),
        }
        if self.source.minimal:
            definitions["onnxruntime_MINIMAL_BUILD"] = "ON"
            definitions["onnxruntime_DISABLE_RTTI"] = "ON"
            definitions["onnxruntime_MINIMAL_BUILD_CUSTOM_OPS"] = _on_or_off(self.settings.has_custom_ops)
        for provider in self.settings.providers:
            definitions.update(provider.cmake_definitions)
        return definitions

    def _compile(self) -> Step:
        command: Arguments = [self.workspace.cmake, "--build", self.workspace.build, "--parallel", str(self.jobs)]
        return Step("compile", command + self._config_arguments())

    def _package_wheel(self) -> Step:
        workspace = self.workspace
        command: Arguments = []
        if not self.settings.uses_ninja:
            # Steps run in the build folder, and Visual Studio puts its products in a folder below it.
            command += [workspace.cmake, "-E", "chdir", self.products]
        command += [workspace.python, workspace.tree / "setup.py", "bdist_wheel"]
        command += self._variant_argument()
        return Step("package", command)

    def _variant_argument(self) -> Arguments:
        """Return setup.py's flag for the package variant, such as onnxruntime-gpu. A wheel can be only one."""
        for provider in self.settings.providers:
            if provider.wheel_arguments:
                return [provider.wheel_arguments[0]]
        return []


def _on_or_off(is_on: bool) -> str:
    return "ON" if is_on else "OFF"
