// What `auto` picks on the 910A, A2, A3 and 300I, against picks read from HCOMM's operator classes
// (commit 8958adbf), on both sides of each limit; HCCL_ALGO; and the calls that HCCL refuses.
#include "hccl/collectives/collectives.h"
#include "hccl/collectives/hccl_algo.h"
#include "simulator/check/checker.h"
#include "simulator/engine/engine.h"
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using enum OpType;
using test::Must;
using testing::HasSubstr;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kMore = 4 * kKiB;  // moves every rank's block past a limit

absl::StatusOr<Built> Build(const std::string& spec, const Collective& base, uint64_t bytes,
                            const BuildOptions& options = {}) {
  const Cluster cluster = Must(Cluster::FromPreset(spec));
  return BuildCollective(Must(WithDataSize(base, cluster.ranks(), bytes)), cluster, options);
}

struct Pick {
  std::string cluster;
  OpType op;
  uint64_t bytes;
  std::string expected;  // "algorithm mode executor"
};

void ExpectPicks(const std::vector<Pick>& picks, const BuildOptions& options = {},
                 Collective base = {}) {
  for (const Pick& pick : picks) {
    SCOPED_TRACE(fmt::format("{} {} {}", pick.cluster, NameOf(pick.op), pick.bytes));
    base.op = pick.op;
    Built built = Must(Build(pick.cluster, base, pick.bytes, options));
    const Choice& choice = built.choice;
    EXPECT_EQ(fmt::format("{} {} {}", choice.name, NameOf(choice.mode), choice.hccl_name),
              pick.expected);
    Must(Repeat(built.schedule, 2));
    EXPECT_FALSE(HasError(Check(built.schedule, Must(Cluster::FromPreset(pick.cluster)))));
  }
}

// clang-format off
TEST(HcclRules, A2) {
  ExpectPicks({
      {"a2:1x8", kAllReduce, 256 * kKiB, "star host AllReduceMeshSmallCountExecutor"},
      {"a2:1x8", kAllReduce, 256 * kKiB + 4, "mesh host AllReduceMeshOpbaseLoopExecutor"},
      {"a2:1x8", kAllGather, kMiB, "mesh host AllGatherMeshOpbaseExecutor"},
      {"a2:1x8", kReduceScatter, kMiB, "mesh host ReduceScatterMeshDmaEliminationExecutor"},
      {"a2:1x8", kAllToAll, 200 * kMiB, "mesh host RunAlltoAllVStaged"},
      {"a2:1x8", kAllToAll, 201 * kMiB, "mesh host RunAlltoAllDirectFullmesh"},
      {"a2:1x8", kAllToAllV, kMiB, "mesh host RunAlltoAllDirectFullmesh"},
      {"a2:2x4", kAllReduce, 512 * kKiB - 4, "rd host AllReduceMeshOpbaseSmallCountDeterministicExecutor"},
      {"a2:2x4", kAllReduce, 512 * kKiB, "mesh+ring host AllReduceMeshExecutor"},
      {"a2:2x4", kAllReduce, 8 * kMiB, "pipeline host AllReduceMeshOpbasePipelineExecutor"},
      {"a2:4x4", kAllGather, 508 * kKiB, "mesh+nhr host AllGatherMeshExecutor"},
      {"a2:4x4", kAllGather, 512 * kKiB, "pipeline host AllGatherMeshOpbasePipelineExecutor"},
      {"a2:2x4", kReduceScatter, 64 * kKiB, "rhd+ring host ReduceScatterMeshOpbaseSmallCountDeterministicExecutor"},
      {"a2:2x4", kAllToAll, kMiB, "pipeline host RunAlltoAllVTwoLevelPipeline"},
      {"a2:2x4", kAllToAllV, kMiB, "pipeline host RunAlltoAllVContinuousPipeline"},
      {"a2:4x1", kAllToAll, kMiB, "pairwise host RunAlltoAllVFullMesh"},
      {"a2:3x4", kBroadcast, kMiB, "mesh+rhd host BroadCastMeshExecutor"},
      {"a2:3x4", kReduce, kMiB, "mesh+ring host ReduceMeshExecutor"},
      {"a2:4x4", kReduce, kMiB, "mesh+rhd host ReduceMeshExecutor"},
      {"a2:4x4", kScatter, kMiB, "mesh+ring host ScatterMeshExecutor"},
      {"a2:8+4", kAllReduce, kMiB, "ring host AllReduceComm"}});
  ExpectPicks({{"a2:2x4", kAllToAll, kMiB, "two_level host RunAlltoAllVStaged"}}, {.buffsize = 79 * kMiB});
}

