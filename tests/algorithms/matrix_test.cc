// Every operator and algorithm on every family of cluster, proved for two calls in a row and run on
// real bytes. HCCLSIM_MATRIX_ROUNDS=N draws N times as many cases.
#include <cstdlib>
#include <random>

#include "hccl/collectives/collectives.h"
#include "simulator/check/checker.h"
#include "simulator/check/finding_text.h"
#include "simulator/data/data_check.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::Must;

void ExpectRight(const Collective& collective, const std::string& spec, const BuildOptions& options,
                 bool on_bytes = true) {
  const Cluster cluster = Must(Cluster::FromPreset(spec));
  SCOPED_TRACE(fmt::format(
      "--op {} --algo '{}' --cluster {} --count {} --dtype {} --reduce {} --root {} --buffsize {}B "
      "--wqe-mode {}{}{}{}",
      NameOf(collective.op), options.algorithm, spec, collective.count, NameOf(collective.dtype),
      NameOf(collective.reduce), collective.root, options.buffsize, NameOf(options.wqe_mode),
      collective.in_place ? " --in-place" : "", collective.zero_copy ? " --zero-copy" : "",
      collective.deterministic ? " --deterministic" : ""));
  absl::StatusOr<Built> built = BuildCollective(collective, cluster, options);
  ASSERT_EQ(test::ErrorOf(built), "OK");
  Must(Repeat(built->schedule, 2));
  const std::vector<Finding> findings = Check(built->schedule, cluster);
  ASSERT_FALSE(HasError(findings)) << FindingsText(findings);
  ASSERT_TRUE(Must(Simulate(built->schedule, cluster)).finished());
  if (!on_bytes) return;
  const DataCheck on_data = Must(CheckOnData(built->schedule, 1));
  ASSERT_FALSE(HasError(on_data.findings)) << FindingsText(on_data.findings);
}

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  uint32_t Below(uint64_t bound) { return static_cast<uint32_t>(random_() % bound); }
  template <typename T>
  T OneOf(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  std::string ClusterOf(std::string_view family) {
    if (family == "ideal") {
      return fmt::format("ideal:{}",
                         Below(12) == 0 ? OneOf<uint32_t>({24, 33, 64}) : 1 + Below(17));
    }
    if (family == "300i") return fmt::format("300i:1x{}", 1 + Below(12));
    std::vector<std::string> shapes = {fmt::format("1x{}", 1 + Below(8)),
                                       fmt::format("{}x{}", 2 + Below(4), 1 + Below(4)),
                                       "2x8",
                                       "3x8",
                                       "7+8",
                                       "8+4",
                                       "3+1+2"};
    if (family == "a2") shapes.insert(shapes.end(), {"1x16", "1x12"});
    if (family == "a3" || family == "950") {
      shapes.insert(shapes.end(), {"1x16", "2x2x4", "3x2x2", "1x2x2+1x4x2", "1x1x3+1x2x4"});
    }
    return fmt::format("{}:{}", family, OneOf(shapes));
  }

  Collective CollectiveOf(OpType op, Rank ranks) {
    using enum DataType;
    Collective collective{
        .op = op,
        .dtype = OneOf<DataType>({kFp32, kFp32, kFp16, kBfp16, kInt8, kInt64, kUint16}),
        .reduce = OneOf<ReduceOp>(
            {ReduceOp::kSum, ReduceOp::kSum, ReduceOp::kMax, ReduceOp::kMin, ReduceOp::kProd})};
    const bool swaps = op == OpType::kAllToAll || HasMatrix(op);
    collective.root = HasRoot(op) ? Below(ranks) : 0;
    collective.in_place = !swaps && Below(3) == 0;
    collective.zero_copy = Below(3) == 0;
    collective.deterministic = Below(3) == 0;
    const bool whole =
        op == OpType::kAllReduce || op == OpType::kReduce || op == OpType::kBroadcast;
    const uint64_t large = whole ? 100'000 : 20'000 / ranks;
    const auto count = [&] {
      return OneOf<uint64_t>(
          {0, 1, ranks - 1, 129, Below(large) | 1, Below(large) | 1, Below(large) | 1});
    };
    if (!HasMatrix(op) && !HasBlockCounts(op)) collective.count = count();
    if (HasBlockCounts(op)) std::generate_n(std::back_inserter(collective.counts), ranks, count);
    const Rank silent = Below(ranks);
    for (Rank from = 0; HasMatrix(op) && from < ranks; ++from) {
      for (Rank to = 0; to < ranks; ++to) {
        collective.counts.push_back(from == silent || to == silent ? 0 : count());
      }
    }
    // Blocks in reverse order, with gaps.
    if (HasBlockCounts(op) && Below(2) == 0) {
      for (Rank rank = 0; rank < ranks; ++rank) {
        collective.displs.push_back((ranks - 1 - rank) * (large + 200));
      }
    }
    return collective;
  }

 private:
  std::mt19937 random_;
};

