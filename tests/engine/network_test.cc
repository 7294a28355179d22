// The incremental max-min network against progressive filling from scratch.
#include "simulator/engine/network.h"

#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "hccl/cluster/fabric.h"
#include "simulator/engine/engine.h"
#include "tasks/schedule_writer.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using internal::kNever;
using internal::MaxMinSolver;
using internal::Network;
using internal::RouteRef;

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

// Every other flow is booked ahead of its start, as the engine does, and the rest when they start.
std::vector<double> Ends(const std::vector<Flow>& flows, const std::vector<double>& capacities) {
  Network network;
  for (const double capacity : capacities) network.AddLink(capacity);
  const auto book = [&](uint32_t f) {
    RouteRef route;
    double peak = flows[f].cap;
    for (const uint32_t link : flows[f].route) {
      network.ExtendRoute(route, link);
      peak = std::min(peak, capacities[link]);
    }
    network.Book(flows[f].start, route, flows[f].bytes, peak, f);
  };
  for (uint32_t f = 1; f < flows.size(); f += 2) book(f);
  std::vector<double> ends(flows.size(), -1);
  for (uint32_t next = 0; next < flows.size() || network.NextEvent() != kNever;) {
    const Picoseconds now =
        std::min(network.NextEvent(), next < flows.size() ? flows[next].start : kNever);
    Arena<uint32_t> ended;
    network.AdvanceTo(now, ended);
    for (const uint32_t flow : ended) ends[flow] = static_cast<double>(now);
    for (; next < flows.size() && flows[next].start == now; next += 2) book(next);
    network.StartFlows();
  }
  return ends;
}

void ExpectNaiveEnds(std::vector<Flow> flows, const std::vector<double>& capacities,
                     double tolerance) {
  std::ranges::stable_sort(flows, {}, &Flow::start);
  const std::vector<double> expected = NaiveEnds(flows, capacities);
  const std::vector<double> actual = Ends(flows, capacities);
  for (size_t f = 0; f < flows.size(); ++f) {
    ASSERT_NEAR(actual[f], expected[f], expected[f] * tolerance) << "flow " << f;
  }
  EXPECT_EQ(Ends(flows, capacities), actual) << "a second run differs";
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
    SCOPED_TRACE(seed);
    ExpectNaiveEnds(flows, capacities, 1e-6);
  }
}

// Few sizes make many links tie, and rounding must not keep flows changing their bottleneck.
TEST(Network, SettlesAnAllToAllFullOfTies) {
  constexpr uint32_t kPorts = 16;
  static_assert(size_t{kPorts} * (kPorts - 1) < MaxMinSolver::kDenseFlows);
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
    ExpectNaiveEnds(flows, std::vector<double>(size_t{2} * kPorts, 0.025), 1e-6);
  }
}

// Flows of random sizes between random ranks, on the routes that the cluster gives them.
std::vector<Flow> FlowsOn(const Cluster& cluster, size_t count, unsigned seed,
                          std::vector<double>& capacities) {
  std::mt19937 random(seed);
  std::map<uint64_t, uint32_t> ids;
  std::vector<Flow> flows;
  while (flows.size() < count) {
    const auto from = static_cast<Rank>(random() % cluster.ranks());
    const auto to = static_cast<Rank>(random() % cluster.ranks());
    const auto transport = static_cast<Transport>(random() % 3);
    if (from == to) continue;
    for (const Route& route : cluster.fabric().PathBetween(from, to, transport).routes) {
      Flow flow{.bytes = 1e6 + static_cast<double>(random() % 2'000'000),
                .cap = random() % 4 == 0 ? 0.004 : 1,
                .start = random() % 4 == 0 ? static_cast<Picoseconds>(random() % 100'000'000) : 0};
      for (const Hop& hop : route) {
        const auto [entry, added] = ids.try_emplace(hop.link.key(), ids.size());
        if (added) capacities.push_back(hop.rate / 1e3);
        flow.route.push_back(entry->second);
      }
      if (!flow.route.empty()) flows.push_back(flow);
    }
  }
  return flows;
}

TEST(Network, MatchesTheNaiveSolverOnTheRoutesOfRealChips) {
  for (const char* name : {"a2:3x8", "a3:2x16", "950:3x8", "910a:2x8", "300i:1x8"}) {
    const Cluster cluster = test::Must(Cluster::FromPreset(name));
    for (unsigned seed = 0; seed < 10; ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", name, seed));
      std::vector<double> capacities;
      const std::vector<Flow> flows = FlowsOn(cluster, 100, seed, capacities);
      ExpectNaiveEnds(flows, capacities, 1e-6);
    }
  }
}

TEST(Network, DenseTrafficStaysWithinTwoPerMilleOfTheNaiveSolver) {
  for (const char* name : {"a2:3x8", "a3:2x8", "950:3x8"}) {
    SCOPED_TRACE(name);
    std::vector<double> capacities;
    const std::vector<Flow> flows = FlowsOn(test::Must(Cluster::FromPreset(name)),
                                            3 * MaxMinSolver::kDenseFlows, 1, capacities);
    ExpectNaiveEnds(flows, capacities, 2e-3);
  }
}

// A link that limits few of its many flows feels the errors of all the others.
TEST(Network, ManyFlowsOnFewLinksStayWithinTwoPerMille) {
  std::vector<double> capacities;
  const std::vector<Flow> flows = FlowsOn(test::Must(Cluster::FromPreset("a2:2x8")),
                                          5 * MaxMinSolver::kDenseFlows, 1, capacities);
  ExpectNaiveEnds(flows, capacities, 2e-3);
}

// A solve that waits for the sake of long flows must not be late for the short ones beside them.
TEST(Network, DenseTrafficOfVeryDifferentSizesStaysWithinTwoPerMille) {
  for (const char* name : {"a2:3x8", "950:3x8"}) {
    SCOPED_TRACE(name);
    std::vector<double> capacities;
    std::vector<Flow> flows = FlowsOn(test::Must(Cluster::FromPreset(name)),
                                      4 * MaxMinSolver::kDenseFlows, 2, capacities);
    std::mt19937 random(3);
    for (Flow& flow : flows) {
      flow.bytes *= random() % 4 == 0 ? 1e-2 : 1e2;
      flow.start = static_cast<Picoseconds>(random() % 100'000'000);
    }
    ExpectNaiveEnds(flows, capacities, 2e-3);
  }
}

// As in a mesh, whose streams are forked one by one: many starts and ends fall into one wait.
TEST(Network, AMeshWithStaggeredStartsStaysWithinTwoPerMille) {
  constexpr uint32_t kPorts = 32;
  std::vector<Flow> flows;
  for (uint32_t i = 0; i < kPorts; ++i) {
    for (uint32_t j = 0; j < kPorts; ++j) {
      if (i != j) flows.push_back({{i, kPorts + j}, 1e6, 1, j * 100'000 + i * 7'000});
    }
  }
  ExpectNaiveEnds(flows, std::vector<double>(size_t{2} * kPorts, 0.025), 2e-3);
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
}  // namespace hcclsim
