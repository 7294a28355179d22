// NHR and NB: ceil(log2 p) steps for any p, with no extra traffic. In step k a member deals with
// those 2^k away. NHR reduces downwards and NB upwards; they differ in how they gather.
#include <algorithm>
#include <bit>

#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

using enum Combine;

namespace {

constexpr uint64_t kLargestTreeAllReduce = 256 << 10;
constexpr uint64_t kLargestTreeBroadcast = 2 << 20;

// How many slices the step of this `distance` moves.
int SlicesInStep(const Group& group, int distance) {
  return (group.size() - 1 + distance) / (2 * distance);
}

// `way` is +1 or -1.
void StridedReduceScatter(const Group& group, int way) {
  const int r = group.me();
  for (int distance = 1; distance < group.size(); distance *= 2) {
    const int jump = way * distance;
    for (int i = 0; i < SlicesInStep(group, distance); ++i) {
      group.Send(r + jump, group.Slice(r + jump + 2 * i * jump), kReduce);
    }
    for (int i = 0; i < SlicesInStep(group, distance); ++i) {
      group.Receive(r - jump, group.Slice(r + 2 * i * jump), kReduce);
    }
    group.EndStep();
  }
}

void StridedScatter(const Group& group, int way) {
  const int r = group.me();
  const int depth = group.Wrap(way * (r - group.root()));
  for (int distance = 1; distance < group.size(); distance *= 2) {
    const bool sends = depth < distance;
    for (int d = sends ? depth + distance : depth; depth < 2 * distance && d < group.size();
         d += 2 * distance) {
      const Extent slice = group.Slice(group.root() + way * d);
      sends ? group.Send(r + way * distance, slice, kCopy)
            : group.Receive(r - way * distance, slice, kCopy);
    }
    group.EndStep();
  }
}

void TreeReduce(const Group& group) {
  const int depth = group.Wrap(group.me() - group.root());
  for (int distance = 1; distance < group.size(); distance *= 2) {
    const int low_bits = depth % (2 * distance);
    if (low_bits == distance) group.Send(group.me() - distance, group.whole(), kReduce);
    if (low_bits == 0 && depth + distance < group.size()) {
      group.Receive(group.me() + distance, group.whole(), kReduce);
    }
    group.EndStep();
  }
}

// An AllReduce may keep slice i anywhere. Even slices go before odd ones, recursively while the
// count stays even, which makes the slices of each of those steps one run.
class Permutation {
 public:
  explicit Permutation(int size)
      : size_(size), passes_(std::countr_zero(static_cast<unsigned>(size))) {}

  // The runs, as first and count, that hold slices `first`, `first` - `stride`, and so on.
  std::vector<std::pair<int, int>> Runs(const Group& group, int first, int stride,
                                        int count) const {
    if (size_ % stride == 0) return {{PlaceOf(group.Wrap(first) % stride), count}};
    std::vector<std::pair<int, int>> runs;
    runs.reserve(static_cast<size_t>(count));
    for (int i = 0; i < count; ++i) runs.emplace_back(PlaceOf(group.Wrap(first - i * stride)), 1);
    std::ranges::sort(runs);
    return runs;
  }

 private:
  int PlaceOf(int slice) const {
    int place = 0;
    for (int pass = 0, part = size_; pass < std::max(passes_, 1); ++pass, slice /= 2, part /= 2) {
      place += slice % 2 * ((part + 1) / 2);
    }
    return place + slice;
  }

  int size_;
  int passes_;
};

void PermutedReduceScatter(const Group& group) {
  const Permutation permutation(group.size());
  const int r = group.me();
  for (int distance = 1; distance < group.size(); distance *= 2) {
    const int slices = SlicesInStep(group, distance);
    for (const auto& [first, count] : permutation.Runs(group, r - distance, 2 * distance, slices)) {
      group.SendSlices(r - distance, first, count, kReduce);
    }
    for (const auto& [first, count] : permutation.Runs(group, r, 2 * distance, slices)) {
      group.ReceiveSlices(r + distance, first, count, kReduce);
    }
    group.EndStep();
  }
}

void NhrAllReduce(const Group& group) {
  const auto reduce = [&] {
    group.whole().bytes <= kLargestTreeAllReduce ? TreeReduce(group) : PermutedReduceScatter(group);
  };
  reduce();
  group.plan().Mirror(reduce);
}

void NhrBroadcast(const Group& group) {
  if (group.whole().bytes <= kLargestTreeBroadcast) {
    TreeBroadcast(group);
    return;
  }
  StridedScatter(group, -1);
  group.plan().Mirror([&] { NhrReduceScatter(group); });
}

}  // namespace

void TreeBroadcast(const Group& group) {
  group.plan().Mirror([&] { TreeReduce(group); });
}

void NhrReduceScatter(const Group& group) { StridedReduceScatter(group, -1); }
void NbReduceScatter(const Group& group) { StridedReduceScatter(group, +1); }

void NbAllGather(const Group& group) {
  const int r = group.me();
  for (int distance = 1; distance < group.size(); distance *= 2) {
    const int count = std::min(distance, group.size() - distance);
    group.SendSlices(r + distance, r - count + 1, count, kCopy);
    group.ReceiveSlices(r - distance, r - distance - count + 1, count, kCopy);
    group.EndStep();
  }
}

Algorithm Nhr() {
  return {.name = "nhr",
          .summary = "nonuniform hierarchical ring; a tree for small AllReduce and Broadcast",
          .reduce_scatter = NhrReduceScatter,
          .all_reduce = NhrAllReduce,
          .scatter = [](const Group& group) { StridedScatter(group, -1); },
          .broadcast = NhrBroadcast,
          .level_order = {.middle = 2, .top = 3},
          .hccl_names = {.in_hccl_algo = "NHR", .in_tuner = "nhr", .tuner_spans_servers = true}};
}

Algorithm Nb() {
  return {.name = "nb",
          .summary = "nonuniform Bruck",
          .reduce_scatter = NbReduceScatter,
          .all_gather = NbAllGather,
          .scatter = [](const Group& group) { StridedScatter(group, +1); },
          .level_order = {.middle = 3, .top = 5},
          .hccl_names = {.in_hccl_algo = "NB"}};
}

}  // namespace hcclsim::algorithms
