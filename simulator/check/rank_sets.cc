#include "simulator/check/rank_sets.h"

#include <bit>

namespace hcclsim::check {
namespace {

using Trie = RankSets::Trie;

constexpr Rank kRanksInLeaf = 64;

uint64_t Pair(Trie low, Trie high) { return uint64_t{high} << 32 | low; }
Trie Low(uint64_t word) { return static_cast<Trie>(word); }
Trie High(uint64_t word) { return static_cast<Trie>(word >> 32); }

}  // namespace

RankSets::RankSets(Rank ranks)
    : height_(static_cast<int>(std::bit_width((std::max(ranks, 1U) - 1) / kRanksInLeaf))) {
  words_.push_back(0);
  full_.push_back(Intern(UINT64_MAX));
  for (int height = 0; height < height_; ++height) {
    full_.push_back(Intern(Pair(full_.back(), full_.back())));
  }
}

RankSets::Set RankSets::Union(Set a, Set b) {
  if (a.has_repeats() || b.has_repeats()) return {.trie = kOverlap};
  if (a.trie == kEmpty && b.trie == kEmpty) {
    if (b.begin < a.begin) std::swap(a, b);
    const Rank wrapped = a.wrapped + b.wrapped;
    if ((a.wrapped == 0 || b.wrapped == 0) && wrapped <= a.begin) {
      if (a.end == b.begin) return {wrapped, a.begin, b.end};
      if (wrapped == a.begin && a.end < b.begin) return {a.end, b.begin, b.end};
    }
  }
  const Trie one = TrieOf(a);
  return {.trie = Unite(one, TrieOf(b), height_)};
}

Trie RankSets::Intern(uint64_t word) {
  const auto [entry, added] = trie_of_word_.try_emplace(word, words_.size());
  if (added) words_.push_back(word);
  return entry->second;
}

Trie RankSets::TrieOf(const Set& set) {
  if (set.trie != kEmpty) return set.trie;
  const Trie wrapped = TrieOfRun(0, set.wrapped, height_);
  return Unite(wrapped, TrieOfRun(set.begin, set.end, height_), height_);
}

Trie RankSets::TrieOfRun(int64_t begin, int64_t end, int height) {
  const int64_t width = int64_t{kRanksInLeaf} << height;
  begin = std::max<int64_t>(begin, 0);
  end = std::min(end, width);
  if (begin >= end) return kEmpty;
  if (end - begin == width) return full_[static_cast<size_t>(height)];
  if (height == 0) return Intern(((uint64_t{1} << (end - begin)) - 1) << begin);
  const Trie low = TrieOfRun(begin, end, height - 1);
  return Intern(Pair(low, TrieOfRun(begin - width / 2, end - width / 2, height - 1)));
}

Trie RankSets::Unite(Trie a, Trie b, int height) {
  if (a == kEmpty || b == kEmpty) return a | b;
  const uint64_t one = words_[a];
  const uint64_t other = words_[b];
  if (height == 0) return (one & other) != 0 ? kOverlap : Intern(one | other);
  // Only a union that descends on both sides can cost more than a look-up saves.
  const bool branches =
      Low(one) != kEmpty && Low(other) != kEmpty && High(one) != kEmpty && High(other) != kEmpty;
  if (branches) {
    if (const auto known = unions_.find({a, b, height}); known != unions_.end()) {
      return known->second;
    }
  }
  const Trie low = Unite(Low(one), Low(other), height - 1);
  const Trie high = Unite(High(one), High(other), height - 1);
  const Trie united = low == kOverlap || high == kOverlap ? kOverlap : Intern(Pair(low, high));
  if (branches) unions_[{a, b, height}] = united;
  return united;
}

}  // namespace hcclsim::check
