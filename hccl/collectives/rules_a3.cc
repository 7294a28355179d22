// What HCCL picks on A3, for single calls without retries, and with HCCS inside a super-pod.
#include <bit>

#include "hccl/collectives/rules_hcomm.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

bool IsEven(const Call& call) { return call.even_servers && call.even_pods; }
bool IsOnePodOfServers(const Call& call) { return call.pods == 1 && call.servers > 1; }
bool IsTwoPodsOfOneServer(const Call& call) { return call.pods == 2 && call.servers == 2; }
bool IsDoubleRing(const Call& call) { return call.devices > 2 && call.topology.in_sio_pairs(); }
bool IsInline(const Call& call) { return call.ReducesInline(Transport::kSdma); }
bool SetsNoLevels(const Call& call) { return call.wanted.levels[0] == "null"; }

bool IsFlat(const Call& call) {
  if (SetsNoLevels(call)) return true;
  return kBasicOperators.Has(call.op) ? !call.even_servers && !call.even_pods : !IsEven(call);
}

bool UsesAhc(const Call& call) {
  return call.even_servers && call.servers > 1 &&
         (!call.even_pods || call.wanted.levels[1].starts_with("AHC"));
}

bool IsVector(const Call& call) {
  return MayUseVectorCores(call) && call.pods == 1 && call.even_servers;
}

bool IsVectorAllReduceInOrder(const Call& call) {
  const bool small = call.ranks > 8 ? call.bytes < 8 * kMiB : call.bytes <= 512 * kKiB;
  return IsVector(call) && (call.deterministic || call.servers > 1) && (small || call.aiv_only);
}

bool IsVectorInOneServer(const Call& call) {
  const uint64_t most = Reduces(call.op) ? kMiB : 512 * kKiB;
  return IsVector(call) && call.servers == 1 && !(call.deterministic && Reduces(call.op)) &&
         (call.block <= most || call.aiv_only);
}

bool IsVectorOverServers(const Call& call) {
  const uint64_t beyond_16_ranks = call.op == kAllGather ? 32 * kKiB : 128 * kKiB;
  const uint64_t most = call.ranks <= 6 ? kMiB : call.ranks <= 16 ? 512 * kKiB : beyond_16_ranks;
  return IsVector(call) && call.servers > 1 && !(call.deterministic && Reduces(call.op)) &&
         (call.block <= most || call.aiv_only);
}

bool IsVectorAllToAll(const Call& call) {
  return MayUseVectorCores(call) && call.pods == 1 && call.options.buffsize >= 8 * kMiB &&
         (call.op != kAllToAll || call.servers > 1 || call.block <= 512 * kKiB || call.aiv_only);
}

bool IsVectorBroadcast(const Call& call) {
  const uint64_t most = call.servers == 1 ? 4096 * kMiB : call.ranks <= 8 ? 512 * kKiB : kMiB;
  return MayUseVectorCores(call) && call.pods == 1 && call.options.buffsize >= 16 * kMiB &&
         call.bytes <= most;
}

// Of AllReduce and Broadcast.
bool IsSmallInOneServer(const Call& call) {
  return call.servers == 1 && call.devices > 2 && call.bytes <= 512 * kKiB * call.ranks;
}

bool IsSmallOverServers(const Call& call) {
  if (IsOnePodOfServers(call)) return call.devices > 2 && call.bytes <= kMiB * call.devices;
  return call.pods > 1 && !IsTwoPodsOfOneServer(call) && call.bytes <= 16 * kKiB * call.devices;
}

// A reduction that SDMA cannot do runs flat, unless it is large and spans super-pods.
bool ReducesFlat(const Call& call) {
  const bool small = call.op == kAllReduce
                         ? call.bytes <= 4 * kMiB * call.devices
                         : call.block <= (std::has_single_bit(call.ranks) ? 4 : 2) * kMiB;
  return !IsInline(call) && call.servers > 1 && (call.pods == 1 || small);
}

bool IsSmallAllGather(const Call& call) {
  if (call.devices <= 2 || call.pods > 1) return false;
  if (call.servers == 1) return call.block <= 512 * kKiB && call.bytes <= call.options.buffsize;
  const uint64_t buffers = call.devices % 2 == 0 ? 2 : 1;
  return call.block * call.servers <= (call.devices % 4 == 0 ? kMiB : 512 * kKiB) &&
         call.bytes <= buffers * call.options.buffsize;
}

