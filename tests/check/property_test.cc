// The checker against judges that share no code with it.
#include <bitset>

#include "hccl/formats/schedule_file.h"
#include "simulator/check/matchers.h"
#include "simulator/check/order_graph.h"
#include "simulator/check/range_maps.h"
#include "simulator/check/rank_sets.h"
#include "tasks/schedule_writer.h"
#include "tests/check/explorer.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;

int StageOf(FindingKind kind) {
  constexpr std::array kStages = {1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6};
  return kStages[static_cast<size_t>(kind)];
}

std::set<std::string> FirstStage(const std::vector<Finding>& findings) {
  std::set<std::string> kinds;
  for (const Finding& finding : findings) {
    if (StageOf(finding.kind) == StageOf(findings[0].kind)) kinds.emplace(NameOf(finding.kind));
  }
  return kinds;
}

// Counts each verdict in `tally`.
void ExpectAgreement(const test::Program& program, std::map<std::string, int>& tally) {
  std::vector<std::string> warnings;
  Schedule schedule = Must(ReadScheduleFile(program.File(), warnings));
  Must(Repeat(schedule, static_cast<uint64_t>(program.repeat)));
  const Cluster cluster = Cluster::Ideal(schedule.resources.ranks);
  const std::set<std::string> judged = test::Explore(program);
  const std::vector<Finding> whole = Check(schedule, cluster);
  // Cut into single tasks, the schedule is also walked in another order, and forgotten as it goes.
  for (const std::vector<Finding>& findings :
       {whole, Check(SplitIntoSegments(std::move(schedule), 1), cluster, {.forget_every = 0})}) {
    const std::set<std::string> found = FirstStage(findings);
    const bool hangs = judged.contains("deadlock") || judged.contains("lost_signal");
    // Which of the two a hang is called can depend on the interleaving.
    bool agrees = hangs ? !found.empty() && std::ranges::includes(judged, found) : found == judged;
    // Unordered doorbells leave the order of requests open. The checker follows one order and
    // reports that cause; the explorer also meets the hangs that another order leads to.
    if (hangs && FindingsText(findings).find("two streams ring queue") != std::string::npos) {
      agrees = true;
    }
    ASSERT_TRUE(agrees) << "explorer: " << testing::PrintToString(judged) << ", repeat "
                        << program.repeat << "\n"
                        << FindingsText(findings) << program.File();
  }
  for (const std::string& kind : judged) ++tally[kind];
  if (!HasError(whole)) ++tally["valid"];
}

TEST(AgainstEveryInterleaving, EditedAlgorithms) {
  std::mt19937 random(1);
  std::map<std::string, int> tally;
  for (int trial = 0; trial < 3000 && !HasFailure(); ++trial) {
    test::Program program = test::CorrectProgram(random);
    for (int edits = trial % 20 == 0 ? 0 : 1 + trial % 2; edits > 0; --edits) {
      test::Edit(program, random);
    }
    const int valid_before = tally["valid"];
    ExpectAgreement(program, tally);
    EXPECT_TRUE(trial % 20 != 0 || tally["valid"] > valid_before) << program.File();
  }
  for (const char* kind :
       {"valid", "out_of_bounds", "overlap", "deadlock", "lost_signal", "unconsumed_signal", "race",
        "wrong_result", "input_clobbered", "unordered_reduce"}) {
    EXPECT_GT(tally[kind], 0) << kind;
  }
}

TEST(AgainstEveryInterleaving, TangledSignals) {
  std::mt19937 random(2);
  std::map<std::string, int> tally;
  for (int trial = 0; trial < 10000 && !HasFailure(); ++trial) {
    test::Program program = test::SignalTangle(random);
    if (trial % 3 == 0) test::Edit(program, random);
    ExpectAgreement(program, tally);
  }
  for (const char* kind : {"valid", "deadlock", "lost_signal", "unconsumed_signal", "race"}) {
    EXPECT_GT(tally[kind], 50) << kind;
  }
}

TEST(AgainstEveryInterleaving, TangledDoorbells) {
  std::mt19937 random(5);
  std::map<std::string, int> tally;
  for (int trial = 0; trial < 3000 && !HasFailure(); ++trial) {
    ExpectAgreement(test::DoorbellTangle(random), tally);
  }
  for (const char* kind : {"valid", "race"}) EXPECT_GT(tally[kind], 300) << kind;
}

