"""The files that Debian's policy asks of a package, besides the app."""

import gzip
import io
from collections.abc import Iterable
from email.utils import formatdate

from ortbuild.binary.archives.pack import FIXED_TIME
from ortbuild.binary.archives.tar_layout import Written
from ortbuild.binary.origins.packages import is_notice

_COPYRIGHT = """{name} is provided by {maintainer}.
Copyright in the app is held by its authors, who set the terms of its use.

It includes software by others, under the licences in these files:

{files}
"""
_CHANGELOG = "{name} ({version}) unstable; urgency=medium\n\n  * Version {version}.\n\n -- {maintainer}  {date}\n"
_OVERRIDES = """# A self-contained app from outside Debian belongs in /opt.
dir-or-file-in-opt
# It holds its own Python and its packages as their publishers built them.
embedded-library
custom-library-search-path
library-not-linked-against-libc
statically-linked-binary
unstripped-binary-or-object
# The app's folder is read-only, so the bytecode has to come with it.
package-installs-python-pycache-dir
package-installs-python-bytecode
"""


def documents(name: str, version: str, maintainer: str, app_files: Iterable[str]) -> dict[str, Written]:
    """Return the copyright file, the changelog, and the reasons for lintian why a bundle is not a usual package."""
    notices = "\n".join(f"  /{path}" for path in sorted(app_files) if is_notice(path))
    copyright_text = _COPYRIGHT.format(name=name, maintainer=maintainer, files=notices)
    changelog = _CHANGELOG.format(name=name, version=version, maintainer=maintainer, date=formatdate(FIXED_TIME))
    changelog_name = "changelog.Debian.gz" if "-" in version else "changelog.gz"
    return {
        f"usr/share/doc/{name}/copyright": Written(copyright_text.encode()),
        f"usr/share/doc/{name}/{changelog_name}": Written(_compressed(changelog)),
        f"usr/share/lintian/overrides/{name}": Written(_OVERRIDES.encode()),
    }


def _compressed(text: str) -> bytes:
    """`gzip.compress` would name this machine's system in the header, in some versions of Python."""
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as stream:
        stream.write(text.encode())
    return buffer.getvalue()
