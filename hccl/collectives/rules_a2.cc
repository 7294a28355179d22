// What HCCL picks on A2, for single calls and with RDMA Lite.
#include <bit>

#include "hccl/collectives/rules_hcomm.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

bool IsOneMesh(const Call& call) { return call.servers == 1 && !HasNoLevels(call); }
bool AreMeshes(const Call& call) { return call.servers > 1 && !HasNoLevels(call); }
bool ReducesInOneMesh(const Call& call) {
  return IsOneMesh(call) && call.ReducesInline(Transport::kSdma);
}
bool HasFixedOrder(const Call& call) { return call.deterministic && Reduces(call.op); }

// A pipeline's tasks must fit one graph of the FFTS scheduler.
bool PipelineFits(const Call& call) {
  constexpr uint64_t kMostContexts = 65535;
  const uint64_t per_server = (HasFixedOrder(call) ? 6 : 5) * (call.devices - 1) + 8;
  return (call.servers * per_server + 5) * (call.op == kAllReduce ? 2 : 1) <= kMostContexts;
}

// What HCCL_ALGO sets level 1 to; empty if it leaves the choice to HCCL.
std::string_view Configured(const Call& call) {
  return OneOf(call.wanted.levels[1], {"ring", "H-D_R", "NHR", "NHR_V1", "NB", "pipeline"}, "");
}

// Level 1 before each operator narrows it: GetDefaultAlgoLevel1V2 in coll_alg_operator.cc. Its
// costs come to ring up to 3 servers and NHR above, at every size.
std::string_view Level1(const Call& call) {
  if (!Configured(call).empty()) return Configured(call);
  if (!kBasicOperators.Has(call.op) && call.op != kAllGatherV) return ByServerCount(call, "H-D_R");
  const uint64_t least = call.op == kAllReduce ? kMiB
                         : HasFixedOrder(call) ? 256 * kKiB
                                               : 32 * kKiB;
  if (AreMeshes(call) && call.devices > 1 && call.block >= least &&
      call.ReducesInline(Transport::kRdma) && PipelineFits(call)) {
    return "pipeline";
  }
  return call.servers <= 3 ? "ring" : "NHR";
}

bool Pipelines(const Call& call) {
  return AreMeshes(call) && Level1(call) == "pipeline" && PipelineFits(call) &&
         (HasFixedOrder(call) ? call.devices > 2
                              : call.devices > 1 && call.ReducesInline(Transport::kRdma));
}

bool PipelinesInOrder(const Call& call) { return call.deterministic && Pipelines(call); }

bool PipelinesAllToAll(const Call& call) {
  const std::string_view level1 = Level1(call);
  return call.servers > 1 && call.even_servers && call.devices > 1 && PipelineFits(call) &&
         call.options.buffsize >= kLeastPipelineBuffsize &&
         OneOf(level1, {"ring", "H-D_R", "pipeline"}, "") == level1;
}

bool HasVectorBuffer(const Call& call) { return call.options.buffsize >= 16 * kMiB; }

bool IsVectorAllReduce(const Call& call) {
  return MayUseVectorCores(call) && HasVectorBuffer(call) && !HasNoLevels(call) &&
         (!call.deterministic || (call.servers == 1 && call.bytes <= 8 * kMiB));
}

bool IsSmallVectorAllReduceOverRdma(const Call& call) {
  return IsVectorAllReduce(call) && call.servers > 1 && std::has_single_bit(call.servers) &&
         (call.bytes / call.devices <= 190 * kKiB || call.aiv_only);
}

// Of an operator with a block for each rank.
bool IsVectorMesh(const Call& call) {
  return MayUseVectorCores(call) && IsOneMesh(call) && !HasFixedOrder(call) &&
         (call.block <= 256 * kMiB || call.aiv_only);
}

bool IsSmallVectorMesh(const Call& call) {
  return IsVectorMesh(call) && call.block <= (Reduces(call.op) ? 2 * kMiB : 700 * kKiB);
}

bool IsVectorOverRdma(const Call& call) {
  const uint64_t most = std::has_single_bit(call.servers) ? 256 * kKiB : 128 * kKiB;
  return MayUseVectorCores(call) && AreMeshes(call) && !HasFixedOrder(call) &&
         HasVectorBuffer(call) &&
         ((call.block <= most && call.bytes <= 16 * kMiB) || call.aiv_only);
}

