"""Archives that a host makes from one commit. Hosts repack them, which changes their hash but not the commit."""

import re

from ortbuild.recipe import Location

# GitLab has REPOSITORY/-/archive/COMMIT/NAME.zip, and GitHub has REPOSITORY/archive/COMMIT.zip.
_COMMIT_ARCHIVE = re.compile(r"(?P<repository>.+?)(?:/-)?/archive/(?P<commit>[0-9a-f]{40})[./]")


def commit_behind(url: str) -> Location | None:
    """Return the git location that has the same files as the archive at `url`, if its address names a commit."""
    match = _COMMIT_ARCHIVE.match(url)
    if not match:
        return None
    return Location(git=f"{match['repository']}.git", ref=match["commit"])
