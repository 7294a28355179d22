// Synthesis and the bound, against optima that were computed apart from the product.
#include <random>
#include <sstream>

#include "hccl/cluster/description.h"
#include "hccl/cluster_files/cluster_files.h"
#include "simulator/analysis/bound.h"
#include "simulator/analysis/study.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/data/data_check.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum OpType;
using test::ErrorOf;
using test::Must;
using ::testing::HasSubstr;

Collective Gibibyte(OpType op, const Cluster& cluster) {
  return Must(WithDataSize({.op = op, .zero_copy = true}, cluster.ranks(), 1 << 30));
}

Schedule Synthesized(const Collective& call, const Cluster& cluster,
                     uint64_t buffsize = kDefaultBuffsize) {
  return Must(BuildCollective(call, cluster, {.algorithm = "synth", .buffsize = buffsize}))
      .schedule;
}

double ProvedMicroseconds(const Schedule& schedule, const Cluster& cluster) {
  const std::vector<Finding> findings = Check(schedule, cluster);
  EXPECT_FALSE(HasError(findings)) << FindingsText(findings);
  return ToMicroseconds(Must(Simulate(schedule, cluster)).time);
}

double SynthesizedMicroseconds(OpType op, const Cluster& cluster) {
  return ProvedMicroseconds(Synthesized(Gibibyte(op, cluster), cluster), cluster);
}

Bound BoundOf(OpType op, const Cluster& cluster) {
  return LowerBound(Gibibyte(op, cluster), cluster, cluster.ranks());
}

Cluster GraphNamed(const std::string& name) {
  return Must(LoadCluster("tests/data/graphs/" + name + ".toml"));
}

Cluster WithFaults(std::string_view preset, std::vector<LinkFault> faults) {
  ClusterDescription description = Must(Cluster::FromPreset(preset)).description();
  description.link_faults = std::move(faults);
  return Must(Cluster::Create(std::move(description)));
}

// Connected, with links of three rates between ranks and two switches.
Cluster RandomGraph(std::mt19937& random, Rank ranks) {
  ClusterDescription description = ChipDefaults(Chip::kIdeal);
  description.servers.assign(ranks, ServerOfSize(1));
  const auto join = [&](const std::string& a, const std::string& b) {
    description.graph.push_back(
        {a, b, LinkKind::kPort, std::array{10.0, 25.0, 50.0}[random() % 3]});
  };
  for (Rank rank = 1; rank < ranks; ++rank)
    join(std::to_string(rank), std::to_string(random() % rank));
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (random() % 2 == 0) join(std::to_string(rank), random() % 2 == 0 ? "left" : "right");
  }
  join("left", "right");
  return Must(Cluster::Create(std::move(description)));
}

TEST(Synthesis, TheBoundAndTheScheduleAreNearTheOptimum) {
  std::istringstream table(test::FileText("tests/data/graphs/OPTIMUM.tsv"));
  std::string name;
  std::getline(table, name);
  int graphs = 0;
  for (double ranks = 0, gather = 0, broadcast = 0, exchange = 0;
       table >> name >> ranks >> gather >> broadcast >> exchange; ++graphs) {
    const Cluster cluster = GraphNamed(name);
    for (const auto& [op, optimum, most] : {std::tuple(kAllGather, gather, 1.05),
                                            {kReduceScatter, gather, 1.05},
                                            {kBroadcast, broadcast, 1.15},
                                            {kAllToAll, exchange, 1.15},
                                            {kAllReduce, 2 * gather, 1.05}}) {
      SCOPED_TRACE(name + " " + LowerNameOf(op));
      EXPECT_LE(SynthesizedMicroseconds(op, cluster), most * optimum);
      if (op == kAllReduce) continue;
      // The table is rounded, and a size is rounded up to whole blocks.
      const double growth =
          static_cast<double>(DataSizeOf(Gibibyte(op, cluster), cluster.ranks())) / (1 << 30);
      EXPECT_LE(BoundOf(op, cluster).bandwidth_us, (optimum + 0.05) * growth);
      EXPECT_GE(BoundOf(op, cluster).bandwidth_us, 0.99 * optimum);
    }
  }
  EXPECT_EQ(graphs, 9);
}

TEST(Synthesis, NearsTheBoundOnRealChips) {
  for (const Cluster& cluster : {WithFaults("a2:1x8", {{0, 1, 0.25}}), WithFaults("a2:8+4", {}),
                                 WithFaults("950:2x8", {})}) {
    SCOPED_TRACE(cluster.ranks());
    const double bound_us = BoundOf(kAllGather, cluster).total_us();
    EXPECT_LE(SynthesizedMicroseconds(kAllGather, cluster), 1.2 * bound_us);
    EXPECT_LE(SynthesizedMicroseconds(kAllReduce, cluster), 1.3 * 2 * bound_us);
  }
}