TEST(OrderGraph, SearchAndSweepAgreeWithTheTransitiveClosure) {
  using namespace check;
  constexpr size_t kNodes = 3000;
  std::mt19937 random(3);
  for (const Lane lanes : {4U, 150U}) {
    OrderGraph graph;
    for (Lane lane = 0; lane < lanes; ++lane) graph.AddLane(0);
    std::vector<std::bitset<kNodes>> before(kNodes);
    std::vector<Node> signals;
    for (Node node = 1; node < kNodes; ++node) {
      const auto lane = static_cast<Lane>(random() % lanes);
      before[node] = before[graph.Latest(lane)];
      before[node].set(node);
      if (signals.empty() || random() % 3 == 0) {
        signals.push_back(graph.AddSignal(lane, 0));
      } else if (random() % 3 == 0) {
        graph.AddStep(lane, 0);
      } else {
        const Node signal =
            signals[signals.size() - 1 - random() % std::min<size_t>(signals.size(), 40)];
        graph.AddWait(lane, 0, signal);
        before[node] |= before[signal];
      }
    }
    std::vector<OrderQuestion> questions;
    std::set<size_t> unordered;
    for (size_t index = 0; index < 3000; ++index) {
      const auto later = static_cast<Node>(2 + random() % (kNodes - 2));
      const auto earlier =
          static_cast<Node>(later - 1 - random() % std::min(later - 1, lanes * 10));
      questions.push_back({earlier, later});
      if (!before[later][earlier]) unordered.insert(index);
      ASSERT_NE(graph.Ask(earlier, later), before[later][earlier] ? Answer::kNo : Answer::kYes);
    }
    std::set<size_t> swept;
    graph.Settle(
        questions, [](size_t) { return true; }, [&](size_t index) { swept.insert(index); });
    EXPECT_EQ(swept, unordered);
    EXPECT_THAT(unordered.size(), testing::AllOf(testing::Gt(100), testing::Lt(2900)));
  }
}

TEST(RangeMaps, AgreeWithAValueForEachOffset) {
  constexpr uint64_t kOffsets = 2000;
  std::mt19937 random(6);
  check::RangeMaps<int> maps;
  maps.Grow(2);
  std::array plain = {std::vector<int>(kOffsets), std::vector<int>(kOffsets)};
  for (size_t map = 0; map < plain.size(); ++map) maps.Fill(map, 0);
  for (int trial = 1; trial < 20000; ++trial) {
    const size_t map = random() % plain.size();
    const uint64_t begin = random() % kOffsets;
    const uint64_t end = std::min(kOffsets, begin + 1 + random() % (trial % 100 == 0 ? 900 : 4));
    uint64_t next = begin;
    maps.ForEachIn(map, begin, end, [&](int& value, uint64_t offset, uint64_t length) {
      ASSERT_EQ(offset, next);
      for (; next < offset + length; ++next)
        ASSERT_EQ(value, std::exchange(plain[map].at(next), trial));
      value = trial;
    });
    ASSERT_EQ(next, end);
    if (random() % 2 == 0) continue;
    maps.Join(map, begin, end);
    ASSERT_EQ(maps.At(map, end - 1), trial);
    int ranges = 0;
    maps.ForEach([&](int value) { ranges += value == trial ? 1 : 0; });
    ASSERT_EQ(ranges, 1);
  }
}

TEST(RankSets, UnionsAgreeWithPlainSets) {
  using check::RankSets;
  constexpr Rank kMostRanks = 700;
  std::mt19937 random(4);
  // Few ranks give runs that touch and wrap; many give deep tries.
  for (const Rank ranks : {5U, 9U, 130U, kMostRanks}) {
    RankSets sets(ranks);
    std::vector<std::pair<RankSets::Set, std::bitset<kMostRanks>>> made;
    for (Rank first = 0; first < ranks; ++first) {
      made.emplace_back(RankSets::Only(first), std::bitset<kMostRanks>().set(first));
      for (Rank length = 1; first % 3 == 0 && length < ranks / 2; ++length) {
        const Rank next = (first + length) % ranks;
        auto [run, bits] = made.back();
        made.emplace_back(sets.Union(run, RankSets::Only(next)), bits.set(next));
      }
    }
    for (int trial = 0; trial < 20000; ++trial) {
      const auto [one, one_bits] = made[random() % made.size()];
      const auto [other, other_bits] =
          made[made.size() - 1 - random() % (trial % 2 == 0 ? 5 : made.size())];
      const RankSets::Set both = sets.Union(one, other);
      ASSERT_EQ(both.has_repeats(), (one_bits & other_bits).any());
      if (!both.has_repeats()) made.emplace_back(both, one_bits | other_bits);
    }
  }
}

}  // namespace
}  // namespace hcclsim