TEST(HcclRules, A2InAFixedOrder) {
  ExpectPicks({
      {"a2:1x8", kAllReduce, 128 * kKiB, "rd host AllReduceMeshSmallCountExecutor"},
      {"a2:1x8", kAllReduce, 128 * kKiB + 4, "mesh host AllReduceMeshMidCountLoopExecutor"},
      {"a2:2x4", kAllReduce, 8 * kMiB, "pipeline host AllReduceDeterPipelineExecutor"},
      {"a2:2x4", kAllReduce, 7 * kMiB, "mesh+ring host AllReduceMeshOpbaseMidCountDeterministicExecutor"},
      {"a2:2x4", kReduceScatter, 2 * kMiB, "pipeline host ReduceScatterDeterPipelineExecutor"},
      {"a2:2x4", kAllGather, 256 * kKiB, "pipeline host AllGatherMeshOpbasePipelineExecutor"}},
      {}, {.deterministic = true});
}

TEST(HcclRules, A3) {
  ExpectPicks({
      {"a3:1x8", kAllReduce, 4 * kMiB, "rd aicpu AllReduceMeshSmallCountExecutor"},
      {"a3:1x8", kAllReduce, 4 * kMiB + 4, "double_ring aicpu AllReduceFastDoubleRingFor91093Executor"},
      {"a3:1x2", kAllReduce, kKiB, "double_ring aicpu AllReduceRingFor91093Executor"},
      {"a3:2x4", kAllReduce, 4 * kMiB, "nhr aicpu AllReduceComm"},
      {"a3:3x4", kAllReduce, 4 * kMiB + 4, "double_ring+ring aicpu AllReduceFastDoubleRingFor91093Executor"},
      {"a3:2x2x4", kAllReduce, 256 * kKiB, "nhr aicpu AllReduceMidCountFor91093Executor"},
      {"a3:1x2x2+1x4x2", kAllReduce, kMiB, "ahc aicpu AllReduceRingFor91093Executor"},
      {"a3:1x8", kAllGather, 4 * kMiB, "rhd aicpu AllGatherSmallCount"},
      {"a3:1x8", kAllGather, 4 * kMiB + kMore, "double_ring aicpu AlignedAllGatherDoubleRingFor91093Executor"},
      {"a3:1x8", kReduceScatter, 8 * kMiB, "mesh aicpu ReduceScatterDeterExecutor"},
      {"a3:1x8", kReduceScatter, 8 * kMiB + kMore, "double_ring aicpu ReduceScatterFastDoubleRingFor91093Executor"},
      {"a3:2x4", kReduceScatter, 8 * kMiB, "rhd aicpu ReduceScatterDeterExecutor"},
      {"a3:1x8", kBroadcast, 4 * kMiB, "rhd aicpu BroadCastSmallCountExecutor"},
      {"a3:2x4", kBroadcast, 5 * kMiB, "double_ring+nhr aicpu BroadCastRingFor91093Executor"},
      {"a3:2x2x4", kReduce, kMiB, "double_ring+ring+rhd aicpu ReduceRingFor91093Executor"},
      {"a3:1x8", kAllToAll, kKiB, "grouped aicpu RunAlltoAllDirectFullmesh"}});
  ExpectPicks({{"a3:2x4", kAllReduce, 64 * kMiB, "nhr host AllReduceComm"}}, {}, {.dtype = DataType::kInt64});
}

