#include "hccl/collectives/collectives.h"
#include "simulator/check/checker.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum OpType;
using test::Must;
using testing::HasSubstr;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

absl::StatusOr<Built> Build(const std::string& spec, OpType op, uint64_t bytes,
                            const BuildOptions& options = {}) {
  const Cluster cluster = Must(Cluster::FromPreset(spec));
  return BuildCollective(Must(WithDataSize({.op = op}, cluster.ranks(), bytes)), cluster, options);
}

std::string Picked(const std::string& spec, OpType op, uint64_t bytes,
                   const std::string& algorithm = "auto") {
  return Must(Build(spec, op, bytes, {.algorithm = algorithm})).choice.name;
}

TEST(Selection, FollowsHcclsDefaults) {
  EXPECT_EQ(Picked("ideal:4", kAllReduce, kMiB), "ring");
  EXPECT_EQ(Picked("ideal:4", kAllToAll, kMiB), "pairwise");
  EXPECT_EQ(Picked("a2:1x8", kAllReduce, 256 * kKiB), "star");
  EXPECT_EQ(Picked("a2:1x8", kAllReduce, 257 * kKiB), "mesh");
  EXPECT_EQ(Picked("a2:3x8", kAllReduce, kMiB), "mesh+ring");
  EXPECT_EQ(Picked("a2:4x8", kAllReduce, 31 * kMiB), "mesh+nhr");
  EXPECT_EQ(Picked("a2:4x8", kAllReduce, 32 * kMiB), "pipeline");
  EXPECT_EQ(Picked("a2:7+8", kAllReduce, kMiB), "ring");
  EXPECT_EQ(Picked("910a:1x4", kAllGather, kMiB), "mesh");
  EXPECT_EQ(Picked("910a:3x8", kAllReduce, kMiB), "multi_ring+ring");
  EXPECT_EQ(Picked("910a:4x8", kAllReduce, kMiB), "multi_ring+rhd");
  EXPECT_EQ(Picked("a3:1x3", kAllReduce, 64 * kMiB), "ring");
  EXPECT_EQ(Picked("a3:2x4x4", kAllReduce, 64 * kMiB), "double_ring+nhr+nhr");
  EXPECT_EQ(Picked("950:1x8", kAllReduce, 8 * kMiB), "ub_oneshot");
  EXPECT_EQ(Picked("950:2x8", kAllReduce, 32 * kMiB), "ub_nhr");
  EXPECT_EQ(Picked("950:2x8", kAllReduce, 33 * kMiB), "ub_parallel");
}

TEST(Selection, ANamedAlgorithmGetsTheVectorCoresWhereHcclWould) {
  const auto mode = [](const std::string& algorithm, uint64_t bytes, bool only = false) {
    return Must(Build("a3:1x4", kAllGather, bytes,
                      {.algorithm = algorithm, .mode = ExpansionMode::kAiv, .aiv_only = only}))
        .choice.mode;
  };
  EXPECT_EQ(mode("mesh", 2 * kMiB), ExpansionMode::kAiv);
  EXPECT_EQ(mode("mesh", 2 * kMiB + 16), ExpansionMode::kAiCpu);
  EXPECT_EQ(mode("ring", kKiB), ExpansionMode::kAiCpu);
  EXPECT_EQ(mode("ring", 64 * kMiB, /*only=*/true), ExpansionMode::kAiv);
  EXPECT_EQ(Must(Build("a3:1x4", kAllGather, kKiB, {.mode = ExpansionMode::kHost})).choice.mode,
            ExpansionMode::kHost);
}

TEST(Selection, HonoursHcclAlgo) {
  EXPECT_EQ(Picked("a2:4x8", kAllReduce, kMiB, "level0:NA;level1:H-D_R"), "mesh+rhd");
  const std::string per_operator = "allreduce=level0:NA;level1:NB/broadcast=level0:NA;level1:NHR";
  EXPECT_EQ(Picked("a2:4x8", kBroadcast, kMiB, per_operator), "mesh+nhr");
  EXPECT_EQ(Picked("a2:4x8", kAllReduce, kMiB, per_operator), "mesh+nb");
  EXPECT_EQ(Picked("a3:2x2x4", kAllReduce, 64 * kMiB, "level0:NA;level1:ring;level2:NB"),
            "double_ring+ring+nb");
  EXPECT_EQ(Picked("a3:2x2x4", kAllReduce, 64 * kMiB, "level0:NA;level1:AHC;level2:NB"), "ahc");
  EXPECT_THAT(
      Must(Build("a2:2x8", kAllReduce, kMiB, {.algorithm = "level0:NA;level1:AHC"})).choice.reason,
      HasSubstr("no level-1 AHC"));
}

