// The blocks of the CPU's arena, on huge pages. They hold a session's weights and tensors, and last as long as it does.
// Most weights are smaller than a huge page, so blocks lie side by side. Freeing one unmaps it, and none is used twice.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/framework/allocator.h"

namespace ortbuild {

class HugePageAllocator : public onnxruntime::IAllocator {
 public:
  static std::unique_ptr<IAllocator> Around(std::unique_ptr<IAllocator> plain) {
    // With larger pages, a huge one has 32 or 512 MB, which a small model would waste.
    if (sysconf(_SC_PAGESIZE) != kPage || std::string_view(plain->Info().name) != onnxruntime::CPU) return plain;
    return std::make_unique<HugePageAllocator>(std::move(plain));
  }

  explicit HugePageAllocator(std::unique_ptr<IAllocator> plain) : IAllocator(plain->Info()), plain_(std::move(plain)) {}

  void* Alloc(size_t size) override {
    if (size < kSmallestBlock || size > PTRDIFF_MAX) return plain_->Alloc(size);

    const size_t length = RoundUp(size + kOverrun, kPage);
    std::lock_guard<std::mutex> lock(mutex_);
    if (length > end_ - next_ && !MapMore(length)) return plain_->Alloc(size);

    void* block = reinterpret_cast<void*>(next_);
    lengths_[block] = length;
    next_ += length;
    return block;
  }

  void Free(void* block) override {
    std::lock_guard<std::mutex> lock(mutex_);
    if (auto ours = lengths_.extract(block)) {
      munmap(block, ours.mapped());
    } else {
      plain_->Free(block);
    }
  }

 private:
  static constexpr size_t kPage = 4 << 10;
  static constexpr size_t kHugePage = 2 << 20;
  static constexpr size_t kSmallestBlock = 16 * kPage;
  static constexpr size_t kSmallestMapping = 32 * kHugePage;
  static constexpr size_t kOverrun = 64;  // MLAS reads a little past the end of a buffer

  static size_t RoundUp(size_t value, size_t step) { return (value + step - 1) / step * step; }

  static void Unmap(uintptr_t from, uintptr_t to) {
    if (from < to) munmap(reinterpret_cast<void*>(from), to - from);
  }

  static bool MapMore(size_t needed) {
    const size_t length = std::max(needed, kSmallestMapping) + kHugePage;  // with room to align it
    void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return false;
    madvise(mapping, length, MADV_HUGEPAGE);  // where the kernel has none, ordinary pages serve

    const auto start = reinterpret_cast<uintptr_t>(mapping);
    Unmap(next_, end_);
    next_ = RoundUp(start, kHugePage);
    end_ = start + length;
    Unmap(start, next_);
    return true;
  }

  // All sessions share the mapping, so that small ones share a huge page.
  static inline std::mutex mutex_;
  static inline uintptr_t next_ = 0;
  static inline uintptr_t end_ = 0;

  std::unique_ptr<IAllocator> plain_;
  std::unordered_map<void*, size_t> lengths_;
};

}  // namespace ortbuild
