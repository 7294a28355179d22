// The streams that can run, in an order that keeps the walk with data that is in cache.
//
// The walk takes a block of neighbouring ranks as far as it can go, and then the next block. The
// blocks shift by half their width after each round, so that ranks which wait at the edge of one
// are in the middle of the next.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "tasks/schedule.h"

namespace hcclsim::check {

class ReadyStreams {
 public:
  explicit ReadyStreams(Rank ranks) : halves_(ranks / kRanksInHalf + 1) {}

  void Add(StreamId stream, Rank rank) {
    const uint32_t half = rank / kRanksInHalf;
    if (BlockOf(half) == block_) return in_block_.push_back(stream);
    if (halves_[half].empty()) next_round_.push_back(half);
    halves_[half].push_back(stream);
  }

  // The one added last in the current block; or in a new block, the one added first.
  std::optional<StreamId> Take() {
    if (in_block_.empty() && !StartBlock()) return std::nullopt;
    const StreamId stream = in_block_.back();
    in_block_.pop_back();
    return stream;
  }

 private:
  static constexpr Rank kRanksInHalf = 16;

  uint32_t BlockOf(uint32_t half) const { return (half + shift_) / 2; }

  bool StartBlock() {
    if (round_.empty()) {
      round_.swap(next_round_);
      std::ranges::sort(round_, std::greater());
      shift_ = round_.empty() ? 1 : 1 - shift_;
    }
    block_ = round_.empty() ? kNoId : BlockOf(round_.back());
    for (; !round_.empty() && BlockOf(round_.back()) == block_; round_.pop_back()) {
      std::vector<StreamId>& half = halves_[round_.back()];
      in_block_.insert(in_block_.end(), half.begin(), half.end());
      half.clear();
    }
    std::ranges::reverse(in_block_);
    return !in_block_.empty();
  }

  std::vector<std::vector<StreamId>> halves_;  // the streams outside the current block
  // The halves that have streams, by whether this round is still to come to them.
  std::vector<uint32_t> round_;
  std::vector<uint32_t> next_round_;
  std::vector<StreamId> in_block_;
  uint32_t block_ = kNoId;
  uint32_t shift_ = 1;
};

}  // namespace hcclsim::check