class Matrix : public testing::TestWithParam<std::string> {};

TEST_P(Matrix, EveryOperatorAndAlgorithmIsRight) {
  const char* wider = std::getenv("HCCLSIM_MATRIX_ROUNDS");
  const int rounds = wider != nullptr ? std::stoi(wider) : 1;
  Draw draw(static_cast<unsigned>(GetParam().back() + GetParam().front()));
  for (int round = 0; round < 2 * rounds; ++round) {
    for (const OpType op : AllOperators()) {
      std::vector<std::string> names = {"auto", "auto", "level0:NA;level1:NB;level2:ring"};
      for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
        if (!algorithm.Supports(op) || algorithm.whole_call) continue;
        names.push_back(algorithm.name);
        if (op == OpType::kAllToAll || HasMatrix(op)) continue;
        const bool has_pods = GetParam() == "a3" || GetParam() == "950";
        names.push_back(draw.OneOf<std::string>({"mesh+", "ring+", "double_ring+"}) +
                        (has_pods ? draw.OneOf<std::string>({"ring+", "nhr+", "nb+"}) : "") +
                        algorithm.name);
      }
      for (const std::string& name : names) {
        const std::string spec = draw.ClusterOf(GetParam());
        const Rank ranks = Must(Cluster::FromPreset(spec)).ranks();
        const BuildOptions options{.algorithm = name,
                                   .buffsize = draw.OneOf<uint64_t>({64 << 10, 1 << 20}),
                                   .wqe_mode = static_cast<WqeMode>(draw.Below(3))};
        ExpectRight(draw.CollectiveOf(op, ranks), spec, options);
        if (HasFailure()) return;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Families, Matrix,
                         testing::Values("ideal", "910a", "a2", "a3", "950", "300i"),
                         [](const auto& family) { return family.param; });

constexpr std::array kOperatorsOfVectorKernels = {
    OpType::kAllReduce,      OpType::kAllGather, OpType::kAllGatherV, OpType::kReduceScatter,
    OpType::kReduceScatterV, OpType::kAllToAll,  OpType::kAllToAllV,  OpType::kAllToAllVC};

Collective StagedCollectiveOf(Draw& draw, OpType op, Rank ranks) {
  Collective collective = draw.CollectiveOf(op, ranks);
  collective.zero_copy = collective.deterministic = false;
  collective.dtype = draw.OneOf<DataType>({DataType::kFp32, DataType::kFp16, DataType::kInt8});
  collective.reduce = ReduceOp::kSum;
  return collective;
}

BuildOptions OnVectorCores(Draw& draw, OpType op) {
  const bool one_shot = op == OpType::kAllReduce && draw.Below(2) == 0;
  return {.algorithm = one_shot ? "mesh_oneshot" : "mesh",
          .buffsize = draw.OneOf<uint64_t>({16 << 10, 1 << 20}),
          .mode = ExpansionMode::kAiv,
          .aiv_only = true};
}

TEST(Matrix, TheVectorKernelsAreRight) {
  Draw draw(48);
  for (const std::string spec :
       {"a2:1x1", "a2:1x7", "a3:1x2", "a3:1x5", "a3:1x13", "a3:2x1", "a3:3+2", "a3:5x10"}) {
    const Rank ranks = Must(Cluster::FromPreset(spec)).ranks();
    for (const OpType op : kOperatorsOfVectorKernels) {
      for (Rank round = 0; round < (ranks > 16 ? 1 : 4); ++round) {
        ExpectRight(StagedCollectiveOf(draw, op, ranks), spec, OnVectorCores(draw, op));
        if (HasFailure()) return;
      }
    }
  }
  // Blocks that several cores divide.
  for (const OpType op : {OpType::kAllGather, OpType::kReduceScatter}) {
    ExpectRight({.op = op, .count = 40'001}, "a3:2x2", {.mode = ExpansionMode::kAiv});
  }
}

TEST(Matrix, VectorKernelsAndOtherCallsMayFollowEachOtherInAnyOrder) {
  Draw draw(2);
  for (const std::string spec : {"a2:1x4", "a3:1x6", "a3:2x2"}) {
    const Cluster cluster = Must(Cluster::FromPreset(spec));
    ScheduleBuilder builder(cluster);
    for (int index = 0; index < 100; ++index) {
      const OpType op = kOperatorsOfVectorKernels[draw.Below(kOperatorsOfVectorKernels.size())];
      const Invocation call =
          Must(builder.WorldCall(StagedCollectiveOf(draw, op, cluster.ranks())));
      Must(AppendCollective(builder, call,
                            draw.Below(3) == 0 ? BuildOptions() : OnVectorCores(draw, op)));
    }
    const std::vector<Finding> findings = Check(std::move(builder).Finish(), cluster);
    EXPECT_FALSE(HasError(findings)) << spec << FindingsText(findings);
  }
}

TEST(Matrix, TheAlgorithmsOfThe950AreRightOrRefuseWhatCannotBeAddedOnArrival) {
  Draw draw(950);
  int refused = 0;
  for (const Algorithm& algorithm : AlgorithmRegistry::BuiltIn().all()) {
    for (const OpType op : algorithm.whole_call_operators) {
      for (int round = 0; round < 12; ++round) {
        const std::string spec = draw.ClusterOf("950");
        const Cluster cluster = Must(Cluster::FromPreset(spec));
        const Collective collective = draw.CollectiveOf(op, cluster.ranks());
        const BuildOptions options{.algorithm = algorithm.name,
                                   .buffsize = draw.OneOf<uint64_t>({16 << 10, 64 << 10, 1 << 20}),
                                   .split_ratio = draw.Below(11) / 10.0,
                                   .wqe_mode = static_cast<WqeMode>(draw.Below(3)),
                                   .fixed_split_ratio = draw.Below(2) == 0};
        const bool has_pods = cluster.PodOf(cluster.ranks() - 1) > 0;
        const bool may_refuse =
            Reduces(op) &&
            !CanReduceInline(Chip::k950, has_pods ? Transport::kRdma : Transport::kUb,
                             collective.dtype, collective.reduce);
        const absl::Status status = BuildCollective(collective, cluster, options).status();
        if (may_refuse && !status.ok()) {
          EXPECT_THAT(test::ErrorOf(status), testing::HasSubstr("reduces on arrival"));
          ++refused;
          continue;
        }
        ExpectRight(collective, spec, options);
        if (HasFailure()) return;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Matrix, TheMainAlgorithmsAreRightOnEveryRankCount) {
  for (const int ranks : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 24, 33, 64}) {
    for (const char* name : {"ring", "mesh", "rhd", "nhr", "nhr_v1", "nb"}) {
      for (const OpType op :
           {OpType::kAllReduce, OpType::kReduceScatter, OpType::kAllGather, OpType::kBroadcast}) {
        const bool whole = op == OpType::kAllReduce || op == OpType::kBroadcast;
        const Collective collective{
            .op = op,
            .count = whole ? 600'001U : 33U,
            .root = op == OpType::kBroadcast ? static_cast<Rank>(ranks / 2) : 0};
        ExpectRight(collective, fmt::format("ideal:{}", ranks), {.algorithm = name}, false);
      }
    }
  }
}

// A rule may name an algorithm that cannot serve, or leave a call without any.
TEST(Matrix, EverySettingOfHcclIsRight) {
  Draw draw(7);
  for (int round = 0; round < 600; ++round) {
    const std::string spec =
        draw.ClusterOf(draw.OneOf<std::string>({"910a", "a2", "a2", "a3", "a3"}));
    const auto level = [&] {
      return draw.OneOf<std::string>({"NA", "NA", "ring", "H-D_R", "NHR", "NHR_V1", "NB", "AHC",
                                      "pipeline", "pairwise", "fullmesh"});
    };
    BuildOptions options = {.buffsize = draw.OneOf<uint64_t>({64 << 10, kDefaultBuffsize}),
                            .mode = static_cast<ExpansionMode>(draw.Below(3))};
    options.algorithm = draw.Below(5) == 0 ? "level0:null" : "level0:NA";
    for (const char* key : {";level1:", ";level2:"}) options.algorithm += key + level();
    const OpType op = AllOperators()[draw.Below(AllOperators().size())];
    ExpectRight(draw.CollectiveOf(op, Must(Cluster::FromPreset(spec)).ranks()), spec, options,
                false);
    if (HasFailure()) return;
  }
}

TEST(Matrix, OutputsAboveFourGibibytesAreSplitAndStayRight) {
  for (const char* spec : {"a2:2x2", "a3:1x2", "950:2x2", "910a:1x2"}) {
    for (const OpType op : {OpType::kAllReduce, OpType::kAllGather, OpType::kAllToAll}) {
      for (const bool zero_copy : {false, true}) {
        ExpectRight({.op = op, .count = (uint64_t{5} << 30) + 3, .zero_copy = zero_copy}, spec, {},
                    false);
      }
    }
  }
}

}  // namespace
}  // namespace hcclsim
