"""Writing an x86-64 DLL that has no code, and forwards one function to another DLL."""

import struct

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
_TABLES = struct.Struct("<IIH")


def forwarding_dll(name: str, function: str, forwarded_to: str) -> bytes:
    """Return the DLL `name`. `forwarded_to` is written as `advapi32.SystemFunction036`."""
    exports = _export_section(name, function, forwarded_to)
    directories = _DIRECTORY.pack(_SECTION_ADDRESS, len(exports)).ljust(_DIRECTORY.size * _DIRECTORY_COUNT, b"\0")
    image_size = 2 * _SECTION_ADDRESS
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
            b".edata", len(exports), _SECTION_ADDRESS, _FILE_ALIGNMENT, _FILE_ALIGNMENT, _READABLE_INITIALIZED_DATA
        ),
    ]
    return b"".join(headers).ljust(_FILE_ALIGNMENT, b"\0") + exports.ljust(_FILE_ALIGNMENT, b"\0")


def _export_section(name: str, function: str, forwarded_to: str) -> bytes:
    """An export whose address lies in this section is a forwarder, and the text there says where to."""
    function_table = _SECTION_ADDRESS + _EXPORT_DIRECTORY.size
    name_table = function_table + 4
    ordinal_table = name_table + 4

    name_address = function_table + _TABLES.size
    function_address = name_address + len(name) + 1
    forwarder_address = function_address + len(function) + 1

    directory = _EXPORT_DIRECTORY.pack(name_address, 1, 1, 1, function_table, name_table, ordinal_table)
    tables = _TABLES.pack(forwarder_address, function_address, 0)
    return directory + tables + f"{name}\0{function}\0{forwarded_to}\0".encode("ascii")
