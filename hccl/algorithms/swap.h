// What an AlltoAll algorithm sees: a block of input for every peer, and one of output from each.
#pragma once

#include <span>

#include "hccl/algorithms/group.h"

namespace hcclsim {

// Where every block of an AlltoAll, or of an operator with a matrix, lies. By position.
class BlockMatrix {
 public:
  BlockMatrix(const Collective& collective, Rank ranks);

  uint64_t Bytes(Rank from, Rank to) const {
    return sent_.empty() ? largest_ : sent_[size_t{from} * ranks_ + to].bytes;
  }
  Place Source(Rank from, Rank to) const {
    return {Space::kInput,
            sent_.empty() ? to * largest_ : sent_[size_t{from} * ranks_ + to].offset};
  }
  Place Destination(Rank from, Rank to) const {
    return {Space::kOutput,
            sent_.empty() ? from * largest_ : received_[size_t{to} * ranks_ + from]};
  }
  uint64_t largest() const { return largest_; }

 private:
  Rank ranks_;
  uint64_t largest_ = 0;
  std::vector<Extent> sent_;  // empty when all blocks are alike
  std::vector<uint64_t> received_;
};

// The bytes in each of `slots` equal slots of a staging half, a whole number of any element.
uint64_t SlotBytes(const Plan::Setting& setting, size_t slots);

struct Swap {
  // A member sends to `to` while it receives from `from`.
  struct Pair {
    int to = 0;
    int from = 0;
  };

  // Moves the blocks of all `pairs` at once, staged in as many rounds as they need. The two ends
  // of a block must have it at the same index, in lists of the same length.
  void Batch(std::span<const Pair> pairs) const;

  Group group;
  const BlockMatrix& blocks;
};

}  // namespace hcclsim
