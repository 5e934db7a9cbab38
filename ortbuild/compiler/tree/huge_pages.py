"""Gives the arena of a tuned runtime the allocator in huge_pages.h."""

from pathlib import Path

from ortbuild.compiler.lapses import note_lapse
from ortbuild.compiler.tree.facts import read_if_present

ARENA = Path("onnxruntime/core/framework/bfc_arena.cc")
_PLAIN = "device_allocator_(std::move(resource_allocator))"
_WRAPPED = "device_allocator_(ortbuild::HugePageAllocator::Around(std::move(resource_allocator)))"


def put_arena_on_huge_pages(copies: Path) -> None:
    code = read_if_present(copies / ARENA)
    if _PLAIN not in code:
        note_lapse("huge pages", f"this tree's {ARENA.name} does not take its allocator in the known way")
        return
    allocator = Path(__file__).with_suffix(".h").read_text(encoding="utf-8")
    (copies / ARENA).write_text(f"{allocator}#line 1\n{code.replace(_PLAIN, _WRAPPED)}", encoding="utf-8")
