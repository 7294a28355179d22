#include "hccl/text/json.h"
#include "simulator/analysis/settings.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;
using testing::ElementsAre;
using testing::HasSubstr;

StudyPlan PlanOn(std::string_view spec) {
  return {.cluster = Must(Cluster::FromPreset(spec)),
          .sizes = {4 << 10, 1 << 20, 16 << 20, 512 << 20}};
}

TEST(Sizes, FollowHcclTest) {
  EXPECT_THAT(Must(SizesOf({8, 64, 2})), ElementsAre(8, 16, 32, 64));
  EXPECT_THAT(Must(SizesOf({8, 30, 0, 10})), ElementsAre(8, 18, 28));
  EXPECT_THAT(Must(SizesOf({8, 30, 0, 0})), ElementsAre(8));
  EXPECT_EQ(Must(SizesOf({0, 1000})).size(), 11);
  EXPECT_THAT(test::ErrorOf(SizesOf({0, 64, 2})), HasSubstr("a size above 0"));
}

TEST(Tune, NoAlgorithmOfASweepBeatsItsWinner) {
  StudyPlan plan = PlanOn("a2:3x4");
  const Study search = Must(Tune(plan));
  plan.algorithms =
      AllAlgorithmsFor(OpType::kAllReduce, plan.cluster, AlgorithmRegistry::BuiltIn());
  const Study sweep = Must(Sweep(plan));
  for (const Point& best : search.points) {
    EXPECT_EQ(best.verdict, "success");
    for (const Point& other : sweep.points) {
      if (best.series != "best" || other.order != best.order) continue;
      EXPECT_LE(best.time_us, other.time_us) << other.series << " at " << best.bytes;
    }
  }
}

TEST(Tune, ItsSettingsGiveTheTimeThatItPromises) {
  StudyPlan plan = PlanOn("a2:4x4");
  const Study search = Must(Tune(plan));
  int named = 0;
  for (const Point& point : search.points) {
    if (point.series != "settable" || point.hccl_algo.empty()) continue;
    plan.sizes = {point.bytes};
    plan.options = {.algorithm = point.hccl_algo, .buffsize = point.buffsize};
    EXPECT_EQ(Must(Sweep(plan)).points[0].time_us, point.time_us);
    EXPECT_THAT(SettingsScript(search), HasSubstr("export HCCL_ALGO='" + point.hccl_algo + "'"));
    ++named;
  }
  EXPECT_GT(named, 0);
  EXPECT_THAT(test::ErrorOf(TunerJson(search)), HasSubstr("only on the 950"));
}

TEST(Tune, WritesTunerRulesThatCoverTheSizes) {
  JsonParser parser;
  const std::vector<Json> rules = Must(Must(parser.Parse(
      Must(TunerJson(Must(Tune(PlanOn("950:1x8")))))))["op_types"]["allreduce"]["rules"]
                                           .Items());
  ASSERT_GE(rules.size(), 2);
  EXPECT_EQ(rules.front()["template"].Text(), "meshoneshot");
  EXPECT_EQ(rules.back()["template"].Text(), "meshchunktwoshot");
  EXPECT_EQ(Must(rules[0]["match"]["max_bytes"].Unsigned()) + 1,
            Must(rules[1]["match"]["min_bytes"].Unsigned()));
}

TEST(Shards, MergeOnlyWhenAllAreThereAndAlike) {
  StudyPlan plan = PlanOn("ideal:4");
  const std::string whole = StudyJson(Must(Sweep(plan)));
  std::vector<Study> shards;
  for (const uint32_t index : {3U, 1U, 2U}) {
    plan.shard = {index, 3};
    std::vector<std::string> warnings;
    shards.push_back(Must(ReadStudy(StudyJson(Must(Sweep(plan))), warnings)));
    EXPECT_THAT(warnings, testing::IsEmpty());
  }
  EXPECT_EQ(StudyJson(Must(MergeShards(shards))), whole);
  EXPECT_THAT(test::ErrorOf(MergeShards({shards[0], shards[1]})),
              HasSubstr("shard 2 of 3 is missing"));
  EXPECT_THAT(test::ErrorOf(MergeShards({shards[1], shards[1]})), HasSubstr("twice"));
  plan.options.buffsize /= 2;
  EXPECT_THAT(test::ErrorOf(MergeShards({shards[0], shards[1], Must(Sweep(plan))})),
              HasSubstr("different commands"));
}

}  // namespace
}  // namespace hcclsim
