"""Runs pip with a target's markers. The arguments are the markers as JSON, and then pip's own.

pip's `--platform` and `--python-version` only choose among wheels. No option keeps it from evaluating the markers of
their dependencies for the machine that it runs on.
"""

import json
import runpy
import sys

from pip._vendor.packaging import markers

if __name__ == "__main__":
    environment = json.loads(sys.argv.pop(1))
    markers.default_environment = environment.copy
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
