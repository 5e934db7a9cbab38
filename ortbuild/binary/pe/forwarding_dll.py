"""Writing an x86-64 DLL that has no code, and forwards its functions to another DLL."""

import struct
from collections.abc import Mapping
from itertools import accumulate

_FILE_ALIGNMENT = 0x200
_SECTION_ADDRESS = 0x1000
_IMAGE_BASE = 0x180000000
_MACHINE_X86_64 = 0x8664
_IS_DLL = 0x2022  # also: executable, and aware of large addresses
_PE32_PLUS = 0x20B
_CONSOLE_SUBSYSTEM = 3
_DIRECTORY_COUNT = 16
_READABLE_INITIALIZED_DATA = 0x40000040

_DOS_HEADER = struct.Struct("<2s58xI")
_FILE_HEADER = struct.Struct("<4sHH12xHH")
# Magic, image base, two alignments, subsystem version, sizes of image and headers, subsystem, count of directories
_OPTIONAL_HEADER = struct.Struct("<H22xQII8xH6xII4xH38xI")
_DIRECTORY = struct.Struct("<II")
_SECTION_HEADER = struct.Struct("<8s4I12xI")
# The DLL's name, the first ordinal, two counts, and the addresses of the tables of functions, names and ordinals
_EXPORT_DIRECTORY = struct.Struct("<12x7I")


def forwarding_dll(name: str, forwards: Mapping[str, str]) -> bytes:
    """Return the DLL `name`. `forwards` gives each function's place, such as `advapi32.SystemFunction036`."""
    exports = _export_section(name, forwards)
    padded = exports + bytes(-len(exports) % _SECTION_ADDRESS)
    directories = _DIRECTORY.pack(_SECTION_ADDRESS, len(exports)).ljust(_DIRECTORY.size * _DIRECTORY_COUNT, b"\0")
    image_size = _SECTION_ADDRESS + len(padded)
    windows_version = 6

    optional_header = _OPTIONAL_HEADER.pack(
        _PE32_PLUS,
        _IMAGE_BASE,
        _SECTION_ADDRESS,
        _FILE_ALIGNMENT,
        windows_version,
        image_size,
        _FILE_ALIGNMENT,
        _CONSOLE_SUBSYSTEM,
        _DIRECTORY_COUNT,
    )
    headers = [
        _DOS_HEADER.pack(b"MZ", _DOS_HEADER.size),
        _FILE_HEADER.pack(b"PE", _MACHINE_X86_64, 1, len(optional_header) + len(directories), _IS_DLL),
        optional_header,
        directories,
        _SECTION_HEADER.pack(
            b".edata", len(exports), _SECTION_ADDRESS, len(padded), _FILE_ALIGNMENT, _READABLE_INITIALIZED_DATA
        ),
    ]
    return b"".join(headers).ljust(_FILE_ALIGNMENT, b"\0") + padded


def _export_section(name: str, forwards: Mapping[str, str]) -> bytes:
    """An export whose address lies in this section is a forwarder, and the text there says where to."""
    functions = sorted(forwards)  # the loader searches the names by bisection
    count = len(functions)
    function_table = _SECTION_ADDRESS + _EXPORT_DIRECTORY.size
    name_table = function_table + 4 * count
    ordinal_table = name_table + 4 * count

    texts = [f"{text}\0".encode("ascii") for text in (name, *functions, *(forwards[each] for each in functions))]
    name_address, *addresses, _end = accumulate(map(len, texts), initial=ordinal_table + 2 * count)
    directory = _EXPORT_DIRECTORY.pack(name_address, 1, count, count, function_table, name_table, ordinal_table)
    tables = struct.pack(f"<{2 * count}I{count}H", *addresses[count:], *addresses[:count], *range(count))
    return directory + tables + b"".join(texts)
