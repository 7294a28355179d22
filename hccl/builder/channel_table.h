// The channels between one rank and the ranks above it.
//
// Ranks are lowered in turn, and each asks the table of every peer below it. A general hash table
// would miss the cache twice for each. Here a search starts at the peer's number, so one rank finds
// its entry beside that of the rank before.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tasks/schedule.h"

namespace hcclsim::internal {

class ChannelTable {
 public:
  // The value for `peer` and `label`, which becomes `fresh` if there was none.
  uint32_t FindOrAdd(Rank peer, uint64_t label, uint32_t fresh) {
    if (room_ == 0) Grow();
    Entry& entry = Find(peer, label);
    if (entry.peer == kNoId) {
      entry = {label, peer, fresh};
      --room_;
    }
    return entry.value;
  }

 private:
  struct Entry {
    uint64_t label = 0;
    Rank peer = kNoId;
    uint32_t value = 0;
  };

  Entry& Find(Rank peer, uint64_t label) {
    constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
    const size_t mask = entries_.size() - 1;
    // An odd stride of its own leads each key through all entries, and away from its neighbours.
    for (size_t index = peer & mask;;
         index = (index + ((label * kMixer + peer) * kMixer >> 32 | 1)) & mask) {
      Entry& entry = entries_[index];
      if (entry.peer == kNoId || (entry.peer == peer && entry.label == label)) [[likely]] {
        return entry;
      }
    }
  }

  [[gnu::noinline]] void Grow() {
    const size_t size = entries_.empty() ? 4 : 2 * entries_.size();
    room_ = (size - entries_.size()) / 4 * 3;
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(size))) {
      if (entry.peer != kNoId) Find(entry.peer, entry.label) = entry;
    }
  }

  std::vector<Entry> entries_;  // a power of two
  size_t room_ = 0;             // until three quarters are in use
};

}  // namespace hcclsim::internal
