// `auto` on the 950 against what HCCL's own library does on the runtime.
#include "hccl/collectives/collectives.h"
#include "hccl/collectives/sizes.h"
#include "hccl/text/csv.h"
#include "hccl/text/numbers.h"
#include "simulator/check/matchers.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;

TEST(LibraryOf950, AutoHasItsPicksTasksAndTimes) {
  constexpr auto kColumns =
      std::to_array<std::string_view>({"cluster", "op", "size", "hccl_name", "tasks", "time_us"});
  const std::vector<CsvRow> rows =
      Must(ReadCsvColumns(test::FileText("tests/data/hccl_library/calls_950.csv"), kColumns));
  ASSERT_GT(rows.size(), 200U);
  for (const CsvRow& row : rows) {
    SCOPED_TRACE(fmt::format("{} {} {}", row.cells[0], row.cells[1], row.cells[2]));
    const Cluster cluster = Must(Cluster::FromPreset(row.cells[0]));
    const Collective call =
        Must(CompactWithDataSize({.op = Must(ParseOperator(row.cells[1]))}, cluster.ranks(),
                                 Must(ParseBytes(row.cells[2]))));
    const Built built = Must(BuildCollective(call, cluster));
    EXPECT_EQ(built.choice.hccl_name, row.cells[3]);
    EXPECT_EQ(CountTasks(built.schedule).tasks, std::stoull(row.cells[4]));
    const double expected_us = std::stod(row.cells[5]);
    EXPECT_NEAR(ToMicroseconds(Must(Simulate(built.schedule, cluster)).time), expected_us,
                expected_us / 10);
    if (cluster.ranks() <= 16) {
      EXPECT_THAT(built.schedule, IsValidOn(cluster));
    }
  }
}

std::string PickOf(OpType op, uint64_t bytes, std::string_view spec, const BuildOptions& options) {
  const Cluster cluster = Must(Cluster::FromPreset(spec));
  const Collective call = Must(WithDataSize({.op = op}, cluster.ranks(), bytes));
  return Must(BuildCollective(call, cluster, options)).choice.hccl_name;
}

TEST(LibraryOf950, ThresholdsLieWhereItsSelectorsHaveThem) {
  using enum OpType;
  constexpr uint64_t kMiB = 1 << 20;
  for (const auto& [op, spec, last, below, above] :
       std::initializer_list<std::tuple<OpType, const char*, uint64_t, const char*, const char*>>{
           {kAllReduce, "950:1x8", 8 * kMiB, "OneShot", "MeshTwoShot"},
           {kAllReduce, "950:1x4", 64 * kMiB, "MeshTwoShot", "ChunkTwoShot"},
           {kReduceScatter, "950:1x4", 16 * kMiB, "SoleMesh", "MeshChunk"},
           {kReduce, "950:1x8", 8 * kMiB - 1024, "SoleMesh", "TwoShot"},
           {kAllReduce, "950:2x2", 32 * kMiB, "SoleNHR", "ParallelMeshNHR"},
           {kAllGather, "950:2x2", 4 * kMiB, "SoleNHR", "ParallelMeshNHR"},
           {kReduceScatter, "950:2x2", 16 * kMiB, "SoleNHR", "ParallelMeshNHR"},
           {kAllGather, "950:2x2", 4096 * kMiB, "ParallelMeshNHR", "SequenceMeshConcurNHR"}}) {
    EXPECT_THAT(PickOf(op, last, spec, {}), testing::EndsWith(below));
    EXPECT_THAT(PickOf(op, last + 1024, spec, {}), testing::EndsWith(above));
  }
}

TEST(LibraryOf950, HcclAlgoAndTheVectorCoresChangeThePick) {
  using enum OpType;
  EXPECT_EQ(PickOf(kAllReduce, 1 << 20, "950:1x8", {.algorithm = "allreduce:sole{nhr}"}),
            "AicpuAllReduceSoleNHR");
  EXPECT_EQ(PickOf(kAllGather, 1 << 20, "950:1x8", {.algorithm = "allreduce:sole{nhr}"}),
            "AicpuAllGatherSoleMesh");
  EXPECT_EQ(PickOf(kAllGather, 1 << 20, "950:2x4", {.algorithm = "allgather:not(sole{})"}),
            "AicpuAllGatherParallelMeshNHR");
  EXPECT_EQ(PickOf(kAllGather, 32 << 20, "950:1x8", {.mode = ExpansionMode::kAiv}),
            "AivAllGatherSoleMesh");
  EXPECT_EQ(PickOf(kAllGather, 64 << 20, "950:1x8", {.mode = ExpansionMode::kAiv}),
            "AicpuAllGatherSoleMesh");
  EXPECT_EQ(
      PickOf(kAllGather, 64 << 20, "950:1x8", {.mode = ExpansionMode::kAiv, .aiv_only = true}),
      "AivAllGatherSoleMesh");
}

}  // namespace
}  // namespace hcclsim