TEST(Selection, ARefusalNamesWhatFits) {
  const auto refusal = [](OpType op, const std::string& algorithm) {
    return test::ErrorOf(Build("a2:2x8", op, kMiB, {.algorithm = algorithm}));
  };
  EXPECT_THAT(refusal(kAllToAll, "rhd"), HasSubstr("rhd has no alltoall; use one of mesh,"));
  EXPECT_THAT(refusal(kAllReduce, "rign"), HasSubstr("\"rign\" is not an algorithm"));
  EXPECT_THAT(refusal(kAllReduce, "mesh+ring+rign"), HasSubstr("\"rign\" is not an algorithm"));
  EXPECT_THAT(refusal(kAllReduce, "rd+ring"), HasSubstr("rd cannot be a lower level"));
  EXPECT_THAT(refusal(kAllReduce, "level0:rign"), HasSubstr("level0: \"rign\" is not one of na"));
  EXPECT_THAT(test::ErrorOf(Build("ideal:100000", kAllReduce, 64 * kMiB, {.algorithm = "ring"})),
              testing::AllOf(HasSubstr("over the limit"), HasSubstr("rhd")));
}

TEST(Registry, AUsersAlgorithmServesAtAnyLevel) {
  AlgorithmRegistry registry = AlgorithmRegistry::BuiltIn();
  const Algorithm pairwise{
      .name = "one_peer", .reduce_scatter = [](const Group& group) {
        for (int k = 1; k < group.size(); ++k) {
          group.Send(group.me() + k, group.Slice(group.me() + k), Combine::kReduce);
          group.Receive(group.me() - k, group.Slice(group.me()), Combine::kReduce);
          group.EndStep();
        }
      }};
  Must(registry.Add(pairwise));
  EXPECT_THAT(test::ErrorOf(registry.Add(pairwise)), HasSubstr("is taken"));
  const Built built = Must(
      Build("a2:3x4", kAllReduce, kMiB, {.algorithm = "one_peer+one_peer", .registry = &registry}));
  EXPECT_TRUE(Check(built.schedule, Must(Cluster::FromPreset("a2:3x4"))).empty());
}

TEST(Lowering, UsesTheTasksOfEachLink) {
  const auto count = [](const std::string& spec, TaskType type, WqeMode mode = WqeMode::kDbSend) {
    return CountTasks(Must(Build(spec, kAllReduce, kMiB, {.algorithm = "ring", .wqe_mode = mode}))
                          .schedule)
        .by_type[static_cast<size_t>(type)];
  };
  // Four transfers, of which two reduce.
  EXPECT_EQ(count("a2:1x2", TaskType::kSdmaReduce), 2);
  EXPECT_EQ(count("a2:1x2", TaskType::kRemoteRecord), 4 * 4);
  EXPECT_EQ(count("a2:2x1", TaskType::kRdmaSend), 4 * 4);
  EXPECT_EQ(count("950:1x2", TaskType::kUbSend), 4 * 3);
  EXPECT_EQ(count("950:1x2", TaskType::kUbDirectSend, WqeMode::kDwqe), 4 * 3);
  EXPECT_EQ(count("950:1x2", TaskType::kWriteValue, WqeMode::kWriteValue), 4 * 3);
}

TEST(Lowering, The950ForksAndJoinsByCount) {
  const TaskCounts counts =
      CountTasks(Must(Build("950:1x4", kAllGather, kMiB, {.algorithm = "mesh"})).schedule);
  EXPECT_EQ(counts.by_type[static_cast<size_t>(TaskType::kPostValue)], 4);
  EXPECT_EQ(counts.by_type[static_cast<size_t>(TaskType::kPostBits)], 4 * 2);
  EXPECT_EQ(counts.by_type[static_cast<size_t>(TaskType::kLocalRecord)], 0);
}

TEST(Lowering, ReducesLocallyWhatNoEngineReducesInline) {
  const Collective product{.reduce = ReduceOp::kProd, .count = 1024};
  const TaskCounts counts = CountTasks(
      Must(BuildCollective(product, Must(Cluster::FromPreset("a2:1x2")), {.algorithm = "ring"}))
          .schedule);
  EXPECT_EQ(counts.by_type[static_cast<size_t>(TaskType::kLocalReduce)], 2);
  EXPECT_EQ(counts.by_type[static_cast<size_t>(TaskType::kSdmaReduce)], 0);
}

}  // namespace
}  // namespace hcclsim
