"""Reads `git ls-remote --tags` of ONNX Runtime, and prints a matrix that builds its latest releases."""

import itertools
import json
import re
import sys

RECIPE = "cpu-latest"
SERIES_COUNT = 2
RUNNERS = ["ubuntu-24.04", "windows-2022", "macos-15"]
DRIVERS = ["build.sh", "cmake"]


def latest_releases(tags: str) -> list[str]:
    """The last release of each of the newest series. Candidates and the plugins' tags do not count."""
    found = re.findall(r"refs/tags/v(\d+)\.(\d+)\.(\d+)$", tags, re.MULTILINE)
    releases = sorted(tuple(map(int, parts)) for parts in found)
    last_of_series = {release[:2]: ".".join(map(str, release)) for release in releases}
    return list(last_of_series.values())[-SERIES_COUNT:]


def job(version: str, runner: str, driver: str) -> dict[str, object]:
    name = f"{version}-{runner}-{driver}"
    return {
        "recipe": RECIPE,
        "target": "host",
        "file": f"recipes/{RECIPE}.yaml",
        "settings": [f"runtime.source.version={version}", f"runtime.source.driver={driver}"],
        "runner": runner,
        "artifact": name,
        "cache_key": f"upstream-{name}",
        "cache_prefix": f"upstream-{name}-",
        "locked": False,
        "source": True,
    }


def main() -> None:
    versions = latest_releases(sys.stdin.read())
    if not versions:
        sys.exit("The input names no release tag, such as v1.21.0. Check the repository's address.")
    jobs = [job(*choice) for choice in itertools.product(versions, RUNNERS, DRIVERS)]
    print(json.dumps({"include": jobs}))


if __name__ == "__main__":
    main()