// The limits are those of a die with 6 HCCS ports; with 7 they are half.
bool IsSmallReduceScatter(const Call& call) {
  if (call.devices <= 2 || call.pods > 1 || !IsInline(call)) return false;
  const bool halves = std::has_single_bit(call.ranks);
  if (halves && call.bytes > 2 * call.options.buffsize) return false;
  if (call.servers == 1) return call.block <= kMiB;
  return halves ? call.block * call.servers <= 2 * kMiB : call.block <= 256 * kKiB;
}

bool SkipsStaging(const Call& call) {
  const bool whole = call.op == kAllReduce || call.op == kBroadcast;
  const bool large =
      whole ? call.bytes > 16 * kMiB * call.servers : call.block * call.devices > 16 * kMiB;
  return call.collective.zero_copy && IsInline(call) && (IsDoubleRing(call) || large);
}

bool PipelinesPods(const Call& call) {
  return call.pods > 1 && IsInline(call) && call.bytes > 608 * kMiB &&
         call.options.buffsize / call.ranks >= 8 * kMiB;
}

ExpansionMode ModeOf(const Call& call) {
  const bool on_host = call.options.mode == ExpansionMode::kHost || !IsInline(call);
  return on_host ? ExpansionMode::kHost : ExpansionMode::kAiCpu;
}

constexpr std::string_view kVector = "the vector cores reach every peer directly";
constexpr std::string_view kSmall = "small data takes the fewest steps";
constexpr std::string_view kNotInline = "SDMA cannot do this reduction";
constexpr std::string_view kRings = "rings in each server, and HCCL's choice between them";
constexpr std::string_view kLevels = "{0}+{1}+{2}";