TEST(HcclRules, The910AAndThe300I) {
  ExpectPicks({
      {"910a:1x8", kAllReduce, kMiB, "rd host AllReduceDoubling"},
      {"910a:1x8", kAllReduce, kMiB + 4, "multi_ring host AllReduceRingExecutor"},
      {"910a:1x4", kReduceScatter, kMiB, "rhd host ReduceScatterComm"},
      {"910a:1x4", kReduceScatter, kMiB + kMore, "mesh host ReduceScatterMeshExecutor"},
      {"910a:2x3", kAllGather, kMiB, "ring host AllGatherComm"},
      {"910a:2x4", kAllToAll, kMiB, "two_level host RunAlltoAllVStaged"},
      {"300i:1x4", kAllReduce, 256 * kKiB, "rd host AllReduceDoublingDirect"},
      {"300i:1x4", kAllReduce, 256 * kKiB + 4, "ring host AllReduceRing"}});
}

TEST(HcclRules, AivFallsBackAboveItsLimits) {
  ExpectPicks({
      {"a3:1x4", kAllGather, 2 * kMiB, "mesh aiv AllGatherMeshAivSmallCountExecutor"},
      {"a3:1x4", kAllGather, 2 * kMiB + 16, "double_ring aicpu AlignedAllGatherDoubleRingFor91093Executor"},
      {"a3:1x4", kAllReduce, 64 * kKiB, "mesh_oneshot aiv AllReduceMeshAivSmallCountExecutor"},
      {"a3:2x8", kAllReduce, 8 * kMiB - 4, "mesh aiv AllReduceMeshAivFor91093Executor"},
      {"a3:2x8", kAllReduce, 8 * kMiB, "nhr aicpu AllReduceComm"},
      {"a3:1x4", kAllToAll, 2 * kMiB + kMore, "grouped aicpu RunAlltoAllDirectFullmesh"},
      {"a3:1x4", kAllToAllV, 64 * kMiB, "mesh aiv AlltoAllMeshAivExecutor"},
      {"a2:1x4", kAllReduce, 64 * kMiB, "mesh aiv AllReduceMeshAivExecutor"},
      {"a2:2x4", kAllReduce, 16 * kMiB, "mesh+mesh aiv AllReduceMidCountAivRdmaExecutor"},
      {"a2:2x4", kAllReduce, 17 * kMiB, "pipeline host AllReduceMeshOpbasePipelineExecutor"},
      {"910a:1x4", kAllGather, kKiB, "mesh host AllGatherMeshExecutor"}},
      {.mode = ExpansionMode::kAiv});
}
// clang-format on

// The numbers are those of CalNumBlocks in HCOMM's executors.
TEST(HcclRules, AVectorKernelHasAStreamForEachOfItsCores) {
  const auto cores = [](const std::string& spec, OpType op, uint64_t bytes) {
    const Resources resources =
        Must(Build(spec, {.op = op}, bytes, {.mode = ExpansionMode::kAiv})).schedule.resources;
    return resources.streams.size() / resources.ranks;
  };
  EXPECT_EQ(cores("a3:1x16", kAllGather, kMiB), 16);
  EXPECT_EQ(cores("a3:1x8", kAllToAll, kMiB), 8);
  EXPECT_EQ(cores("a3:1x8", kAllToAllV, kMiB), 32);
  EXPECT_EQ(cores("a3:1x16", kAllToAllV, kMiB), 48);
  EXPECT_EQ(cores("a3:2x4", kReduceScatter, 128 * kKiB), 8);
  EXPECT_EQ(cores("a3:2x4", kReduceScatter, 512 * kKiB), 16);
  EXPECT_EQ(cores("a3:2x4", kAllGather, kMiB), 32);
  EXPECT_EQ(cores("a3:4x16", kAllReduce, kMiB), 48);
}

