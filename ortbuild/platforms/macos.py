"""macOS."""

from packaging import tags

from ortbuild.platforms.base import Platform

_DEFAULT_VERSION = "14"


class MacOS(Platform):
    title = "macOS"
    kernel = "Darwin"
    sys_platform = "darwin"
    machine_names = {"aarch64": "arm64"}
    version_key = "macos"

    binary_format = "macho"
    library_pattern = "lib{}.dylib"
    ignores_case = True
    repair_tools = "delocate"

    wheel_tag_prefixes = ("macosx",)
    conda_subdirs = {"x86_64": "osx-64", "aarch64": "osx-arm64"}
    upstream_sdks = {
        "x86_64": "onnxruntime-osx-x86_64-{version}.tgz",
        "aarch64": "onnxruntime-osx-arm64-{version}.tgz",
    }
    opens_bridge_at_import = False

    def wheel_platforms(self) -> list[str]:
        major, *rest = map(int, (self.version or _DEFAULT_VERSION).split("."))
        minor = rest[0] if rest else 0
        return list(tags.mac_platforms((major, minor), self.machine_name))

    def uv_platform(self) -> str:
        return f"{self.arch}-apple-darwin"

    def virtual_packages(self) -> dict[str, str]:
        return {"__unix": "0", "__osx": self.version or _DEFAULT_VERSION}

    def compile_variables(self) -> dict[str, str]:
        # setup.py tags the wheel by this.
        return {"MACOSX_DEPLOYMENT_TARGET": self.version} if self.version else {}

    def cmake_defaults(self) -> dict[str, str]:
        return {"CMAKE_OSX_ARCHITECTURES": self.machine_name}


PLATFORM = MacOS