TEST(Synthesis, TheCheckAloneFindsALinkThatAGraphLacks) {
  const Cluster ring = GraphNamed("ring8");
  const auto findings = [&](const char* algorithm) {
    const Collective call = {.op = kAllGather, .count = 8};
    return Check(Must(BuildCollective(call, ring, {.algorithm = algorithm})).schedule, ring);
  };
  EXPECT_THAT(FindingsText(findings("mesh")), HasSubstr("link between ranks 0 and "));
  EXPECT_THAT(findings("ring"), testing::IsEmpty());
}

TEST(Bound, NamesItsCut) {
  EXPECT_EQ(BoundOf(kAllToAll, GraphNamed("dumbbell8")).place, "ranks 0-3, with 25 GB/s each way");
  // Six whole links, a quarter of one, and the RoCE port.
  const Cluster slow = WithFaults("a2:1x8", {{2, 5, 0.25}});
  const double rate = 6.25 * slow.description().link(LinkKind::kHccs).rate +
                      slow.description().link(LinkKind::kRoce).rate;
  EXPECT_NEAR(BoundOf(kAllGather, slow).bandwidth_us, (7 << 27) / rate / 1e3, 1e-6);
  EXPECT_THAT(BoundOf(kAllGather, slow).place, HasSubstr("rank 2,"));
}

TEST(Bound, OfEachSizeOfASweepIsThatOfItsOwnCall) {
  const Cluster cluster = WithFaults("a2:3+2", {{0, 1, 0.5}});
  for (const OpType op : AllOperators()) {
    const Study study =
        Must(Sweep({.cluster = cluster, .collective = {.op = op}, .sizes = {0, 1000, 3 << 20}}));
    ASSERT_EQ(study.points.size(), 3);
    for (const Point& point : study.points) {
      const double own_us =
          LowerBound(Must(WithDataSize({.op = op}, 5, point.bytes)), cluster, 5).total_us();
      EXPECT_NEAR(point.bound_us, own_us, 0.002 * own_us) << LowerNameOf(op) << point.bytes;
    }
  }
}

TEST(Bound, OfAnAllGatherIsThatOfTheTightestOfAllCuts) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const auto ranks = static_cast<Rank>(2 + random() % 7);
    ClusterDescription description = RandomGraph(random, ranks).description();
    std::erase_if(description.graph,
                  [](const GraphLink& link) { return link.b == "left" || link.b == "right"; });
    Collective call = {.op = kAllGatherV, .dtype = DataType::kInt8};
    for (Rank rank = 0; rank < ranks; ++rank) call.counts.push_back(random() % 1'000'000);
    for (Rank rank = 2; rank < ranks; rank += 2)
      description.graph.push_back({"0", std::to_string(rank)});
    double tightest_us = 0;
    for (uint32_t inside = 1; inside + 1 < 1U << ranks; ++inside) {
      double bytes = 0;
      double rate = 0;
      for (Rank rank = 0; rank < ranks; ++rank)
        bytes += static_cast<double>((inside >> rank & 1) * call.counts[rank]);
      for (const GraphLink& link : description.graph) {
        if ((inside >> std::stoi(link.a) & 1) != (inside >> std::stoi(link.b) & 1))
          rate += link.rate > 0 ? link.rate : 25;
      }
      tightest_us = std::max(tightest_us, bytes / rate / 1e3);
    }
    EXPECT_NEAR(LowerBound(call, Must(Cluster::Create(description)), ranks).bandwidth_us,
                tightest_us, 1e-5 * tightest_us);
  }
}

TEST(Bound, NoValidScheduleBeatsItOnRandomGraphs) {
  std::mt19937 random(2);
  for (const OpType op : AllOperators()) {
    const Cluster cluster = RandomGraph(random, static_cast<Rank>(3 + random() % 5));
    const Collective call =
        Must(WithDataSize({.op = op, .zero_copy = true}, cluster.ranks(), 256 << 20));
    const double bound_us = LowerBound(call, cluster, cluster.ranks()).total_us();
    int finished = 0;
    for (const std::string& algorithm :
         AllAlgorithmsFor(op, cluster, AlgorithmRegistry::BuiltIn())) {
      const Timing timing = Must(Simulate(
          Must(BuildCollective(call, cluster, {.algorithm = algorithm})).schedule, cluster));
      if (!timing.finished()) continue;  // It needs a link that the graph lacks.
      ++finished;
      EXPECT_GE(ToMicroseconds(timing.time), bound_us) << LowerNameOf(op) << " " << algorithm;
    }
    EXPECT_GT(finished, 0);
  }
}

