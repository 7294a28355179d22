// Several rings at once, each on its own part of every slice.
#include <algorithm>
#include <numeric>

#include "hccl/algorithms/built_in.h"

namespace hcclsim::algorithms {

namespace {

using Order = std::vector<int>;

std::vector<Order> WithReverses(std::vector<Order> rings) {
  for (size_t index = 0, count = rings.size(); index < count; ++index) {
    Order reversed = rings[index];
    std::reverse(reversed.begin() + 1, reversed.end());
    rings.push_back(std::move(reversed));
  }
  return rings;
}

// Device order, and backwards. Two members have only one ring.
std::vector<Order> TwoRings(int size) {
  Order order(static_cast<size_t>(size));
  std::iota(order.begin(), order.end(), 0);
  return size > 2 ? WithReverses({order}) : std::vector<Order>{order};
}

// The rings that use all of a 910A's HCCS links and cross PCIe twice each.
std::vector<Order> FourRings(int size) {
  return size == 8 ? WithReverses({{0, 1, 2, 6, 5, 4, 7, 3}, {0, 2, 3, 1, 5, 7, 6, 4}})
                   : TwoRings(size);
}

Primitive OnRings(std::vector<Order> (*rings_of)(int), Primitive phase) {
  return [rings_of, phase = std::move(phase)](const Group& group) {
    const std::vector<Order> rings = rings_of(group.size());
    const auto count = static_cast<uint32_t>(rings.size());
    group.plan().Concurrently(count, [&](uint32_t ring) {
      const Order& order = rings[ring];
      std::vector<Rank> members;
      std::vector<Extent> slices;
      for (const int index : order) {
        members.push_back(group.member(index));
        slices.push_back(PartOf(group.Slice(index), ring, count, group.plan().setting().alignment));
      }
      const auto place_of = [&](int index) {
        return static_cast<int>(std::ranges::find(order, index) - order.begin());
      };
      phase(Group(group.plan(), members, static_cast<uint32_t>(place_of(group.me())), group.whole())
                .WithSlices(slices)
                .WithRoot(place_of(group.root())));
    });
  };
}

Algorithm Rings(std::string name, std::string summary, std::vector<Order> (*rings_of)(int)) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .reduce_scatter = OnRings(rings_of, RingReduceScatter),
          .all_gather = OnRings(rings_of, RingAllGather),
          .scatter = OnRings(rings_of, Ring().scatter)};
}

}  // namespace

Algorithm DoubleRing() {
  Algorithm algorithm =
      Rings("double_ring", "two rings in opposite directions, as in an A3 server", TwoRings);
  algorithm.overlaps_staging = true;
  algorithm.stages_as_a3_rings = true;
  algorithm.level_order = {
      .in_server = 2,
      .server_chips = {Chip::kIdeal, Chip::kA2, Chip::kA3, Chip::k950, Chip::k300I}};
  return algorithm;
}

Algorithm MultiRing() {
  Algorithm algorithm =
      Rings("multi_ring", "the four rings of an 8-device 910A; two at other sizes", FourRings);
  algorithm.level_order = {.in_server = 2, .server_chips = {Chip::k910A}};
  return algorithm;
}

}  // namespace hcclsim::algorithms
