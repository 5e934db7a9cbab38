"""The cache's folders of artifacts that failed a check. Users are sent there, so they may leave files of their own."""

import json
import re
from pathlib import Path

from ortbuild.files import is_real_folder, move, read_json, replacing
from ortbuild.store.ownership import list_contents, remove_listed

_NAME = re.compile(r".+-\d{8}-[0-9a-f]{12}", re.DOTALL)
_REPORT = "report.json"
_LOG = "ortbuild.log"
_LISTING = ".written.json"


def keep_failed(folder: Path, entry: Path, *, report: str, log_text: str) -> None:
    """Add the report and the log to a folder of artifacts, and move it to `entry` in the cache."""
    (folder / _REPORT).write_text(report, encoding="utf-8")
    (folder / _LOG).write_text(log_text, encoding="utf-8", errors="replace")
    listing = list_contents(folder)
    (folder / _LISTING).write_text(json.dumps(listing), encoding="ascii")

    with replacing(entry) as draft:
        move(folder, draft)


def is_failed_output(entry: Path) -> bool:
    return bool(_NAME.fullmatch(entry.name)) and is_real_folder(entry) and (entry / _LISTING).is_file()


def discard_failed(entry: Path) -> None:
    """Delete what ortbuild wrote in an entry that `is_failed_output` accepts."""
    listing_file = entry / _LISTING
    remove_listed(entry, read_json(listing_file, {}))
    listing_file.unlink()
    if not any(entry.iterdir()):
        entry.rmdir()
