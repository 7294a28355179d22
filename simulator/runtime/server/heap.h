// Device memory: one sparse file without a name, which every process maps. It costs only the pages
// that are touched, and vanishes with its last user. No address is used twice, so a stale pointer
// is always known for one.
#pragma once

#include <absl/container/btree_map.h>

#include <memory>

#include "tasks/schedule.h"

namespace hcclsim::runtime {

class Heap {
 public:
  struct Block {
    uint64_t offset = 0;
    uint64_t reserved = 0;
    BufferId buffer = 0;
    bool freed = false;
  };

  static absl::StatusOr<std::unique_ptr<Heap>> Create();
  ~Heap();

  int file() const { return file_; }
  // The buffer's place, made on first use. It moves only if the buffer outgrows `room`. Null when
  // the addresses have run out.
  const Block* Place(BufferId buffer, uint64_t bytes, uint64_t room = 0);
  std::byte* BytesOf(const Block& block) const { return base_ + block.offset; }
  // Gives the pages back.
  void Free(BufferId buffer);
  // The block that `offset` is in, or else nearest to.
  const Block* Near(uint64_t offset) const;

 private:
  Heap(int file, std::byte* base) : file_(file), base_(base) {}

  const int file_;
  std::byte* const base_;
  uint64_t used_ = 0;
  std::vector<Block> blocks_;  // by buffer
  absl::btree_map<uint64_t, BufferId> by_offset_;
};

}  // namespace hcclsim::runtime