TEST(HcclRules, AivOnlyHasNoSizeLimitAndNoFallBack) {
  const BuildOptions only = {.mode = ExpansionMode::kAiv, .aiv_only = true};
  ExpectPicks({{"a3:1x4", kAllGather, 64 * kMiB, "mesh aiv AllGatherMeshAivExecutor"}}, only);
  EXPECT_THAT(test::ErrorOf(Build("a3:2x2x2", {}, kKiB, only)), HasSubstr("aiv_only: HCCL cannot"));
  EXPECT_THAT(test::ErrorOf(Build("a2:1x4", {.op = kBroadcast}, kKiB, only)),
              HasSubstr("this broadcast"));
}

uint64_t LocalBytes(const Schedule& schedule, Rank rank) {
  uint64_t bytes = 0;
  for (const Move& move : schedule.segments[0]->moves) {
    const Channel& channel = schedule.resources.channels[move.channel];
    if (channel.from == rank && channel.to == rank) bytes += move.bytes;
  }
  return bytes;
}

TEST(HcclStaging, MakesOnlyHcclsCopies) {
  // An A2 mesh copies its own block in and out.
  for (const OpType op : {kAllReduce, kReduceScatter, kAllGather}) {
    EXPECT_EQ(LocalBytes(Must(Build("a2:1x8", {.op = op}, 8 * kMiB)).schedule, 3), 2 * kMiB);
  }
  // A3's rings copy each block in once, and the last reduce goes to the output.
  for (const char* spec : {"a3:1x2", "a3:1x4"}) {
    EXPECT_EQ(LocalBytes(Must(Build(spec, {.op = kReduceScatter}, 64 * kMiB)).schedule, 1),
              64 * kMiB);
  }
  // Their AllReduce also copies the reduced slice to the second half of the buffer, and all slices
  // but the last one that it reads to the output.
  EXPECT_EQ(LocalBytes(Must(Build("a3:1x4", {.op = kAllReduce}, 64 * kMiB)).schedule, 1),
            (64 + 16 + 48) * kMiB);
}

// Copies and transfers have one rate here, so the time counts those that run one after another.
TEST(HcclStaging, RunsHcclsCopiesAtOnce) {
  constexpr uint64_t kBlock = 32 * kMiB;
  const Cluster cluster =
      Must(Cluster::FromPreset("a3:1x2,memory.rate=0,memory.stream_rate=100,sio.stream_rate=100,"
                               "transfer.reduce_efficiency=1"));
  for (const OpType op : {kReduceScatter, kAllToAll}) {
    const Built built = Must(BuildCollective({.op = op, .count = kBlock / 4}, cluster));
    const double time_us = ToMicroseconds(Must(Simulate(built.schedule, cluster)).time);
    EXPECT_NEAR(time_us / (kBlock / 100e3), 2, 0.1) << NameOf(op);
  }
}

std::string PickedWith(const std::string& setting, const std::string& spec,
                       OpType op = kAllReduce) {
  return Must(Build(spec, {.op = op}, 64 * kMiB, {.algorithm = setting})).choice.name;
}

