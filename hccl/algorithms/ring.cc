// Ring: member r sends to r + 1 and receives from r - 1, in p - 1 steps.
#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

using enum Combine;

[[gnu::flatten]] void RingReduceScatter(const Group& group) {
  const int r = group.me();
  for (int k = 0; k < group.size() - 1; ++k) {
    group.Send(r + 1, group.Slice(r - 1 - k), kReduce);
    group.Receive(r - 1, group.Slice(r - 2 - k), kReduce);
    group.EndStep();
  }
}

[[gnu::flatten]] void RingAllGather(const Group& group) {
  const int r = group.me();
  for (int k = 0; k < group.size() - 1; ++k) {
    group.Send(r + 1, group.Slice(r - k), kCopy);
    group.Receive(r - 1, group.Slice(r - 1 - k), kCopy);
    group.EndStep();
  }
}

namespace {

// The root sends the farthest slice first, and each member passes on what is not its own.
void RingScatter(const Group& group) {
  const int r = group.me();
  const int distance = group.Wrap(r - group.root());
  for (int k = 0; k < group.size() - 1; ++k) {
    if (k >= distance) group.Send(r + 1, group.Slice(r - 1 - k), kCopy);
    if (k >= distance - 1 && distance > 0) group.Receive(r - 1, group.Slice(r - 2 - k), kCopy);
    group.EndStep();
  }
}

// Passes the whole vector along the ring, from member `first` to the one before it.
void Chain(const Group& group, int first, Combine combine) {
  const int distance = group.Wrap(group.me() - first);
  group.EndStep(distance);
  if (distance > 0) group.Receive(group.me() - 1, group.whole(), combine);
  group.EndStep();
  if (distance < group.size() - 1) group.Send(group.me() + 1, group.whole(), combine);
  group.EndStep(group.size() - distance);
}

}  // namespace

Algorithm Ring() {
  return {.name = "ring",
          .summary = "p - 1 steps between neighbours",
          .reduce_scatter = RingReduceScatter,
          .all_gather = RingAllGather,
          .scatter = RingScatter,
          .broadcast = [](const Group& group) { Chain(group, group.root(), kCopy); },
          .reduce = [](const Group& group) { Chain(group, group.root() + 1, kReduce); },
          .level_order = {.middle = 1, .top = 1},
          .hccl_names = {.in_hccl_algo = "ring"}};
}

}  // namespace hcclsim::algorithms
