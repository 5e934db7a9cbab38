"""The build backend of the project that cibuildwheel sees. It runs on each of the image's Pythons."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    call = json.loads(Path(__file__).with_name("call.json").read_bytes())
    python = f"{sys.version_info[0]}.{sys.version_info[1]}"
    # cibuildwheel's container must run as root, but what lands in the cache must be the user's.
    user, group = map(int, call["user"].split(":"))
    subprocess.run([*call["command"], python], env={**os.environ, **call["env"]}, user=user, group=group, check=True)
    wheel = json.loads(Path(call["results"][python]).read_bytes())["wheel"]
    shutil.copyfile(wheel["path"], Path(wheel_directory, wheel["name"]))
    return str(wheel["name"])
