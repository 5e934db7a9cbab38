"""report.html: one file with no script and no link to elsewhere. All text enters it through `_tag`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from ortbuild.progress import duration_text, size_text
from ortbuild.results import PAGE, Output, Proof
from ortbuild.stages.report.inventory import ArtifactInventory

_STYLE = Path(__file__).with_name("page.css")
_MOST_BARS = 12
_MODES = {"native": "Run on this CPU", "emulated": "Emulated", "device": "Run on the device", "not-run": "Not run"}


class _Html(str):
    """Text that is markup already."""


def _tag(name: str, *content: str, **attributes: str) -> _Html:
    inner = "".join(each if isinstance(each, _Html) else escape(each) for each in content)
    written = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return _Html(f"<{name}{written}>{inner}</{name}>\n")


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> _Html:
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("div", _tag("table", _tag("tr", *(_tag("th", cell) for cell in head)), *body), class_="table")


def write_page(
    output: Output,
    description: str,
    inventories: Mapping[str, ArtifactInventory],
    times: Mapping[str, float],
    folder: Path,
) -> None:
    title, proofs = f"{output.recipe} for {output.target}", output.report.verification
    artifacts = [(each.path, each.kind, size_text(each.size), _tag("code", each.sha256)) for each in output.artifacts]
    body = [
        _tag("h1", title),
        _tag("p", description),
        _verdict(proofs),
        _table(("Artifact", "Kind", "Size", "SHA-256"), artifacts),
        _tag("h2", "What was proven, and how"),
        _table(("Result", "Artifact", "Model", "Provider", "How"), map(_proof_row, proofs)),
        _tag("h2", "Findings"),
        _findings(output),
        _tag("h2", "Provider placement"),
        *_placement(proofs),
        _tag("h2", "What takes the space"),
        *(part for name, inventory in inventories.items() for part in _space(name, inventory)),
        _tag("h2", f"What took the time: {duration_text(sum(times.values()))}"),
        _bars(times, lambda seconds: f"{seconds:.1f} s" if seconds < 10 else duration_text(seconds)),
    ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += _tag("title", title) + _tag("style", _Html(_STYLE.read_text(encoding="ascii")))
    text = "<!DOCTYPE html>\n" + _tag("html", _tag("head", _Html(head)), _tag("body", *body), lang="en")
    (folder / PAGE).write_text(text, encoding="utf-8", errors="replace", newline="\n")


def _verdict(proofs: Sequence[Proof]) -> _Html:
    passed, emulated = sum(bool(p.passed) for p in proofs), sum(p.mode == "emulated" for p in proofs)
    text = f"{passed} of {len(proofs)} proofs passed" + (f", {emulated} of them emulated." if emulated else ".")
    if passed < len(proofs):
        return _tag("p", f"{text} {len(proofs) - passed} could not be run here.", class_="verdict warning")
    return _tag("p", text, class_="verdict passed")


def _proof_row(proof: Proof) -> list[str]:
    how = f"{_MODES[proof.mode]}: {proof.reason or proof.machine}."
    if proof.passed and proof.reference:
        how += f" Within {proof.max_difference:.2g} of {proof.reference}."
    result = _tag("b", "passed", class_="passed") if proof.passed else _tag("b", "not run", class_="warning")
    return [result, f"{proof.artifact}, Python {proof.python}", proof.model, proof.provider, how]


def _findings(output: Output) -> _Html:
    rows = [
        (_tag("b", each.severity, class_=each.severity), _tag("code", each.code), each.path, each.message, each.fix)
        for each in output.report.findings
    ]
    return _table(("Severity", "Code", "File", "Finding", "Fix"), rows) if rows else _tag("p", "None.")


def _placement(proofs: Sequence[Proof]) -> Iterator[_Html]:
    for proof in (proof for proof in proofs if proof.nodes):
        places = [place.removesuffix("ExecutionProvider") for place in proof.nodes.values()]
        shares = ", ".join(f"{places.count(place)} on {place}" for place in dict.fromkeys(places))
        summary = _tag("summary", f"{proof.model} with {proof.provider}, in {proof.artifact}: ", _tag("b", shares))
        yield _tag("details", summary, _table(("Node", "Provider"), zip(proof.nodes, places, strict=True)))
    if not any(proof.nodes for proof in proofs):
        yield _tag("p", "No model was run.")


def _space(name: str, inventory: ArtifactInventory) -> Iterator[_Html]:
    sizes = list(inventory.sizes.items())
    rest = {"the rest": sum(size for _, size in sizes[_MOST_BARS:])} if sizes[_MOST_BARS:] else {}
    yield _tag("h3", f"{name}: {size_text(sum(inventory.sizes.values()))} unpacked")
    yield _bars(dict(sizes[:_MOST_BARS]) | rest, size_text)


def _bars(amounts: Mapping[str, float], shown: Callable[[float], str]) -> _Html:
    largest = max(amounts.values(), default=0) or 1
    cells = (
        (_tag("span", name), _tag("span", shown(amount)), _tag("i", style=f"width:{amount / largest:.1%}"))
        for name, amount in amounts.items()
    )
    return _tag("div", *(cell for row in cells for cell in row), class_="bars")
