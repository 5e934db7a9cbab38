"""The stretches of an ELF file that lie between its segments, and that the loader never maps.

patchelf adds its segments at the end of a file. Symbols, debug data and up to 2 MiB of padding then lie in such a gap.
"""

from collections.abc import Iterable, Sequence

from ortbuild.binary.elf.constants import SMALLEST_PAGE
from ortbuild.binary.facts import FileRange, round_up


def removable_gaps(used: Iterable[range], alignment: int) -> list[FileRange]:
    """Return, in order, what can be cut out between the used parts of a file.

    The loader maps whole pages, so each page with a used byte stays whole. Each gap is a multiple of `alignment`, so
    that what follows stays aligned.
    """
    gaps = []
    end_of_used_pages = 0
    for part in sorted(used, key=lambda part: part.start):
        first_page = part.start - part.start % SMALLEST_PAGE
        distance = first_page - end_of_used_pages
        if distance >= alignment:
            gaps.append(FileRange(end_of_used_pages, distance - distance % alignment))
        end_of_used_pages = max(end_of_used_pages, round_up(part.stop, SMALLEST_PAGE))
    return gaps


def offset_without(gaps: Sequence[FileRange], offset: int) -> int:
    """Return where a byte lies after the gaps have been cut out."""
    return offset - sum(min(gap.size, offset - gap.offset) for gap in gaps if gap.offset < offset)
