#include "tasks/arena.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace hcclsim::internal {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// Below this, zeroing a whole huge page costs more than the small faults that it saves.
constexpr size_t kLargestOnHeap = size_t{512} << 10;

// `bytes` of untouched memory that starts on a huge page.
void* MapAligned(size_t bytes) {
  void* mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* start = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(start + bytes, kHugePage - lead);
  return start;
}

}  // namespace

Block::~Block() {
  if (bytes_ > kLargestOnHeap) {
    munmap(data_, bytes_);
  } else {
    std::free(data_);
  }
}

void Block::Grow(size_t least_bytes) {
  size_t bytes = std::max({least_bytes, 2 * bytes_, size_t{256}});
  if (bytes <= kLargestOnHeap) {
    void* grown = std::realloc(data_, bytes);
    if (grown == nullptr) throw std::bad_alloc();
    data_ = grown;
  } else {
    bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    void* grown = MapAligned(bytes);
    if (bytes_ > kLargestOnHeap) {
      if (mremap(data_, bytes_, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, grown) == MAP_FAILED) {
        munmap(grown, bytes);
        throw std::bad_alloc();
      }
    } else {
      madvise(grown, bytes, MADV_HUGEPAGE);  // A hint, which remapping keeps.
      if (bytes_ > 0) std::memcpy(grown, data_, bytes_);
      std::free(data_);
    }
    data_ = grown;
  }
  bytes_ = bytes;
}

}  // namespace hcclsim::internal
