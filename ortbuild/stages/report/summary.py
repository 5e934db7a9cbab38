"""Builds and their failures as Markdown, for a CI job's summary."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ortbuild.progress import size_text

Entry = Mapping[str, Any]
_VERDICTS = {True: "passed", False: "failed", None: "not run"}


def append_summary(file: Path, manifests: Iterable[Entry], errors: Iterable[Entry]) -> None:
    with file.open("a", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for entry in (*manifests, *errors) for line in _section(entry))


def _section(entry: Entry) -> Iterator[str]:
    title = " for ".join(_text(entry[key]) for key in ("recipe", "target") if key in entry)
    yield f"### {title}{': failed' if 'message' in entry else ''}\n"
    yield from (f"{_text(entry[key])}\n" for key in ("message", "fix") if key in entry)
    artifacts = [(each["path"], size_text(each["size"]), each["sha256"]) for each in entry.get("artifacts", ())]
    yield from _table(("Artifact", "Size", "SHA-256"), artifacts)
    proofs = [
        (
            p["model"],
            p["provider"],
            p["python"],
            _VERDICTS[p["passed"]],
            p["reason"] or f"{p['mode']}, on {p['machine']}",
        )
        for p in entry.get("verification", ())
    ]
    yield from _table(("Model", "Provider", "Python", "Result", "How"), proofs)
    findings = [(each["severity"], each["code"], each["path"], each["message"]) for each in entry.get("findings", ())]
    yield from _table(("Severity", "Code", "File", "Finding"), findings)


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield f"| {' | '.join(head)} |\n{'|---' * len(head)}|"
        yield from (f"| {' | '.join(map(_text, row))} |" for row in rows)
        yield ""


def _text(value: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", value).replace("\n", "<br>")
