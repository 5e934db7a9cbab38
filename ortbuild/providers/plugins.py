"""Providers that come as packages of their own, and are registered with ONNX Runtime at run time.

By upstream's convention, such a package has the functions `get_library_path` and `get_ep_name`.
"""

from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from ortbuild.providers.base import Provider

FIRST_WITH_PLUGINS = "1.23"
PUBLISHED_PLUGINS = {
    "webgpu": "onnxruntime-ep-webgpu",
    "nv-tensorrt-rtx": "onnxruntime-ep-nv-tensorrt-rtx",
    "nvtensorrtrtx": "onnxruntime-ep-nv-tensorrt-rtx",
    "qnn": "onnxruntime-qnn",
}
"""For advice only: the package for each provider that exists as a plugin alone."""

_CONVENTION = (b"get_library_path", b"get_ep_name")


def plugin_provider(package: str) -> Provider:
    """Return the provider of a plugin, by the name of its distribution or of its import package.

    Its `ort_name` is empty, since only the plugin itself can tell that.
    """
    distribution = canonicalize_name(package)
    name = distribution.removeprefix("onnxruntime-").removeprefix("ep-")
    return Provider(
        name=name,
        ort_name="",
        aliases=(name.replace("-", ""), distribution),
        distribution=distribution,
        plugin_module=package.replace("-", "_"),
    )


def plugins_in(sites: Iterable[Path]) -> list[Provider]:
    """Return the plugins that are installed in these folders."""
    packages = []
    for site in sites:
        for init_file in sorted(site.glob("*/__init__.py")):
            package = init_file.parent.name
            if package != "onnxruntime" and _follows_convention(init_file):
                packages.append(package)
    return [plugin_provider(package) for package in dict.fromkeys(packages)]


def _follows_convention(init_file: Path) -> bool:
    source = init_file.read_bytes()
    return all(function in source for function in _CONVENTION)
