"""The `cmake` driver: plain CMake configures and compiles, and ORT's setup.py makes the wheel."""

from ortbuild.compiler.drivers.base import Arguments, Driver, Step
from ortbuild.compiler.drivers.script_defaults import script_defaults


class CMakeDriver(Driver):
    def _build_steps(self) -> list[Step]:
        steps = []
        if self.source.is_reduced:
            steps.append(Step("configure", self.reduction()))
        steps.append(self._configure())
        build: Arguments = [self.workspace.cmake, "--build", self.workspace.build, "--parallel", str(self.jobs)]
        steps.append(Step("compile", build + self._config_arguments()))
        if self.settings.makes_wheel:
            steps.append(self._package_wheel())
        return steps

    def _configure(self) -> Step:
        workspace = self.workspace
        command: Arguments = [workspace.cmake, "-S", workspace.tree / "cmake", "-B", workspace.build]
        command += ["-G", self.source.generator]
        if not self.settings.uses_ninja:
            command += self._visual_studio_arguments()

        definitions = {"CMAKE_BUILD_TYPE": self.source.config, "Python_EXECUTABLE": str(workspace.python)}
        definitions.update(script_defaults(self.settings))
        definitions.update(self.definitions)
        command += [f"-D{name}={value}" for name, value in definitions.items()]
        command.append("--compile-no-warning-as-error")
        return Step("configure", command)

    def _visual_studio_arguments(self) -> Arguments:
        platform = "ARM64" if self.settings.target.arch == "aarch64" else "x64"
        toolset = f"host={platform}"

        # Visual Studio's generator ignores CMAKE_CUDA_COMPILER.
        cuda_home = self.definitions.get("onnxruntime_CUDA_HOME")
        if cuda_home is not None:
            toolset += f",cuda={cuda_home}"
        return ["-A", platform, "-T", toolset]

    def _package_wheel(self) -> Step:
        workspace = self.workspace
        command: Arguments = []
        if not self.settings.uses_ninja:
            # Steps run in the build folder, and Visual Studio puts its products in a folder below it.
            command += [workspace.cmake, "-E", "chdir", self.products]
        command += [workspace.python, workspace.tree / "setup.py", "bdist_wheel"]
        command += self._variant_arguments()
        return Step("package", command)

    def _variant_arguments(self) -> Arguments:
        """Return setup.py's flags for the package variant, such as onnxruntime-gpu. A wheel can be only one."""
        providers = [provider for provider in self.settings.providers if provider.wheel_arguments]
        if not providers:
            return []

        # As in build.py, CUDA decides, or else a provider that has a published wheel.
        provider = min(providers, key=lambda provider: (provider.name != "cuda", not provider.distribution))
        return [*provider.wheel_arguments, *self.settings.find_sdk(provider).wheel_arguments]
