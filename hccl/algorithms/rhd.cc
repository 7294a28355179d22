// Recursive halving and doubling. Members beyond a power of two are first folded into a neighbour.
#include <bit>

#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

using enum Combine;

namespace {

// The P active members, numbered v. Of each folded pair, the one of `parity` stays active.
class Cube {
 public:
  Cube(const Group& group, int parity)
      : group_(group),
        size_(static_cast<int>(std::bit_floor(static_cast<unsigned>(group.size())))),
        pairs_(group.size() - size_),
        parity_(parity) {}

  int size() const { return size_; }
  bool folded() const { return group_.me() < 2 * pairs_; }
  bool active() const { return !folded() || group_.me() % 2 == parity_; }
  int CornerOf(int member) const { return member < 2 * pairs_ ? member / 2 : member - pairs_; }
  int v() const { return CornerOf(group_.me()); }
  int Member(int v) const { return v < pairs_ ? 2 * v + parity_ : v + pairs_; }
  // The first slice of `v`, when the vector has one for every member.
  int FirstSlice(int v) const { return v + std::min(v, pairs_); }

  // The step between the two of a pair.
  void Fold(Extent range, Combine combine, bool to_active) const {
    if (folded() && active() == to_active) group_.Receive(group_.me() ^ 1, range, combine);
    if (folded() && active() != to_active) group_.Send(group_.me() ^ 1, range, combine);
    if (pairs_ > 0) group_.EndStep();
  }

  // Leaves each active member with its reduced slices: its own and its partner's, or else the
  // v-th of P.
  void Halve(const Group& cut, bool slice_for_every_member) const {
    const auto first = [&](int v) { return slice_for_every_member ? FirstSlice(v) : v; };
    for (int m = size_ / 2; m >= 1; m /= 2) {
      const int mine = v() / m * m;
      const int theirs = mine ^ m;
      if (active()) {
        cut.SendSlices(Member(v() ^ m), first(theirs), first(theirs + m) - first(theirs), kReduce);
        cut.ReceiveSlices(Member(v() ^ m), first(mine), first(mine + m) - first(mine), kReduce);
      }
      cut.EndStep();
    }
  }

 private:
  const Group& group_;
  int size_;
  int pairs_;
  int parity_;
};

void RhdReduceScatter(const Group& group) {
  const Cube cube(group, 0);
  if (cube.folded()) {
    const int partner = group.me() ^ 1;
    cube.active() ? group.ReceiveSlices(partner, 0, group.size(), kReduce)
                  : group.SendSlices(partner, 0, group.size(), kReduce);
  }
  if (cube.size() < group.size()) group.EndStep();
  cube.Halve(group, true);
  cube.Fold(group.Slice(group.me() | 1), kCopy, false);
}

void RhdAllReduce(const Group& group) {
  const Cube cube(group, 0);
  const auto fold_and_halve = [&] {
    cube.Fold(group.whole(), kReduce, true);
    cube.Halve(group.On(group.whole(), cube.size()), false);
  };
  fold_and_halve();
  group.plan().Mirror(fold_and_halve);
}

void RhdReduce(const Group& group) {
  const Cube cube(group, group.root() % 2);
  const Group cut = group.On(group.whole(), cube.size());
  cube.Fold(group.whole(), kReduce, true);
  cube.Halve(cut, false);
  const int v = cube.v();
  for (int m = 1; m < cube.size(); m *= 2) {
    const int apart = (v ^ cube.CornerOf(group.root())) & (2 * m - 1);
    if (cube.active() && apart == m) cut.SendSlices(cube.Member(v ^ m), v / m * m, m, kCopy);
    if (cube.active() && apart == 0) {
      cut.ReceiveSlices(cube.Member(v ^ m), (v ^ m) / m * m, m, kCopy);
    }
    group.EndStep();
  }
}

void DoublingAllReduce(const Group& group) {
  const Cube cube(group, 0);
  Plan& plan = group.plan();
  const uint64_t bytes = group.whole().bytes;
  const Place vector{Space::kWork, group.whole().offset};
  cube.Fold(group.whole(), kReduce, true);
  for (int m = 1; m < cube.size(); m *= 2) {
    if (cube.active()) {
      const Rank peer = group.member(cube.Member(cube.v() ^ m));
      const Place slot = plan.Slot(0, bytes);
      plan.Add(Verb::kSend, peer, slot, vector, bytes);
      plan.Add(Verb::kReceive, peer, slot, vector, bytes);
      plan.Add(Verb::kLocalAfter, plan.me(), vector, slot, bytes, kReduce);
    }
    group.EndStep();
  }
  cube.Fold(group.whole(), kCopy, false);
}

}  // namespace

Algorithm Rhd() {
  return {.name = "rhd",
          .summary = "recursive halving and doubling (H-D_R)",
          .reduce_scatter = RhdReduceScatter,
          .all_reduce = RhdAllReduce,
          .broadcast = TreeBroadcast,
          .reduce = RhdReduce,
          .overlaps_staging_on = {Chip::kA3},
          .has_fewest_transfers = true,
          .level_order = {.top = 2},
          .hccl_names = {.in_hccl_algo = "H-D_R"}};
}

Algorithm RecursiveDoubling() {
  return {.name = "rd",
          .summary = "recursive doubling of the whole vector, for small data",
          .all_reduce = DoublingAllReduce,
          .uses_slots = true};
}

}  // namespace hcclsim::algorithms