bool IsVectorAllToAll(const Call& call) {
  return MayUseVectorCores(call) && call.options.buffsize >= 8 * kMiB;
}

bool IsSmallOverServers(const Call& call) {
  if (!AreMeshes(call) || !call.ReducesInline(Transport::kSdma)) return false;
  if (call.op == kAllReduce) {
    return call.devices > 2 && call.bytes < 512 * kKiB + (call.deterministic ? 1 : 0);
  }
  return call.bytes < 512 * kKiB || (call.deterministic && call.block <= 512 * kKiB);
}

bool IsSmallAllReduceInOrder(const Call& call) {
  return ReducesInOneMesh(call) && call.deterministic && call.ranks > 2 && call.bytes <= 128 * kKiB;
}

bool IsAllReduceInOrder(const Call& call) {
  return call.deterministic && call.devices > 2 && call.ReducesInline(Transport::kSdma);
}

constexpr std::string_view kVector = "the vector cores reach every peer directly";
constexpr std::string_view kVectorLevels = "the vector cores, in each server and over RDMA";
constexpr std::string_view kMesh = "one A2 server is a full mesh";
constexpr std::string_view kLevels = "a mesh in each server, and HCCL's choice between them";
constexpr std::string_view kPipeline = "A2 overlaps the mesh with a ring for large data";
constexpr std::string_view kRelays = "A2 overlaps the mesh with the exchange between servers";
constexpr std::string_view kSmall = "several servers, and small data";
constexpr std::string_view kInOrder = "one A2 server, in a fixed order";

