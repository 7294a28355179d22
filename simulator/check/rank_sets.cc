#include "simulator/check/rank_sets.h"

#include <bit>

namespace hcclsim::check {
namespace {

constexpr Rank kRanksInLeaf = 64;

uint64_t Pair(RankSets::Set low, RankSets::Set high) { return uint64_t{high} << 32 | low; }
RankSets::Set Low(uint64_t word) { return static_cast<RankSets::Set>(word); }
RankSets::Set High(uint64_t word) { return static_cast<RankSets::Set>(word >> 32); }

}  // namespace

RankSets::RankSets(Rank ranks)
    : height_(static_cast<int>(std::bit_width((std::max(ranks, 1U) - 1) / kRanksInLeaf))),
      singletons_(ranks) {
  words_.push_back(0);
}

RankSets::Set RankSets::Intern(uint64_t word) {
  const auto [entry, added] = set_of_word_.try_emplace(word, words_.size());
  if (added) words_.push_back(word);
  return entry->second;
}

RankSets::Set RankSets::Only(Rank rank) {
  Set& set = singletons_[rank];
  if (set != kEmpty) return set;
  set = Intern(uint64_t{1} << rank % kRanksInLeaf);
  for (int level = 0; level < height_; ++level) {
    set = Intern((rank / kRanksInLeaf >> level & 1) != 0 ? Pair(kEmpty, set) : Pair(set, kEmpty));
  }
  return set;
}

RankSets::Set RankSets::Unite(Set a, Set b, int height) {
  if (a == kEmpty || b == kEmpty) return a | b;
  const uint64_t one = words_[a];
  const uint64_t other = words_[b];
  if (height == 0) return (one & other) != 0 ? kOverlap : Intern(one | other);
  // Only a union that descends on both sides can cost more than a look-up saves.
  const bool branches =
      Low(one) != kEmpty && Low(other) != kEmpty && High(one) != kEmpty && High(other) != kEmpty;
  if (branches) {
    if (const auto known = unions_.find({a, b, height}); known != unions_.end())
      return known->second;
  }
  const Set low = Unite(Low(one), Low(other), height - 1);
  const Set high = Unite(High(one), High(other), height - 1);
  const Set united = low == kOverlap || high == kOverlap ? kOverlap : Intern(Pair(low, high));
  if (branches) unions_[{a, b, height}] = united;
  return united;
}

}  // namespace hcclsim::check
