"""The build backend of the project that cibuildwheel sees. It runs on each of the image's Pythons."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """Run ortbuild's worker for this Python, and hand its wheel to cibuildwheel."""
    call = json.loads(Path(__file__).with_name("call.json").read_bytes())
    python = f"{sys.version_info.major}.{sys.version_info.minor}"

    # cibuildwheel's container must run as root, but the files written to the cache must belong to the user.
    uid, gid = call["user"].split(":")
    env = {**os.environ, **call["env"]}
    subprocess.run([*call["command"], python], env=env, user=int(uid), group=int(gid), check=True)

    result_file = Path(call["results"][python])
    wheel = Path(json.loads(result_file.read_bytes())["products"]["wheel"]["path"])
    shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
