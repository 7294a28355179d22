// Maps that each cut the offsets from 0 into ranges, and give each range a value.
//
// Neighbouring ranges lie together in a leaf, and the leaves of all maps in one arena. An access to
// the leaf that its map used last needs no search, and any other searches only a small index.
#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <array>
#include <deque>

#include "tasks/arena.h"

namespace hcclsim::check {

template <typename Value>
class RangeMaps {
 public:
  void Grow(size_t maps) { maps_.resize(maps); }
  bool IsEmpty(size_t map) const { return maps_[map].latest == kNoLeaf; }
  // Makes an empty map one range. The functions below need a map that is not empty.
  void Fill(size_t map, const Value& value) {
    Leaf& leaf = leaves_[maps_[map].latest = AddLeaf(maps_[map], 0)];
    leaf.count = 1;
    leaf.starts[0] = 0;
    leaf.values[0] = value;
  }

  const Value& At(size_t map, uint64_t offset) {
    const Leaf& leaf = LeafAt(maps_[map], offset);
    return leaf.values[leaf.IndexOf(offset)];
  }

  // Cuts at `begin` and `end`, and calls visit(value, offset, length) for each range between them.
  template <typename Visit>
  void ForEachIn(size_t map, uint64_t begin, uint64_t end, Visit visit) {
    while (begin < end) {
      Leaf& leaf = LeafAt(maps_[map], begin);
      uint32_t index = leaf.IndexOf(begin);
      if (leaf.starts[index] != begin) {
        Cut(maps_[map], index, begin);
        continue;
      }
      for (; index < leaf.count && leaf.EndOf(index) <= end; ++index) {
        visit(leaf.values[index], begin, leaf.EndOf(index) - begin);
        begin = leaf.EndOf(index);
      }
      if (index < leaf.count && begin < end) Cut(maps_[map], index, end);
    }
  }

  // Joins the ranges from the cut at `begin` to the cut at `end`. The first gives its value.
  void Join(size_t id, uint64_t begin, uint64_t end) {
    Map& map = maps_[id];
    Leaf& first = LeafAt(map, begin);
    first.RemoveCuts(begin + 1, end);
    while (first.end < end) {
      const uint32_t next = map.leaves.extract(first.end).mapped();
      first.end = std::min(leaves_[next].end, end);
      leaves_[next].RemoveCuts(0, end);
      if (leaves_[next].count == 0) {
        spare_leaves_.push_back(next);
      } else {
        map.leaves[end] = next;
      }
    }
  }

  // Visits the value of every range of every map.
  template <typename Visit>
  void ForEach(Visit visit) {
    for (Leaf& leaf : leaves_) std::for_each_n(leaf.values.begin(), leaf.count, visit);
  }

 private:
  static constexpr uint32_t kNoLeaf = UINT32_MAX;
  static constexpr uint32_t kRangesInLeaf = 16;

  struct Leaf {
    uint64_t end = UINT64_MAX;  // where the next leaf starts
    uint32_t count = 0;
    std::array<uint64_t, kRangesInLeaf> starts;
    std::array<Value, kRangesInLeaf> values;

    uint32_t StartsBelow(uint64_t offset) const {
      uint32_t below = 0;
      for (uint32_t index = 0; index < count; ++index) below += starts[index] < offset ? 1U : 0U;
      return below;
    }
    uint32_t IndexOf(uint64_t offset) const { return StartsBelow(offset + 1) - 1; }
    uint64_t EndOf(uint32_t index) const { return index + 1 < count ? starts[index + 1] : end; }
    // Puts the ranges of `source` from index `from` on in place of those from index `to` on.
    void TakeTail(const Leaf& source, uint32_t from, uint32_t to) {
      const uint32_t taken = source.count - from;
      std::memmove(starts.data() + to, source.starts.data() + from, taken * sizeof(uint64_t));
      std::memmove(values.data() + to, source.values.data() + from, taken * sizeof(Value));
      count = to + taken;
    }
    void RemoveCuts(uint64_t from, uint64_t to) {
      TakeTail(*this, StartsBelow(to), StartsBelow(from));
    }
  };
  struct Map {
    uint32_t latest = kNoLeaf;
    absl::btree_map<uint64_t, uint32_t> leaves;  // by start
  };

  uint32_t AddLeaf(Map& map, uint64_t start) {
    if (spare_leaves_.empty()) {
      spare_leaves_.push_back(static_cast<uint32_t>(leaves_.size()));
      leaves_.emplace_back();
    }
    const uint32_t leaf = spare_leaves_.back();
    spare_leaves_.pop_back();
    leaves_[leaf].end = UINT64_MAX;
    return map.leaves[start] = leaf;
  }

  // It becomes the map's latest.
  Leaf& LeafAt(Map& map, uint64_t offset) {
    if (const Leaf& latest = leaves_[map.latest];
        offset < latest.starts[0] || offset >= latest.end) {
      map.latest = std::prev(map.leaves.upper_bound(offset))->second;
      // The search in the leaf would otherwise finish before the value's line is asked for.
      for (size_t index = 0; index < kRangesInLeaf; index += 2) {
        __builtin_prefetch(&leaves_[map.latest].values[index]);
      }
    }
    return leaves_[map.latest];
  }

  // Cuts range `index` of the latest leaf at `offset`. Any leaf may move.
  void Cut(Map& map, uint32_t index, uint64_t offset) {
    constexpr uint32_t kHalf = kRangesInLeaf / 2;
    if (leaves_[map.latest].count == kRangesInLeaf) {
      const uint32_t added = AddLeaf(map, leaves_[map.latest].starts[kHalf]);
      Leaf& low = leaves_[map.latest];
      Leaf& high = leaves_[added];
      high.TakeTail(low, kHalf, 0);
      high.end = std::exchange(low.end, high.starts[0]);
      low.count = kHalf;
      if (index >= kHalf) map.latest = added;
      index %= kHalf;
    }
    Leaf& leaf = leaves_[map.latest];
    leaf.TakeTail(leaf, index, index + 1);
    leaf.starts[index + 1] = offset;
  }

  std::deque<Map> maps_;
  Arena<Leaf> leaves_;
  Arena<uint32_t> spare_leaves_;  // they hold no range
};

}  // namespace hcclsim::check