TEST(Synthesis, EveryKindOfCallIsProvedAndLeavesTheRightBytes) {
  std::mt19937 random(3);
  const auto pick = [&](auto choices) { return choices[random() % choices.size()]; };
  const std::vector<Cluster> chips = {WithFaults("a2:1x4", {{0, 1, 0}}),
                                      WithFaults("a2:3+2", {}),
                                      WithFaults("a3:2x1x2", {}),
                                      WithFaults("950:2x3", {{0, 1, 0.5}}),
                                      WithFaults("910a:1x5", {}),
                                      WithFaults("300i:1x4", {}),
                                      Cluster::Ideal(1)};
  for (size_t round = 0; round < 168; ++round) {
    const Cluster cluster =
        round % 3 == 0 ? RandomGraph(random, static_cast<Rank>(2 + random() % 4)) : pick(chips);
    const Rank ranks = cluster.ranks();
    const OpType op = AllOperators()[round % AllOperators().size()];
    Collective call = {
        .op = op,
        .dtype = pick(std::array{DataType::kInt8, DataType::kFp32, DataType::kInt64}),
        .root = HasRoot(op) ? static_cast<Rank>(random() % ranks) : 0,
        .in_place =
            (op == kAllReduce || op == kAllGather || op == kReduceScatter) && random() % 3 == 0,
        .zero_copy = random() % 2 == 0,
        .deterministic = random() % 3 == 0};
    const uint64_t count = pick(std::array<uint64_t, 4>{1, 1031, 16384, 100'003});
    absl::StatusOr<Collective> sized = WithCount(call, ranks, count);
    if (!sized.ok()) continue;  // a send with one rank
    if (HasBlockCounts(op))
      std::ranges::generate(sized->counts, [&] { return random() % 3 * count; });
    SCOPED_TRACE(fmt::format("round {}: {} of {} on {}", round, LowerNameOf(op), count,
                             NameOf(cluster.chip())));
    Schedule schedule =
        Synthesized(*sized, cluster, pick(std::array<uint64_t, 2>{256 << 10, kDefaultBuffsize}));
    const DataCheck data = Must(CheckOnData(schedule, 1));
    EXPECT_THAT(data.findings, testing::IsEmpty()) << FindingsText(data.findings);
    Must(Repeat(schedule, 2));
    const std::vector<Finding> findings = Check(schedule, cluster);
    ASSERT_FALSE(HasError(findings)) << FindingsText(findings);
  }
}

TEST(Synthesis, SmallSizesGetFewSteps) {
  // Three hops on the cube, each of a ready signal, a transfer's latency and a done signal.
  const Cluster cube = GraphNamed("cube8");
  EXPECT_LE(ProvedMicroseconds(Synthesized({.op = kBroadcast, .count = 1}, cube), cube),
            3 * 3 + 0.1);
  EXPECT_EQ(CountTasks(Synthesized({.op = kAllGather, .count = 1}, Cluster::Ideal(16))).transfers,
            16 * 15);
  EXPECT_LE(ProvedMicroseconds(Synthesized({.op = kAllGather, .count = 1}, Cluster::Ideal(16)),
                               Cluster::Ideal(16)),
            3 + 0.1);
}

TEST(Synthesis, TheSameInputGivesTheSameSchedule) {
  const auto moves = [] {
    const Cluster cluster = GraphNamed("irregular10");  // anew, so that no plan is reused
    std::vector<std::tuple<Address, Address, uint64_t>> all;
    const Schedule schedule = Synthesized(Gibibyte(kAllReduce, cluster), cluster);
    for (const Move& move : schedule.segments[0]->moves)
      all.emplace_back(move.src, move.dst, move.bytes);
    return all;
  };
  EXPECT_EQ(moves(), moves());
}

TEST(Synthesis, StaysWithinTheStreamsAndNotifiesOfTheChip) {
  ClusterDescription description = Must(Cluster::FromPreset("a3:2x16")).description();
  description.limits.streams = 3;
  description.limits.notifies = 64;
  const Cluster cluster = Must(Cluster::Create(description));
  for (const OpType op : {kAllReduce, kAllToAll}) {
    EXPECT_GT(ProvedMicroseconds(Synthesized({.op = op, .count = 4096}, cluster), cluster), 0);
  }
}

TEST(Synthesis, RefusesPartsThatNoLinkJoinsAndTooManyRanks) {
  ClusterDescription description = Cluster::Ideal(4).description();
  description.graph = {{"0", "1"}, {"2", "3"}};
  EXPECT_THAT(ErrorOf(BuildCollective({.count = 1}, Must(Cluster::Create(description)),
                                      {.algorithm = "synth"})),
              HasSubstr("no chain of links joins ranks 0 and 2"));
  EXPECT_THAT(ErrorOf(BuildCollective({.count = 1}, Cluster::Ideal(1025), {.algorithm = "synth"})),
              HasSubstr("at most 1024 ranks, and this call has 1025"));
}

TEST(Synthesis, BestTakesItWhereNoOtherAlgorithmIsValid) {
  const Cluster cluster = GraphNamed("irregular10");
  EXPECT_EQ(
      Must(BestOptions({.op = kAllGather, .count = 1 << 20}, cluster, {}, TimingMode::kDevice))
          .algorithm,
      "synth");
}

TEST(Synthesis, ARegisteredAlgorithmKeepsItsName) {
  AlgorithmRegistry registry = AlgorithmRegistry::BuiltIn();
  Algorithm mine = *registry.Find("ring");
  mine.name = "synth";
  Must(registry.Add(mine));
  EXPECT_EQ(Must(BuildCollective({.count = 1}, Cluster::Ideal(4),
                                 {.algorithm = "synth", .registry = &registry}))
                .choice.reason,
            "as asked");
}

}  // namespace
}  // namespace hcclsim
