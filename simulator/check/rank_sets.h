// Sets of ranks as hash-consed binary tries with 64 ranks to a leaf. A union costs only the part in
// which the two sets interleave, and a pattern that repeats, as a stride does, is merged once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "tasks/arena.h"
#include "tasks/collective.h"

namespace hcclsim::check {

class RankSets {
 public:
  using Set = uint32_t;
  static constexpr Set kEmpty = 0;
  static constexpr Set kOverlap = UINT32_MAX;

  explicit RankSets(Rank ranks);

  Set Only(Rank rank);
  // The union of two sets; kOverlap if they share a rank or either is kOverlap.
  Set DisjointUnion(Set a, Set b) {
    return a == kOverlap || b == kOverlap ? kOverlap : Unite(a, b, height_);
  }

 private:
  Set Intern(uint64_t word);
  Set Unite(Set a, Set b, int height);

  int height_ = 0;
  Arena<uint64_t> words_;  // a leaf's bits, or an inner node's two children
  absl::flat_hash_map<uint64_t, Set> set_of_word_;
  absl::flat_hash_map<std::tuple<Set, Set, int>, Set> unions_;
  std::vector<Set> singletons_;
};

}  // namespace hcclsim::check