// clang-format off
constexpr auto kRules = std::to_array<Rule>({
    kSendRule, kRecvRule, kBatchRule, kOneRankRule,

    // The AlltoAll family.
    {kAllToAlls, [](const Call& call) { return IsVectorAllToAll(call) && call.servers == 1; },
     "mesh", "AlltoAllMeshAivExecutor", kVector, kAllToAllFile, kOnVectorCores},
    {{kAllToAll},
     [](const Call& call) {
       return IsVectorAllToAll(call) && call.even_servers && call.servers <= 8 &&
              call.block <= 190 * kKiB && call.bytes <= call.options.buffsize;
     },
     "two_level", "AlltoAllStagedAIVRdmaExecutor", kVectorLevels, kAllToAllFile, kOnVectorCores},
    {kAllToAlls,
     [](const Call& call) {
       return call.servers == 1 && (call.op == kAllToAllV || call.bytes > call.options.buffsize);
     },
     "mesh", "RunAlltoAllDirectFullmesh", kMesh, kAllToAllFile},
    {{kAllToAllV},
     [](const Call& call) { return PipelinesAllToAll(call) && !ExchangesPairwise(call); },
     "pipeline", "RunAlltoAllVContinuousPipeline", kRelays, kAllToAllFile},
    {kAllToAlls, [](const Call& call) { return PipelinesAllToAll(call) && !ExchangesPairwise(call); },
     "pipeline", "RunAlltoAllVTwoLevelPipeline", kRelays, kAllToAllFile},
    {kAllToAlls, ExchangesPairwise,
     "pairwise", "RunAlltoAllVFullMesh", "one peer at a time", kAllToAllFile},
    {kAllToAlls, [](const Call& call) { return call.servers == 1; },
     "mesh", "RunAlltoAllVStaged", kMesh, kAllToAllFile},
    {kAllToAlls, Always,
     "two_level", "RunAlltoAllVStaged", "A2 exchanges inside each server first", kAllToAllFile},

    // On the vector cores.
    {{kAllReduce}, [](const Call& call) { return IsVectorAllReduce(call) && call.deterministic; },
     "mesh", "AllReduceAivDeterSmallExecutor", kVector, kAllReduceFile, kOnVectorCores},
    {{kAllReduce}, IsSmallVectorAllReduceOverRdma,
     "mesh+rd", "AllReduceSmallCountAivRdmaExecutor", kVectorLevels, kAllReduceFile, kOnVectorCores},
    {{kAllReduce},
     [](const Call& call) {
       return IsVectorAllReduce(call) && call.servers > 1 && call.bytes <= 16 * kMiB;
     },
     "mesh+mesh", "AllReduceMidCountAivRdmaExecutor", kVectorLevels, kAllReduceFile, kOnVectorCores},
    {{kAllReduce},
     [](const Call& call) {
       return IsVectorAllReduce(call) && call.servers == 1 && call.bytes <= 64 * kKiB;
     },
     "mesh_oneshot", "AllReduceMeshAivSmallCountExecutor", kVector, kAllReduceFile, kOnVectorCores},
    {{kAllReduce},
     [](const Call& call) {
       return IsVectorAllReduce(call) && call.servers == 1 && call.bytes < 16 * kMiB;
     },
     "mesh", "AllReduceMeshAivSmallCountExecutor", kVector, kAllReduceFile, kOnVectorCores},
    {{kAllReduce}, [](const Call& call) { return IsVectorAllReduce(call) && call.servers == 1; },
     "mesh", "AllReduceMeshAivExecutor", kVector, kAllReduceFile, kOnVectorCores},
    {{kReduceScatter},
     [](const Call& call) {
       return MayUseVectorCores(call) && IsOneMesh(call) && call.deterministic &&
              call.bytes <= 8 * kMiB;
     },
     "mesh", "ReduceScatterAivDeterSmallExecutor", kVector, kReduceScatterFile, kOnVectorCores},
    {{kReduceScatter},
     [](const Call& call) {
       return MayUseVectorCores(call) && IsOneMesh(call) && call.deterministic && call.aiv_only;
     },
     "mesh", "ReduceScatterAivDeterExecutor", kVector, kReduceScatterFile, kOnVectorCores},
    {{kAllGather, kAllGatherV, kReduceScatter, kReduceScatterV}, IsSmallVectorMesh,
     "mesh", "{}MeshAivSmallCountExecutor", kVector, kAllGatherFile, kOnVectorCores},
    {{kReduceScatterV}, IsVectorMesh,
     "mesh", "ReduceScatterVAIVBigCountExecutor", kVector, kReduceScatterVFile, kOnVectorCores},
    {{kAllGather, kAllGatherV, kReduceScatter}, IsVectorMesh,
     "mesh", "{}MeshAivExecutor", kVector, kAllGatherFile, kOnVectorCores},
    {{kAllGather, kReduceScatter}, IsVectorOverRdma,
     "mesh+mesh", "{}AivRdmaExecutor", kVectorLevels, kAllGatherFile, kOnVectorCores},
    {{kBroadcast},
     [](const Call& call) {
       return MayUseVectorCores(call) && call.servers == 1 && HasVectorBuffer(call) &&
              call.bytes <= 4096 * kMiB;
     },
     "mesh", "BroadcastMeshAivExecutor", kVector, kBroadcastFile, kOnVectorCores},

    // Without levels.
    {{kBroadcast}, HasNoLevels, "{1}", "BroadCastComm", kNoLevels, kBroadcastFile},
    {{kScatter}, HasNoLevels, "{1}", "ScatterCommExecutor", kNoLevels, kScatterFile},
    {{kAllGatherV, kReduceScatterV}, HasNoLevels, "{1}", "", kNoLevels, kConfiguratorFile},
    {Operators::All(), HasNoLevels, "{1}", "{}Comm", kNoLevels, kConfiguratorFile},

    // The pipeline over servers.
    {{kAllReduce, kReduceScatter}, PipelinesInOrder,
     "pipeline", "{}DeterPipelineExecutor", kPipeline, kAllReduceFile},
    {{kReduceScatterV},
     [](const Call& call) { return call.deterministic && IsFloatingPoint(call.collective.dtype); },
     "mesh+{1}", "ReduceScatterVDeterExecutor", "a mesh in a fixed order", kReduceScatterVFile},
    {{kAllReduce, kAllGather, kAllGatherV, kReduceScatter, kReduceScatterV}, Pipelines,
     "pipeline", "{}MeshOpbasePipelineExecutor", kPipeline, "coll_alg_operator.cc"},

    // AllReduce.
    {{kAllReduce}, [](const Call& call) { return IsSmallAllReduceInOrder(call) && call.ranks == 8; },
     "rd", "AllReduceMeshSmallCountExecutor", kInOrder, kAllReduceFile},
    {{kAllReduce}, IsSmallAllReduceInOrder,
     "star", "AllReduceMeshSmallCountExecutor", kInOrder, kAllReduceFile},
    {{kAllReduce},
     [](const Call& call) { return IsAllReduceInOrder(call) && call.servers == 1 && call.ranks == 8; },
     "mesh", "AllReduceMeshMidCountLoopExecutor", kInOrder, kAllReduceFile},
    {{kAllReduce}, [](const Call& call) { return IsAllReduceInOrder(call) && call.servers == 1; },
     "mesh", "AllReduceMeshOneshotLoopExecutor", kInOrder, kAllReduceFile},
    {{kAllReduce}, [](const Call& call) { return ReducesInOneMesh(call) && call.bytes <= 256 * kKiB; },
     "star", "AllReduceMeshSmallCountExecutor", "one A2 server, up to 256 KiB", kAllReduceFile},
    {{kAllReduce}, ReducesInOneMesh,
     "mesh", "AllReduceMeshOpbaseLoopExecutor", kMesh, kAllReduceFile},
    {{kAllReduce}, IsSmallOverServers,
     "rd", "AllReduceMeshOpbaseSmallCountDeterministicExecutor", kSmall, kAllReduceFile},
    {{kAllReduce}, IsAllReduceInOrder,
     "mesh+{1}", "AllReduceMeshOpbaseMidCountDeterministicExecutor", kLevels, kAllReduceFile},

    // ReduceScatter.
    {{kReduceScatter},
     [](const Call& call) {
       return ReducesInOneMesh(call) && call.deterministic && call.block <= 32 * kKiB &&
              (call.ranks == 4 || call.ranks == 8);
     },
     "rhd", "ReduceScatterDeterExecutor", kInOrder, "coll_reduce_scatter_deter_executor.cc"},
    {{kReduceScatter}, [](const Call& call) { return ReducesInOneMesh(call) && call.deterministic; },
     "mesh", "ReduceScatterDeterExecutor", kInOrder, kReduceScatterFile},
    {{kReduceScatter}, ReducesInOneMesh,
     "mesh", "ReduceScatterMeshDmaEliminationExecutor", kMesh, kReduceScatterFile},
    {{kReduceScatter}, IsSmallOverServers,
     "{0}+{1}", "ReduceScatterMeshOpbaseSmallCountDeterministicExecutor", kSmall, kReduceScatterFile},
    {{kReduceScatterV}, Always,
     "mesh+{1}", "ReduceScatterVMeshOpbaseExecutor", kLevels, kReduceScatterVFile},

    // The rest.
    {{kAllGather}, IsOneMesh, "mesh", "AllGatherMeshOpbaseExecutor", kMesh, kAllGatherFile},
    {{kBroadcast}, IsOneMesh, "mesh", "BroadCastMeshExecutor", kMesh, kBroadcastFile},
    {{kBroadcast}, Always, "mesh+{1}", "BroadCastMeshExecutor", kLevels, kBroadcastFile},
    {Operators::All(), IsOneMesh, "mesh", "{}MeshExecutor", kMesh, kConfiguratorFile},
    {Operators::All(), Always, "mesh+{1}", "{}MeshExecutor", kLevels, kConfiguratorFile},
});
// clang-format on

ExpansionMode ModeOf(const Call& call) {
  return call.aiv ? ExpansionMode::kHost : call.options.mode.value_or(ExpansionMode::kHost);
}

// Only the small ReduceScatter has no mesh inside a server.
std::array<std::string_view, Topology::kLevels> LevelsOf(const Call& call) {
  return {
      std::has_single_bit(call.devices) ? "H-D_R" : "NHR",
      HasNoLevels(call) ? OverAllRanks(call, Level1(call)) : BetweenServers(call, Level1(call))};
}

}  // namespace

const Table& TableOfA2() {
  static constexpr Table kTable = {kRules, ModeOf, LevelsOf};
  return kTable;
}

}  // namespace hcclsim::rules
