// An algorithm's name means nothing: a copy under another name is treated like the original.
#include <numeric>

#include "hccl/collectives/call_size.h"
#include "simulator/analysis/settings.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;

constexpr std::string_view kCopy = "mine";

AlgorithmRegistry WithCopyOf(Algorithm algorithm) {
  AlgorithmRegistry registry = AlgorithmRegistry::BuiltIn();
  algorithm.name = kCopy;
  Must(registry.Add(std::move(algorithm)));
  return registry;
}

// All that a schedule's streams do, as numbers.
std::vector<uint64_t> Contents(const Schedule& schedule) {
  std::vector<uint64_t> numbers;
  for (const SegmentPtr& segment : schedule.segments) {
    for (const Run& run : segment->runs) {
      numbers.insert(numbers.end(), {run.stream, run.tasks, static_cast<uint64_t>(run.mode)});
    }
    for (const Task& task : segment->tasks) {
      numbers.insert(numbers.end(), {static_cast<uint64_t>(task.kind), task.operand});
    }
    for (const Move& move : segment->moves) {
      numbers.insert(numbers.end(), {move.src, move.dst, move.bytes});
    }
  }
  return numbers;
}

void ExpectSameCall(const Collective& call, const Cluster& cluster, const BuildOptions& original) {
  BuildOptions copy = original;
  copy.algorithm = kCopy;
  EXPECT_TRUE(Contents(Must(BuildCollective(call, cluster, original)).schedule) ==
              Contents(Must(BuildCollective(call, cluster, copy)).schedule));

  std::vector<Rank> members(cluster.ranks());
  std::iota(members.begin(), members.end(), 0);
  const CallSize expected = SizeOfCall(ScheduleBuilder(cluster), call, members, original).value();
  const CallSize actual = SizeOfCall(ScheduleBuilder(cluster), call, members, copy).value();
  EXPECT_EQ(actual.tasks, expected.tasks);
  EXPECT_EQ(actual.advice, expected.advice);
}

TEST(RenamedAlgorithm, GivesTheSameScheduleAndSizeEstimate) {
  for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
    const AlgorithmRegistry registry = WithCopyOf(algorithm);
    for (const OpType op : AllOperators()) {
      if (!algorithm.Supports(op)) continue;
      for (const char* spec : {"a3:2x4", "950:2x2"}) {
        const Cluster cluster = Must(Cluster::FromPreset(spec));
        if (algorithm.whole_call && cluster.chip() != algorithm.whole_call_chip) continue;
        for (const bool large : {false, true}) {
          SCOPED_TRACE(fmt::format("{} {} {} {}", algorithm.name, NameOf(op), spec, large));
          ExpectSameCall(
              Must(WithDataSize({.op = op, .zero_copy = large && op == OpType::kAllToAll},
                                cluster.ranks(), large ? 8 << 20 : 8 << 10)),
              cluster, {.algorithm = algorithm.name, .buffsize = 1 << 20, .registry = &registry});
        }
      }
    }
  }
}

TEST(RenamedAlgorithm, IsTunedAlike) {
  int with_other_ratio = 0;
  for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
    SCOPED_TRACE(algorithm.name);
    const AlgorithmRegistry registry = WithCopyOf(algorithm);
    const auto tuned = [&](std::string_view name) {
      const OpType op = algorithm.Supports(OpType::kAllReduce) ? OpType::kAllReduce
                        : algorithm.Supports(OpType::kReduce)  ? OpType::kReduce
                                                               : OpType::kAllToAll;
      const Study study = Must(Tune({.cluster = Must(Cluster::FromPreset("950:2x2")),
                                     .collective = {.op = op},
                                     .options = {.registry = &registry},
                                     .sizes = {256 << 20},
                                     .algorithms = {std::string(name)}}));
      const Point& best = study.points[0];
      return std::tuple(best.time_us, best.split_ratio, best.buffsize, EnvironmentOf(study, best));
    };
    const auto copy = tuned(kCopy);
    EXPECT_EQ(copy, tuned(algorithm.name));
    with_other_ratio += std::get<1>(copy) != 0.5 ? 1 : 0;
    EXPECT_TRUE(algorithm.uses_split_ratio || std::get<1>(copy) == 0.5);
  }
  EXPECT_GE(with_other_ratio, 1);
}

TEST(RenamedAlgorithm, IsTriedInTheSameCombinationsOfLevels) {
  for (const char* spec : {"910a:2x8", "a3:2x2x4"}) {
    const Cluster cluster = Must(Cluster::FromPreset(spec));
    AlgorithmRegistry renamed;
    for (Algorithm algorithm : AlgorithmRegistry::BuiltIn().all()) {
      algorithm.name.insert(0, "Z");
      Must(renamed.Add(algorithm));
    }
    std::vector<std::string> names = AllAlgorithmsFor(OpType::kAllGather, cluster, renamed);
    for (std::string& name : names) std::erase(name, 'Z');
    EXPECT_EQ(names, AllAlgorithmsFor(OpType::kAllGather, cluster, AlgorithmRegistry::BuiltIn()));
    EXPECT_THAT(names, testing::Contains(testing::StartsWith("mesh+ring")));
  }
}

}  // namespace
}  // namespace hcclsim
