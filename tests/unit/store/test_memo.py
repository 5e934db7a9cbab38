"""Results that the store keeps as JSON."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from ortbuild.store import Store


@dataclass(frozen=True)
class Notes:
    file: Path
    words: set[str]
    sizes: dict[str, tuple[int, ...]]


NOT_UNICODE = "caf\udce9"
NOTES = Notes(Path(NOT_UNICODE), {"a", NOT_UNICODE}, {NOT_UNICODE: (1, 2)})


def test_a_result_is_computed_once_for_each_key(tmp_path):
    assert Store(tmp_path).memo("notes", ["a", 1], Notes, lambda: NOTES) == NOTES
    assert Store(tmp_path).memo("notes", ["a", 1], Notes, pytest.fail) == NOTES
    assert Store(tmp_path).memo("notes", ["a", 2], list[str], list) == []


def test_a_tree_and_its_notes_are_made_again_if_either_is_damaged(tmp_path):
    def fill(folder):
        (folder / "file").write_text("whole")
        return "file"

    for damaged in ("file", "notes.json"):
        folder, _name = Store(tmp_path).noted_tree("made", "key", str, fill)
        (folder / damaged).write_text("cut")

        folder, name = Store(tmp_path).noted_tree("made", "key", str, fill)
        assert (folder / name).read_text() == "whole"


@pytest.mark.parametrize("damage", ["", "{", "[1]", '{"file": "a"}'])
def test_a_damaged_record_counts_as_missing(tmp_path, damage):
    record = Store(tmp_path).record("notes", "key", Notes)
    assert record.read() is None

    record.write(NOTES)
    assert record.read() == NOTES

    record.file.write_text(damage)
    assert record.read() is None