TEST(HcclAlgo, HasHcclsEffect) {
  EXPECT_EQ(PickedWith("level0:fullmesh;level1:fullmesh", "a2:2x8"), "pipeline");
  EXPECT_EQ(PickedWith("level0: NA; level1: N B; level3:ring", "a2:2x8"), "mesh+nb");
  EXPECT_EQ(PickedWith("level0:null;level1:NHR", "a2:2x8"), "nhr");
  EXPECT_EQ(PickedWith("level0:NA;level1:AHC_BROKE", "a3:2x2x4"), "ahc");
  EXPECT_EQ(PickedWith("level0:NA;level1:H-D_R", "a3:3x4"), "double_ring+nhr");
  EXPECT_EQ(PickedWith("level0:NA;level1:NHR", "a2:3x4", kReduce), "mesh+rhd");
  EXPECT_EQ(PickedWith("level0:NA;level1:pipeline", "a2:1x8", kAllToAll), "mesh");
  EXPECT_EQ(PickedWith("send=level0:NA/allreduce=level1:ring", "a2:4x2"), "mesh+ring");
  const auto error = [](const std::string& setting) {
    return test::ErrorOf(Build("a2:2x8", {}, kMiB, {.algorithm = setting}));
  };
  EXPECT_THAT(error("allreduce=level0:null"), HasSubstr("only for all operators"));
  EXPECT_THAT(error("level4:ring"), HasSubstr("level0, level1, level2, level3"));
  EXPECT_THAT(error("allreduce:sole{nhr}"), HasSubstr("has the 950's form; on a2"));
}

std::string ExecutorsOf(std::string_view text) {
  const absl::StatusOr<HcclAlgo> wanted = ParseHcclAlgo(text, kAllReduce);
  if (!wanted.ok()) return test::ErrorOf(wanted);
  std::string read;
  for (const ExecutorSetting& setting : wanted->executors) {
    read += (setting.excluded ? "!" : "") + setting.executor;
    for (const auto& [name, excluded] : setting.templates) read += (excluded ? " !" : " ") + name;
    read += ";";
  }
  return read;
}

TEST(HcclAlgo, TakesThe950sGrammar) {
  EXPECT_EQ(ExecutorsOf("AllReduce: Sole{ NHR }"), "sole nhr;");
  EXPECT_EQ(ExecutorsOf("mesh_one_shot; allgather:nhr; not(parallel{});"),
            "!parallel;sole meshoneshot;");
  EXPECT_EQ(ExecutorsOf("sequence{level2=not(nhr),level0=mesh}"), "sequence mesh !nhr;");
  EXPECT_THAT(ExecutorsOf("sole{nhr"), HasSubstr("'}' is missing at the end"));
  EXPECT_THAT(ExecutorsOf("allgather:sole{rign}"), HasSubstr("template: \"rign\" is not one of"));
  EXPECT_THAT(ExecutorsOf("soul{nhr}"), HasSubstr("executor: \"soul\""));
}

TEST(HcclRefusals, NameTheReason) {
  using enum DataType;
  const auto refusal = [](const std::string& spec, const Collective& base) {
    return Must(Build(spec, base, kKiB)).choice.refusal;
  };
  EXPECT_EQ(
      refusal("a2:1x2", {.dtype = kUint8}),
      "HCCL would refuse this call: on a2 it has no allreduce of uint8; it takes int8, int16, "
      "int32, fp16, fp32, int64, bfp16");
  EXPECT_THAT(refusal("a2:1x2", {.dtype = kFp64}), HasSubstr("of fp64"));
  EXPECT_THAT(refusal("910a:1x2", {.op = kAllGather, .dtype = kBfp16}), HasSubstr("of bfp16"));
  EXPECT_THAT(refusal("300i:1x2", {.op = kBroadcast}), HasSubstr("on 300i it has no broadcast"));
  EXPECT_THAT(refusal("300i:1x6", {.op = kAllToAll}), HasSubstr("more than 4 devices"));
  EXPECT_THAT(refusal("a3:1x2", {.dtype = kInt16, .reduce = ReduceOp::kProd}),
              HasSubstr("with prod; it takes sum, max, min"));
  EXPECT_THAT(refusal("a3:2x2", {.op = kAllGatherV}), HasSubstr("more than one server"));
  EXPECT_EQ(refusal("950:1x2", {.dtype = kFp64}), "");
  EXPECT_EQ(refusal("a2:1x2", {.op = kAllGather, .dtype = kUint8}), "");
  EXPECT_EQ(refusal("ideal:2", {.dtype = kUint8}), "");
}

}  // namespace
}  // namespace hcclsim