// clang-format off
constexpr auto kRules = std::to_array<Rule>({
    kSendRule, kRecvRule, kBatchRule, kOneRankRule,

    // The AlltoAll family.
    {kAllToAlls, [](const Call& call) { return IsVectorAllToAll(call) && call.servers == 1; },
     "mesh", "AlltoAllMeshAivExecutor", kVector, kAllToAllFile, kOnVectorCores},
    {kAllToAlls, IsVectorAllToAll,
     "mesh", "AlltoAllMeshAivFor91093Executor", kVector, kAllToAllFile, kOnVectorCores},
    {kAllToAlls,
     [](const Call& call) {
       return IsTwoPodsOfOneServer(call) && IsEven(call) && call.devices > 1 &&
              call.options.buffsize >= kLeastPipelineBuffsize && call.wanted.levels[1] != "NB" &&
              call.wanted.levels[1] != "NHR_V1";
     },
     "pipeline", "RunAlltoAllVPipelineFor91093", "two super-pods of one server", kAllToAllFile},
    {kAllToAlls, Always,
     "grouped", "RunAlltoAllDirectFullmesh", "this chip serves its peers in batches", kAllToAllFile},

    // On the vector cores.
    {{kAllReduce}, IsVectorAllReduceInOrder,
     "mesh", "AllReduceMeshAivFor91093Executor", kVector, kAllReduceFile, kOnVectorCores},
    {{kAllReduce}, [](const Call& call) { return IsVectorInOneServer(call) && call.bytes <= 64 * kKiB; },
     "mesh_oneshot", "AllReduceMeshAivSmallCountExecutor", kVector, "aiv_all_reduce_op.h",
     kOnVectorCores},
    {{kAllReduce}, [](const Call& call) { return IsVectorInOneServer(call) && call.bytes < 16 * kMiB; },
     "mesh", "AllReduceMeshAivSmallCountExecutor", kVector, kAllReduceFile, kOnVectorCores},
    {{kAllGather}, [](const Call& call) { return IsVectorInOneServer(call) && call.block <= 700 * kKiB; },
     "mesh", "AllGatherMeshAivSmallCountExecutor", kVector, kAllGatherFile, kOnVectorCores},
    {{kReduceScatter},
     [](const Call& call) {
       return IsVector(call) && call.deterministic && (call.bytes < 8 * kMiB || call.aiv_only);
     },
     "mesh", "ReduceScatterMeshAivFor91093Executor", kVector, kReduceScatterFile, kOnVectorCores},
    {{kReduceScatter}, [](const Call& call) { return IsVectorInOneServer(call) && call.block <= kMiB; },
     "mesh", "ReduceScatterMeshAivSmallCountExecutor", kVector, kReduceScatterFile, kOnVectorCores},
    {kBasicOperators, IsVectorInOneServer,
     "mesh", "{}MeshAivExecutor", kVector, kAllReduceFile, kOnVectorCores},
    {{kAllGather, kReduceScatter}, IsVectorOverServers,
     "mesh", "{}MeshAivFor91093Executor", kVector, kAllGatherFile, kOnVectorCores},
    {{kBroadcast}, [](const Call& call) { return IsVectorBroadcast(call) && call.servers == 1; },
     "mesh", "BroadcastMeshAivExecutor", kVector, kBroadcastFile, kOnVectorCores},
    {{kBroadcast}, IsVectorBroadcast,
     "mesh", "BroadcastMeshAivFor91093Executor", kVector, kBroadcastFile, kOnVectorCores},

    // Servers or super-pods that differ.
    {kBasicOperators, [](const Call& call) { return !call.even_servers && !call.even_pods; },
     "{1}", "{}Comm", "both servers and super-pods differ in size", kAllReduceFile},
    {kBasicOperators, [](const Call& call) { return !call.even_servers && !IsFlat(call); },
     kLevels, "{}ARSFor91093Executor", "the servers differ in size", kAllReduceFile},
    {{kBroadcast}, [](const Call& call) { return !IsEven(call); },
     "nhr", "BroadCastComm", "the servers or super-pods differ in size", kBroadcastFile},

    // Small data.
    {{kAllReduce}, [](const Call& call) { return call.pods > 1 && IsEven(call) && call.bytes <= 256 * kKiB; },
     "nhr", "AllReduceMidCountFor91093Executor", kSmall, kAllReduceFile},
    {{kAllReduce}, ReducesFlat, "nhr", "AllReduceComm", kNotInline, kAllReduceFile},
    {{kAllReduce}, IsSmallOverServers, "nhr", "AllReduceComm", kSmall, kAllReduceFile},
    {{kAllReduce},
     [](const Call& call) {
       return IsSmallInOneServer(call) && IsInline(call) && call.bytes <= call.options.buffsize / 4;
     },
     "rd", "AllReduceMeshSmallCountExecutor", kSmall, kAllReduceFile},
    {{kAllGather},
     [](const Call& call) {
       return call.pods > 1 && !IsTwoPodsOfOneServer(call) && call.block <= 16 * kKiB;
     },
     "rhd", "AllGatherComm", kSmall, kAllGatherFile},
    {{kAllGather}, [](const Call& call) { return IsSmallAllGather(call) && std::has_single_bit(call.ranks); },
     "rhd", "AllGatherSmallCount", kSmall, kAllGatherFile},
    {{kAllGather}, IsSmallAllGather, "nhr", "AllGatherSmallCount", kSmall, kAllGatherFile},
    {{kAllGather}, [](const Call& call) { return call.pods > 1 && call.block <= 256 * kKiB; },
     "nhr", "AllGatherMidCountFor91093Executor", kSmall, kAllGatherFile},
    {{kReduceScatter}, ReducesFlat, "rhd", "ReduceScatterComm", kNotInline, kReduceScatterFile},
    {{kReduceScatter},
     [](const Call& call) {
       return IsSmallReduceScatter(call) && call.servers == 1 &&
              (ModeOf(call) == ExpansionMode::kAiCpu || !std::has_single_bit(call.ranks));
     },
     "mesh", "ReduceScatterDeterExecutor", kSmall, "coll_reduce_scatter_deter_executor.cc"},
    {{kReduceScatter},
     [](const Call& call) { return IsSmallReduceScatter(call) && std::has_single_bit(call.ranks); },
     "rhd", "ReduceScatterDeterExecutor", kSmall, kReduceScatterFile},
    {{kReduceScatter}, IsSmallReduceScatter, "rhd", "ReduceScatterComm", kSmall, kReduceScatterFile},
    {{kBroadcast}, IsSmallOverServers, "nhr", "BroadCastComm", kSmall, kBroadcastFile},
    {{kBroadcast},
     [](const Call& call) { return IsTwoPodsOfOneServer(call) && call.bytes <= 16 * kKiB * call.devices; },
     "nhr", "BroadcastMidCountFor91093Executor", kSmall, kBroadcastFile},
    {{kBroadcast}, IsSmallInOneServer, "rhd", "BroadCastSmallCountExecutor", kSmall, kBroadcastFile},

    // Without levels.
    {kBasicOperators, UsesAhc,
     "ahc", "{}RingFor91093Executor", "the super-pods differ, or HCCL_ALGO names it", kConfiguratorFile},
    {{kBroadcast}, IsFlat, "{1}", "BroadCastComm", kNoLevels, kBroadcastFile},
    {{kScatter}, IsFlat, "{1}", "ScatterCommExecutor", kNoLevels, kScatterFile},
    {{kAllGatherV, kReduceScatterV}, IsFlat, "{1}", "", kNoLevels, kAllGatherVFile},
    {Operators::All(), IsFlat, "{1}", "{}Comm", kNoLevels, kConfiguratorFile},

    // The rings.
    {{kAllGather},
     [](const Call& call) { return SkipsStaging(call) && call.pods > 1 && call.wanted.levels[2] == "pipeline"; },
     "pipeline", "AllGatherRingZerocopyPipelineExecutor", "HCCL_ALGO names it", kAllGatherFile},
    {{kReduceScatter},
     [](const Call& call) { return SkipsStaging(call) && call.pods > 1 && call.wanted.levels[2] == "pipeline"; },
     "pipeline", "ReduceScatterRingZerocopyExchangePipelineExecutor", "HCCL_ALGO names it",
     kReduceScatterFile},
    {{kAllGather, kReduceScatter}, [](const Call& call) { return SkipsStaging(call) && call.servers >= 4; },
     kLevels, "{}RingZerocopyExchangeExecutor", kRings, kAllGatherFile},
    {kBasicOperators, SkipsStaging, kLevels, "{}RingZerocopyExecutor", kRings, kAllReduceFile},
    {{kBroadcast}, SkipsStaging, kLevels, "BroadCastRingZerocopyExecutor", kRings, kBroadcastFile},
    {{kAllGather, kReduceScatter}, PipelinesPods,
     kLevels, "{}PipelineFor91093Executor", kRings, kAllGatherFile},
    {{kAllReduce, kReduceScatter}, IsDoubleRing,
     kLevels, "{}FastDoubleRingFor91093Executor", kRings, kAllReduceFile},
    {{kAllGather, kAllGatherV, kReduceScatterV}, IsDoubleRing,
     kLevels, "Aligned{}DoubleRingFor91093Executor", kRings, kAllGatherFile},
    {{kBroadcast}, Always, kLevels, "BroadCastRingFor91093Executor", kRings, kBroadcastFile},
    {Operators::All(), Always, kLevels, "{}RingFor91093Executor", kRings, kConfiguratorFile},
});
// clang-format on

