// A matrix of counts means the same in each of its forms.
#include <random>

#include "hccl/collectives/collectives.h"
#include "hccl/collectives/sizes.h"
#include "simulator/check/matchers.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::ErrorOf;
using test::Must;
using testing::HasSubstr;

auto Pieces(const Collective& collective, Rank ranks, Rank rank) {
  std::vector<std::array<uint64_t, 4>> pieces;
  for (const OutputPiece& piece : ExpectedOutput(collective, ranks, rank)) {
    pieces.push_back({piece.output_offset, piece.bytes, piece.source, piece.input_offset});
  }
  return pieces;
}

void ExpectSameMeaning(const Collective& compact, const Collective& dense, const Cluster& cluster) {
  const Rank ranks = cluster.ranks();
  EXPECT_EQ(DenseCounts(compact, ranks), dense.counts);
  EXPECT_EQ(DataSizeOf(compact, ranks), DataSizeOf(dense, ranks));
  for (Rank rank = 0; rank < ranks; ++rank) {
    EXPECT_EQ(InputBytes(compact, ranks, rank), InputBytes(dense, ranks, rank));
    EXPECT_EQ(OutputBytes(compact, ranks, rank), OutputBytes(dense, ranks, rank));
    EXPECT_EQ(Pieces(compact, ranks, rank), Pieces(dense, ranks, rank));
  }
  for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
    if (!algorithm.Supports(dense.op)) continue;
    if (algorithm.whole_call && cluster.chip() != algorithm.whole_call_chip) continue;
    const BuildOptions options = {.algorithm = algorithm.name, .buffsize = 4096};
    const Schedule schedule = Must(BuildCollective(compact, cluster, options)).schedule;
    EXPECT_THAT(schedule, IsValidOn(cluster)) << algorithm.name;
    EXPECT_EQ(
        Must(Simulate(schedule, cluster)).time,
        Must(Simulate(Must(BuildCollective(dense, cluster, options)).schedule, cluster)).time);
  }
}

TEST(SparseCounts, MeanWhatTheirMatrixMeans) {
  const Cluster cluster = Must(Cluster::FromPreset("a2:2x3"));
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Collective sparse = {.op = OpType::kBatchSendRecv, .pair_counts = {{0, 0, 0}}};
    Collective dense = {.op = OpType::kBatchSendRecv, .counts = std::vector<uint64_t>(36)};
    for (Rank pair = 1; pair < 36; ++pair) {
      if (random() % 8 != 0) continue;
      dense.counts[pair] = random() % 1000;
      sparse.pair_counts.push_back({pair / 6, pair % 6, dense.counts[pair]});
    }
    SCOPED_TRACE(seed);
    ExpectSameMeaning(sparse, dense, cluster);
  }
}

TEST(SparseCounts, AnEvenAllToAllVNeedsOnlyItsCount) {
  for (const uint64_t count : {0U, 700U}) {
    ExpectSameMeaning(Must(CompactWithCount({.op = OpType::kAllToAllV}, 6, count)),
                      {.op = OpType::kAllToAllV, .counts = std::vector<uint64_t>(36, count)},
                      Must(Cluster::FromPreset("a2:2x3")));
  }
}

TEST(SparseCounts, ASendNeedsNoMatrixOnAnyCluster) {
  const Cluster cluster = Must(Cluster::FromPreset("a2:4096x8"));
  const Collective send = Must(CompactWithCount({.op = OpType::kSend}, cluster.ranks(), 1));
  const Schedule schedule = Must(BuildCollective(send, cluster)).schedule;
  EXPECT_EQ(CountTasks(schedule).transfers, 1);
  EXPECT_THAT(schedule, IsValidOn(cluster));
}

TEST(SparseCounts, ASendTakesAsLongOnAnyCluster) {
  const auto time_on = [](const char* spec) {
    const Cluster cluster = Must(Cluster::FromPreset(spec));
    const Collective send =
        Must(CompactWithDataSize({.op = OpType::kSend}, cluster.ranks(), 1 << 30));
    const Schedule schedule = Must(BuildCollective(send, cluster)).schedule;
    EXPECT_EQ(CountTasks(schedule).transfers, 6) << spec;  // passes of 200 MiB
    return Must(Simulate(schedule, cluster)).time;
  };
  EXPECT_EQ(time_on("a2:128x8"), time_on("a2:1x2"));
}

TEST(SparseCounts, AreRefusedOutOfOrderOrRange) {
  const auto error = [](OpType op, std::vector<PairCount> pairs) {
    return ErrorOf(Validate({.op = op, .pair_counts = std::move(pairs)}, 4));
  };
  EXPECT_THAT(error(OpType::kSend, {{0, 4, 1}}), HasSubstr("names rank 4; use 0 to 3"));
  EXPECT_THAT(error(OpType::kSend, {{1, 2, 1}, {1, 2, 5}}), HasSubstr("list each pair once"));
  EXPECT_THAT(error(OpType::kAllReduce, {{0, 1, 1}}), HasSubstr("given with allreduce"));
}

}  // namespace
}  // namespace hcclsim
