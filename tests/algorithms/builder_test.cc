#include "hccl/builder/builder.h"

#include <map>
#include <random>
#include <set>

#include "tests/support/support.h"

namespace hcclsim {
namespace {

// Peers in runs and in strides, under several labels, crowd each other in the table of channels.
TEST(Builder, GivesEachEndOfEachChannelOneHandleOfItsOwn) {
  constexpr Rank kRanks = 4096;
  ScheduleBuilder builder(Cluster::Ideal(kRanks));
  std::mt19937 random(1);
  const auto below = [&](uint32_t bound) { return static_cast<uint32_t>(random() % bound); };
  std::map<std::tuple<CommId, Rank, Rank, uint8_t>, uint32_t> ends;
  std::set<uint32_t> distinct;
  for (int turn = 0; turn < 20'000; ++turn) {
    const CommId comm = below(3);
    const auto tag = static_cast<uint8_t>(below(4));
    Rank rank = below(2);
    Rank peer = 2 + below(63) * (below(2) == 0 ? 1 : 64);
    if (below(2) == 0) std::swap(rank, peer);
    const uint32_t end = builder.Connect(comm, rank, peer, tag).end;
    const auto [known, added] = ends.try_emplace({comm, rank, peer, tag}, end);
    ASSERT_EQ(known->second, end);
    ASSERT_EQ(distinct.insert(end).second, added);
    ASSERT_EQ(builder.Connect(comm, peer, rank, tag).end, end ^ 1);
  }
}

}  // namespace
}  // namespace hcclsim
