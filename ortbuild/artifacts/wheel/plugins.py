"""Making a wheel require its provider plugins, and giving it a function that registers them."""

from collections.abc import Sequence

from ortbuild.artifacts.settings import PluginPackage
from ortbuild.binary.archives.wheel import WheelTree, set_headers

_MODULE_TEMPLATE = '''"""The provider plugins that go with this build of ONNX Runtime."""

import functools

import onnxruntime
{imports}

PLUGINS = [{modules}]


@functools.lru_cache(maxsize=None)
def devices():
    """Register the plugins, and return the devices that they offer on this machine."""
    names = []
    for plugin in PLUGINS:
        onnxruntime.register_execution_provider_library(plugin.__name__, plugin.get_library_path())
        names.append(plugin.get_ep_name())
    return [device for name in names for device in onnxruntime.get_ep_devices() if device.ep_name == name]


def register(session_options, provider_options=None):
    """Make sessions with these options use the first device of the plugins. If there is none, they use the CPU."""
    if devices():
        session_options.add_provider_for_devices(devices()[:1], provider_options or {{}})
    return session_options
'''


def add_plugins(tree: WheelTree, plugins: Sequence[PluginPackage]) -> None:
    """Pin each plugin to the version that is proven, and write the module onnxruntime.plugins."""
    if not plugins:
        return
    requirements = [*tree.metadata.get_all("Requires-Dist", []), *(plugin.pin for plugin in plugins)]
    set_headers(tree.dist_info / "METADATA", "Requires-Dist", list(dict.fromkeys(requirements)))

    modules = [plugin.module for plugin in plugins]
    imports = "\n".join(f"import {module}" for module in modules)
    source = _MODULE_TEMPLATE.format(imports=imports, modules=", ".join(modules))
    (tree.root / "onnxruntime" / "plugins.py").write_text(source, encoding="utf-8", newline="\n")
