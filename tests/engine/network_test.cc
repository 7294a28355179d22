// The incremental max-min network against progressive filling from scratch.
#include "simulator/engine/network.h"

#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "simulator/engine/engine.h"
#include "tasks/schedule_writer.h"
#include "tests/support/support.h"

namespace hcclsim::internal {
namespace {

struct Flow {
  std::vector<uint32_t> route;
  double bytes = 0;
  double cap = 0;
  Picoseconds start = 0;
  int after = -1;  // a flow from whose end `start` counts
};

// Raises all rates together, freezing flows as their links fill or they reach their caps.
std::vector<double> NaiveRates(const std::vector<Flow>& flows, std::vector<bool> rising,
                               std::vector<double> spare) {
  std::vector<double> rates(flows.size());
  while (std::ranges::count(rising, true) > 0) {
    std::vector<int> users(spare.size());
    double raise = INFINITY;
    for (size_t f = 0; f < flows.size(); ++f) {
      if (!rising[f]) continue;
      for (const uint32_t link : flows[f].route) ++users[link];
      raise = std::min(raise, flows[f].cap - rates[f]);
    }
    for (size_t link = 0; link < spare.size(); ++link) {
      if (users[link] > 0) raise = std::min(raise, spare[link] / users[link]);
    }
    for (size_t link = 0; link < spare.size(); ++link) spare[link] -= raise * users[link];
    for (size_t f = 0; f < flows.size(); ++f) {
      if (!rising[f]) continue;
      rates[f] += raise;
      rising[f] =
          flows[f].cap - rates[f] > 1e-13 &&
          std::ranges::all_of(flows[f].route, [&](uint32_t link) { return spare[link] > 1e-13; });
    }
  }
  return rates;
}

std::vector<double> NaiveEnds(std::vector<Flow> flows, const std::vector<double>& capacities) {
  std::vector<double> ends(flows.size(), -1);
  for (double now = 0; std::ranges::count(ends, -1) > 0;) {
    std::vector<bool> active(flows.size());
    std::vector<double> starts(flows.size());
    for (size_t f = 0; f < flows.size(); ++f) {
      const double base = flows[f].after < 0 ? 0 : ends[static_cast<size_t>(flows[f].after)];
      starts[f] = base < 0 ? INFINITY : base + static_cast<double>(flows[f].start);
      active[f] = ends[f] < 0 && starts[f] <= now;
    }
    const std::vector<double> rates = NaiveRates(flows, active, capacities);
    double next = INFINITY;
    for (size_t f = 0; f < flows.size(); ++f) {
      if (ends[f] < 0) {
        next = std::min(next, active[f] ? now + flows[f].bytes / rates[f] : starts[f]);
      }
    }
    for (size_t f = 0; f < flows.size(); ++f) {
      flows[f].bytes -= rates[f] * (next - now);
      if (active[f] && flows[f].bytes < 1e-4) ends[f] = next;
    }
    now = next;
  }
  return ends;
}

std::vector<double> Ends(const std::vector<Flow>& flows, const std::vector<double>& capacities,
                         int* handovers = nullptr) {
  Network network;
  for (const double capacity : capacities) network.AddLink(capacity);
  std::vector<double> ends(flows.size(), -1);
  for (uint32_t next = 0; next < flows.size() || network.NextEnd() != kNever;) {
    const Picoseconds now =
        std::min(network.NextEnd(), next < flows.size() ? flows[next].start : kNever);
    Arena<uint32_t> ended;
    network.AdvanceTo(now, ended);
    for (const uint32_t flow : ended) ends[flow] = static_cast<double>(now);
    for (; next < flows.size() && flows[next].start == now; ++next) {
      double slowest = INFINITY;
      for (const uint32_t link : flows[next].route) slowest = std::min(slowest, capacities[link]);
      network.Start(
          flows[next].route,
          {flows[next].bytes, std::min(slowest, flows[next].cap), next, flows[next].cap < slowest},
          now);
    }
    const bool was_on_ladder = network.on_ladder();
    network.Settle();
    if (handovers != nullptr && !was_on_ladder && network.on_ladder()) ++*handovers;
  }
  return ends;
}

TEST(Network, MatchesANaiveSolverOnRandomFlows) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t bound) { return static_cast<uint32_t>(random() % bound); };
    // Odd seeds have few distinct values, and so many ties.
    const size_t variety = seed % 2 == 1 ? 2 : 1000;
    const auto spread = [&](double unit) {
      return unit * (1 + 3.0 * below(variety) / static_cast<double>(variety));
    };
    std::vector<double> capacities(2 + below(10));
    for (double& capacity : capacities) capacity = spread(0.01);
    std::vector<Flow> flows(1 + below(40));
    for (Flow& flow : flows) {
      flow.route.resize(capacities.size());
      std::iota(flow.route.begin(), flow.route.end(), 0);
      std::ranges::shuffle(flow.route, random);
      flow.route.resize(1 + below(std::min<size_t>(4, capacities.size())));
      flow.bytes = spread(1e6);
      flow.cap = below(3) == 0 ? spread(0.002) : 1;
      flow.start = below(2) == 0 ? 0 : static_cast<Picoseconds>(spread(2e8));
    }
    std::ranges::sort(flows, {}, &Flow::start);
    const std::vector<double> expected = NaiveEnds(flows, capacities);
    const std::vector<double> actual = Ends(flows, capacities);
    for (size_t f = 0; f < flows.size(); ++f) {
      ASSERT_NEAR(actual[f], expected[f], expected[f] * 1e-6) << "seed " << seed << ", flow " << f;
    }
  }
}

