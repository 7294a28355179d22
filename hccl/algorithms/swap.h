// What an AlltoAll algorithm sees: a block of input for every peer, and one of output from each.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "hccl/algorithms/group.h"

namespace hcclsim {

// How far after its sender, modulo `ranks`, the receiver of a block can be. In an AlltoAll that is
// any distance from 1; sends and receives have only the distances of their pairs.
std::vector<Rank> DistancesOf(const Collective& collective, Rank ranks);

// Where every block of an AlltoAll, or of an operator with a matrix, lies. By position.
class BlockMatrix {
 public:
  BlockMatrix(const Collective& collective, Rank ranks);

  uint64_t Bytes(Rank from, Rank to) const { return BlockOf(from, to).bytes; }
  Place Source(Rank from, Rank to) const { return {Space::kInput, BlockOf(from, to).source}; }
  Place Destination(Rank from, Rank to) const {
    return {Space::kOutput, BlockOf(from, to).destination};
  }
  uint64_t largest() const { return largest_; }
  std::span<const Rank> distances() const { return distances_; }
  // False only if `rank` neither sends nor receives a byte.
  bool TakesPart(Rank rank) const { return takes_part_.empty() || takes_part_[rank]; }

 private:
  struct Block {
    uint64_t bytes = 0;
    uint64_t source = 0;
    uint64_t destination = 0;
  };

  Block BlockOf(Rank from, Rank to) const {
    if (!dense_.empty()) return dense_[size_t{from} * ranks_ + to];
    if (takes_part_.empty()) return {largest_, to * largest_, from * largest_};
    const auto found = sparse_.find({from, to});
    return found == sparse_.end() ? Block() : found->second;
  }

  Rank ranks_;
  uint64_t largest_ = 0;
  std::vector<Rank> distances_;
  // All three are empty when the blocks are alike.
  std::vector<Block> dense_;
  absl::flat_hash_map<std::pair<Rank, Rank>, Block> sparse_;
  std::vector<bool> takes_part_;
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