std::string_view Level1(const Call& call) {
  const std::string_view configured =
      OneOf(call.wanted.levels[1], {"ring", "H-D_R", "NHR", "NHR_V1", "NB", "pipeline"},
            ByServerCount(call, "NHR"));
  if (IsFlat(call)) return OverAllRanks(call, call.op == kBroadcast ? "NHR" : configured);
  if (call.op == kReduce) return "ring";
  if (call.op == kScatter) return OneOf(configured, {"NHR", "NB"}, "ring");
  if (call.op == kBroadcast) return OneOf(configured, {"NB"}, "NHR");
  return OneOf(configured, {"ring", "NB"}, "NHR");
}

std::string_view Level2(const Call& call) {
  const std::string_view configured =
      OneOf(call.wanted.levels[2], {"ring", "H-D_R", "NB", "pipeline"}, "NHR");
  if (call.op == kReduce) return OneOf(configured, {"ring"}, "H-D_R");
  if (call.op == kBroadcast) return OneOf(configured, {"NHR", "NB"}, "H-D_R");
  if (call.op == kAllReduce) return OneOf(configured, {"ring", "NHR", "NB"}, "H-D_R");
  return OneOf(configured, {"NHR", "NB"}, "ring");
}

std::array<std::string_view, Topology::kLevels> LevelsOf(const Call& call) {
  // For two members it is one ring, which overlaps its staging as HCCL's does.
  return {IsDoubleRing(call) || call.devices == 2 ? "double_ring" : "ring", Level1(call),
          Level2(call)};
}

}  // namespace

const Table& TableOfA3() {
  static constexpr Table kTable = {kRules, ModeOf, LevelsOf};
  return kTable;
}

}  // namespace hcclsim::rules
