#include "simulator/runtime/server/heap.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "simulator/runtime/wire.h"

namespace hcclsim::runtime {
namespace {

// Blocks are aligned to this and lie at least this far apart, so a stray pointer hits no other.
constexpr uint64_t kGap = uint64_t{4} << 20;

}  // namespace

absl::StatusOr<std::unique_ptr<Heap>> Heap::Create() {
  const int file = memfd_create("hcclsim device memory", MFD_CLOEXEC);
  void* base = file < 0 || ftruncate(file, wire::kHeapBytes) != 0
                   ? MAP_FAILED
                   : mmap(nullptr, wire::kHeapBytes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_NORESERVE, file, 0);
  if (base == MAP_FAILED) {
    absl::Status failure =
        Invalid("cannot reserve 4 TiB of addresses for device memory: {}; lift ulimit -v and -f",
                std::strerror(errno));
    if (file >= 0) close(file);
    return failure;
  }
  madvise(base, wire::kHeapBytes, MADV_DONTDUMP);
  return std::unique_ptr<Heap>(new Heap(file, static_cast<std::byte*>(base)));
}

Heap::~Heap() {
  munmap(base_, wire::kHeapBytes);
  close(file_);
}

const Heap::Block* Heap::Place(BufferId buffer, uint64_t bytes, uint64_t room) {
  if (buffer >= blocks_.size()) blocks_.resize(buffer + 1);
  Block& block = blocks_[buffer];
  if (block.offset != 0 && bytes <= block.reserved) return &block;
  const Block moved{used_ + kGap, (std::max(bytes, room) + kGap - 1) / kGap * kGap, buffer};
  if (moved.offset + moved.reserved + kGap > wire::kHeapBytes) return nullptr;
  if (block.offset != 0) {
    std::memcpy(BytesOf(moved), BytesOf(block), block.reserved);
    Free(buffer);
    by_offset_.erase(block.offset);
  }
  used_ = moved.offset + moved.reserved;
  by_offset_[moved.offset] = buffer;
  return &(block = moved);
}

void Heap::Free(BufferId buffer) {
  if (buffer >= blocks_.size() || blocks_[buffer].offset == 0) return;
  Block& block = blocks_[buffer];
  fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(block.offset),
            static_cast<off_t>(block.reserved));
  block.freed = true;
}

const Heap::Block* Heap::Near(uint64_t offset) const {
  if (offset >= wire::kHeapBytes) return nullptr;
  const auto after = by_offset_.upper_bound(offset + kGap / 2);
  return after == by_offset_.begin() ? nullptr : &blocks_[std::prev(after)->second];
}

}  // namespace hcclsim::runtime
