"""Makes a compiled CUDA wheel find libcudart as a published one does.

Outside upstream's own manylinux builds, newer releases open libcudart by its bare name when they are imported, and
switch CUDA off for good if that fails. A bundled copy, or one that `preload_dlls()` would find, is then never used.
"""

from pathlib import Path

_SWITCH_CUDA_OFF = 'os.environ["ORT_CUDA_UNAVAILABLE"] = "1"'
_LOAD_BUNDLED_CUDART = """\
import ctypes as _ctypes
import pathlib as _pathlib

# A bundled libcudart is found by its bare name only once it is loaded.
_capi = _pathlib.Path(__file__).parent
for _cudart in [*_capi.glob("libcudart.so.*"), *_capi.parent.parent.glob("*.libs/libcudart.so.*")]:
    _ctypes.CDLL(str(_cudart), mode=_ctypes.RTLD_GLOBAL)

"""


def keep_cuda_available(capi: Path) -> None:
    """Rewrite the `_ld_preload.py` in the wheel's onnxruntime/capi folder, if it would switch CUDA off."""
    script = capi / "_ld_preload.py"
    text = script.read_text(encoding="utf-8") if script.is_file() else ""
    if _SWITCH_CUDA_OFF in text:
        script.write_text(_LOAD_BUNDLED_CUDART + text.replace(_SWITCH_CUDA_OFF, "pass"), encoding="utf-8")
