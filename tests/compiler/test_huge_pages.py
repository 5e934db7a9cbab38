"""The allocator of a tuned runtime, in a stand-in for ORT's arena. test_real_tree.py compiles it in the real one."""

import ctypes
import mmap
import re
from itertools import pairwise
from pathlib import Path

import pytest
from support.folders import write_files
from support.machine import output_of

from ortbuild.compiler.tree.huge_pages import ARENA, put_arena_on_huge_pages

pytestmark = pytest.mark.needs("linux", "g++")

KIB, MIB = 2**10, 2**20
ALLOCATOR = """#pragma once
namespace onnxruntime {
constexpr const char* CPU = "Cpu";
struct Facts { const char* name; };
struct IAllocator {
  IAllocator(Facts facts) : facts(facts) {}
  virtual ~IAllocator() = default;
  virtual void* Alloc(size_t size) = 0;
  virtual void Free(void* block) = 0;
  const Facts& Info() const { return facts; }
  Facts facts;
};
}
"""
ARENA_CODE = """using namespace onnxruntime;
extern "C" { int plain_blocks; }
struct Plain : IAllocator {
  using IAllocator::IAllocator;
  void* Alloc(size_t size) { ++plain_blocks; return malloc(size); }
  void Free(void* block) { --plain_blocks; free(block); }
};
struct Arena {
  Arena(std::unique_ptr<IAllocator> resource_allocator) : device_allocator_(std::move(resource_allocator)) {}
  std::unique_ptr<IAllocator> device_allocator_;
};
extern "C" Arena* new_arena(const char* name) { return new Arena(std::make_unique<Plain>(Facts{name})); }
extern "C" void* take(Arena* arena, size_t size) { return arena->device_allocator_->Alloc(size); }
extern "C" void give(Arena* arena, void* block) { arena->device_allocator_->Free(block); }
"""


@pytest.fixture
def runtime():
    if mmap.PAGESIZE != 4 * KIB or not Path("/sys/kernel/mm/transparent_hugepage").exists():
        pytest.skip("needs a kernel with 4 KiB pages and transparent huge pages")
    write_files(".", {"core/framework/allocator.h": ALLOCATOR, str(ARENA): ARENA_CODE})
    put_arena_on_huge_pages(Path())
    output_of("g++", "-std=c++17", "-shared", "-fPIC", "-fno-gnu-unique", "-I.", ARENA, "-o", "arena.so")

    library = ctypes.CDLL(str(Path("arena.so").absolute()))
    library.new_arena.restype = library.take.restype = ctypes.c_void_p
    library.take.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    library.give.argtypes = [ctypes.c_void_p, ctypes.c_void_p]
    return library


def plain_blocks(runtime):
    return ctypes.c_int.in_dll(runtime, "plain_blocks").value


def asks_for_huge_pages(address):
    smaps = Path("/proc/self/smaps").read_text()
    mappings = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:([^\n]*)", smaps, re.MULTILINE | re.DOTALL)
    return any(int(start, 16) <= address < int(end, 16) and " hg" in flags for start, end, flags in mappings)


def test_sessions_share_huge_pages_and_give_back_each_block(runtime):
    arenas = [runtime.new_arena(b"Cpu"), runtime.new_arena(b"Cpu")]
    sizes = [576 * KIB, 64 * KIB + 1, 40 * MIB, 40 * MIB, 70 * MIB, MIB]
    blocks = [(runtime.take(arenas[index % 2], size), size) for index, size in enumerate(sizes)]
    overrun = 30  # MLAS_SYMM_QGEMM_BUF_OVERRUN
    (first, _), (second, _) = blocks[:2]
    assert (first % (2 * MIB), second - first) == (0, 580 * KIB)
    assert all(start + size + overrun <= following for (start, size), (following, _) in pairwise(sorted(blocks)))

    for index, (start, size) in enumerate(blocks):
        last = start + size + overrun - 1
        ctypes.memset(last, 1, 1)
        assert (asks_for_huge_pages(start), asks_for_huge_pages(last)) == (True, True)
        runtime.give(arenas[index % 2], start)
        assert (asks_for_huge_pages(start), asks_for_huge_pages(last)) == (False, False)
    assert plain_blocks(runtime) == 0


@pytest.mark.parametrize(
    ("device", "size"),
    [(b"Cpu", 4 * KIB), (b"CudaPinned", 4 * MIB), (b"Cpu", 2**62), (b"Cpu", 2**64 - 1)],
    ids=["small", "another device's", "more than can be mapped", "so large that rounding would wrap"],
)
def test_other_blocks_are_left_to_orts_allocator(runtime, device, size):
    arena = runtime.new_arena(device)
    block = runtime.take(arena, size)
    assert plain_blocks(runtime) == 1
    runtime.give(arena, block)
    assert plain_blocks(runtime) == 0


def test_an_arena_of_another_form_stays_as_it_is(caplog):
    caplog.set_level("INFO", "ortbuild")
    write_files(".", {str(ARENA): "struct Arena {};"})
    put_arena_on_huge_pages(Path())
    assert ARENA.read_text() == "struct Arena {};"
    assert "Going without huge pages" in caplog.text
