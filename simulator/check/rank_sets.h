// Sets of ranks whose union is cheap for the patterns that algorithms make.
//
// A run of ranks, even one that wraps round, is three numbers. Any other set is a hash-consed
// binary trie with 64 ranks to a leaf: a union costs only the part in which the two sets
// interleave, and a pattern that repeats, as a stride does, is merged once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "tasks/arena.h"
#include "tasks/collective.h"

namespace hcclsim::check {

class RankSets {
 public:
  using Trie = uint32_t;
  static constexpr Trie kEmpty = 0;
  static constexpr Trie kOverlap = UINT32_MAX;
  // The ranks [0, wrapped) and [begin, end), or else `trie`.
  struct Set {
    Rank wrapped = 0;
    Rank begin = 0;
    Rank end = 0;
    Trie trie = kEmpty;

    bool has_repeats() const { return trie == kOverlap; }
  };

  explicit RankSets(Rank ranks);

  static Set Only(Rank rank) { return {.begin = rank, .end = rank + 1}; }
  // The result has_repeats if the two share a rank, or either has repeats.
  Set Union(Set a, Set b);

 private:
  Trie Intern(uint64_t word);
  Trie TrieOf(const Set& set);
  Trie TrieOfRun(int64_t begin, int64_t end, int height);
  Trie Unite(Trie a, Trie b, int height);

  int height_ = 0;
  Arena<uint64_t> words_;  // a leaf's bits, or an inner node's two children
  Arena<Trie> full_;       // by height
  absl::flat_hash_map<uint64_t, Trie> trie_of_word_;
  absl::flat_hash_map<std::tuple<Trie, Trie, int>, Trie> unions_;
};

}  // namespace hcclsim::check