void ExpectNaiveEndsOnALadder(const std::vector<Flow>& flows,
                              const std::vector<double>& capacities) {
  std::vector<Ladder::Flow> handed;
  handed.reserve(flows.size());
  for (const Flow& flow : flows) {
    handed.push_back({flow.bytes,
                      {static_cast<uint16_t>(flow.route[0]), static_cast<uint16_t>(flow.route[1])},
                      static_cast<uint32_t>(handed.size())});
  }
  const std::vector<double> expected = NaiveEnds(flows, capacities);
  size_t seen = 0;
  for (Ladder ladder(capacities, handed, 0); ladder.flows() > 0;) {
    ASSERT_TRUE(ladder.Settle(/*most_steps=*/10'000).has_value());
    const Picoseconds now = ladder.NextEnd();
    Arena<uint32_t> ended;
    ladder.AdvanceTo(now, ended);
    for (const uint32_t f : ended) {
      ASSERT_NEAR(static_cast<double>(now), expected[f], expected[f] * 1e-6);
      ++seen;
    }
  }
  ASSERT_EQ(seen, flows.size());
}

TEST(Ladder, MatchesTheNaiveSolverOnRandomFlows) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t bound) { return static_cast<uint16_t>(random() % bound); };
    const size_t variety = seed % 2 == 1 ? 2 : 1000;
    std::vector<double> capacities(2 + below(10));
    for (double& capacity : capacities) capacity = 0.01 * (1 + below(variety));
    std::vector<Flow> flows(1 + below(seed % 10 < 2 ? 150 : 40));
    for (Flow& flow : flows) {
      const uint16_t first = below(capacities.size());
      const auto second =
          static_cast<uint16_t>((first + 1U + below(capacities.size() - 1)) % capacities.size());
      flow = {{first, second}, 1e7 * (1 + below(variety)), 1e9};
    }
    SCOPED_TRACE(seed);
    ExpectNaiveEndsOnALadder(flows, capacities);
  }
}

// Few sizes make many links tie, and rounding must not keep those changing places.
TEST(Ladder, SettlesAnAllToAllFullOfTies) {
  constexpr uint16_t kPorts = 20;
  for (const uint32_t sizes : {1U, 4U, 32U}) {
    std::vector<Flow> flows;
    for (uint32_t i = 0; i < kPorts; ++i) {
      for (uint32_t j = 0; j < kPorts; ++j) {
        if (i == j) continue;
        flows.push_back(
            {{i, kPorts + j}, 1e6 + 1e4 * ((131 * i + 71 * j + 17 * i * j) % sizes), 1});
      }
    }
    SCOPED_TRACE(sizes);
    ExpectNaiveEndsOnALadder(flows, std::vector<double>(2 * kPorts, 0.025));
  }
}

TEST(Ladder, GivesItsFlowsBackWholeWhenItGivesUp) {
  // Link 1 starts below link 0, and must rise, since link 3 holds back two of its three flows.
  const std::vector<double> capacities = {0.022, 0.03, 1, 0.011};
  const std::vector<Ladder::Flow> flows = {
      {1e6, {0, 1}, 0}, {2e6, {1, 3}, 1}, {3e6, {1, 3}, 2}, {4e6, {0, 2}, 3}};
  Ladder ladder(capacities, flows, 0);
  EXPECT_FALSE(ladder.Settle(/*most_steps=*/1).has_value());
  std::vector<Ladder::Flow> back = ladder.Flows();
  std::ranges::sort(back, {}, &Ladder::Flow::tag);
  ASSERT_EQ(back.size(), flows.size());
  for (size_t f = 0; f < flows.size(); ++f) {
    EXPECT_EQ(back[f].left, flows[f].left);
    EXPECT_THAT(back[f].links, testing::UnorderedElementsAreArray(flows[f].links));
  }
}

// The naive solver is too slow for an all-to-all that is large enough to be handed over and back.
// So the judge is the network itself, kept repairing by a flow of one hop on a link apart.
TEST(Ladder, TakesFlowsFromTheNetworkAndGivesThemBackUnchanged) {
  constexpr uint32_t kPorts = 96;
  std::vector<Flow> flows;
  for (uint32_t i = 0; i < kPorts; ++i) {
    for (uint32_t j = 0; j < kPorts; ++j) {
      flows.push_back({{i, kPorts + j}, 1e6 + 1e4 * ((131 * i + 71 * j + 17 * i * j) % kPorts), 1});
    }
  }
  for (uint32_t late = 0; late < 4; ++late) {
    flows.push_back({{late, kPorts + 2 * late}, 3e5, 1, (4000 + 300 * late) * kMicrosecond});
  }
  const std::vector<double> capacities(2 * kPorts + 1, 0.025);
  int handovers = 0;
  const std::vector<double> actual = Ends(flows, capacities, &handovers);
  EXPECT_GE(handovers, 2);

  flows.insert(flows.begin(), {{2 * kPorts}, 1e12, 1});
  handovers = 0;
  const std::vector<double> expected = Ends(flows, capacities, &handovers);
  EXPECT_EQ(handovers, 0);
  for (size_t f = 0; f < actual.size(); ++f) {
    ASSERT_NEAR(actual[f], expected[f + 1], actual[f] * 1e-8) << "flow " << f;
  }
}

struct MoveEnds : Observer {
  void OnSpan(const TaskSpan& span) override {
    if (IsMove(span.task->kind)) ends[span.stream] = static_cast<double>(span.end);
  }
  std::map<StreamId, double> ends;
};

// Each flow is a stream that computes and then copies, so flows meet before, while and after others
// have had their links to themselves.
TEST(Network, FlowsThatBeginAloneMatchTheNaiveSolver) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t bound) { return static_cast<uint32_t>(random() % bound); };
    const Rank ranks = 2 + below(6);
    ScheduleWriter writer(ranks);
    std::vector<Address> buffers(ranks);
    for (Rank rank = 0; rank < ranks; ++rank) {
      buffers[rank] = writer.AddBuffer(rank, "ccl", 1 << 20, false);
    }
    std::vector<Flow> flows(1 + below(12));
    std::vector<EventId> ends;
    for (uint32_t index = 0; index < flows.size(); ++index) {
      const Rank from = below(ranks);
      const Rank to = (from + 1 + below(ranks - 1)) % ranks;
      const uint64_t bytes = uint64_t{12'500} * (1 + below(8));  // in halves of a microsecond
      const Picoseconds delay = below(12) * kMicrosecond / 2;
      const StreamId stream = writer.AddStream(from, index, StreamRole::kUser);
      flows[index] = {{from, ranks + to}, static_cast<double>(bytes), 1, delay + kMicrosecond};
      if (index > 0 && below(2) == 0) {  // It is then booked only once an earlier flow has ended.
        const uint32_t earlier = below(index);
        flows[index].after = static_cast<int>(earlier);
        writer.Append(stream, ScheduleWriter::EventTask(Kind::kEventWait, ends[earlier]));
      }
      const Move move{buffers[from], buffers[to], bytes,
                      writer.ChannelBetween(buffers[from], buffers[to], Transport::kSdma)};
      writer.Append(stream, writer.ActivityTask(Kind::kCompute, {"delay", delay}));
      writer.Append(stream, writer.MoveTask(Kind::kP2pMemcpy, move));
      writer.Append(stream, ScheduleWriter::EventTask(Kind::kEventRecord,
                                                      ends.emplace_back(writer.AddEvent())));
    }
    MoveEnds seen;
    test::Must(Simulate(std::move(writer).Finish(), Cluster::Ideal(ranks), {.observers = {&seen}}));
    const std::vector<double> expected =
        NaiveEnds(flows, std::vector<double>(size_t{2} * ranks, 0.025));
    for (uint32_t f = 0; f < flows.size(); ++f) {
      ASSERT_NEAR(seen.ends[f], expected[f], expected[f] * 1e-5)
          << "seed " << seed << ", flow " << f;
    }
  }
}

}  // namespace
}  // namespace hcclsim::internal
