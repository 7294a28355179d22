// What HCCL picks on the 950. Sources are in src/ops of hccl, unless they name another folder.
#include "hccl/collectives/rules.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

constexpr uint64_t kGiB = 1024 * kMiB;
constexpr Operators kWithExecutors = {kAllReduce, kReduceScatter, kAllGather};
constexpr Operators kWithRoot = {kBroadcast, kReduce, kScatter};
constexpr Operators kUneven = {kAllGatherV, kReduceScatterV};
constexpr Operators kReductions = {kAllReduce, kReduceScatter, kReduce};

constexpr std::string_view kAllReduceFile = "all_reduce/selector/all_reduce_auto_selector.cc";
constexpr std::string_view kAllGatherFile = "all_gather/selector/all_gather_auto_selector.cc";
constexpr std::string_view kReduceScatterFile =
    "reduce_scatter/selector/reduce_scatter_auto_selector.cc";
constexpr std::string_view kBroadcastFile = "broadcast/selector/broadcast_auto_selector.cc";
constexpr std::string_view kReduceFile = "reduce/selector/reduce_auto_selector.cc";
constexpr std::string_view kScatterFile = "scatter/selector/scatter_auto_selector.cc";
constexpr std::string_view kAllToAllFile = "all_to_all_v/selector/alltoall_auto_selector.cc";
constexpr std::string_view kEachFile = "*/selector/*_auto_selector.cc";
constexpr std::string_view kGrammarFile = "src/common/alg_parse.cc";

bool OneServer(const Call& call) { return call.servers == 1; }
bool HasMeshes(const Call& call) { return call.servers > 1 && call.devices > 1; }
bool ReducesOnCpu(const Call& call) { return !call.ReducesInline(Transport::kUb); }

// HCCL's library cannot run these: it refuses RoCE, and it stages every call.
bool HasPods(const Call& call) { return call.pods > 1; }
bool ZeroCopy(const Call& call) { return call.collective.zero_copy; }

bool FitsVectorCores(const Call& call) {
  constexpr uint64_t kMostPasses = 16;
  const DataType dtype = call.collective.dtype;
  if (!call.aiv || call.pods > 1) return false;
  if (Reduces(call.op) && (call.collective.reduce == ReduceOp::kProd ||
                           dtype == DataType::kUint64 || dtype == DataType::kFp64)) {
    return false;
  }
  if (HasMatrix(call.op)) return call.ranks <= 256;
  return call.ranks <= 512 && (call.aiv_only || call.block < 8 * kMiB) &&
         call.bytes <= kMostPasses * 2 * call.options.buffsize;
}

// An algorithm as the 950's grammar of HCCL_ALGO names it.
struct Spelling {
  Operators operators;
  std::string_view executor;
  std::array<std::string_view, 2> templates;
  bool (*fits)(const Call&);
};

bool AddsOnArrival(const Call& call) { return !ReducesOnCpu(call); }
bool MeshAddsOnArrival(const Call& call) { return OneServer(call) && AddsOnArrival(call); }
bool LevelsAddOnArrival(const Call& call) { return HasMeshes(call) && AddsOnArrival(call); }

enum Named : uint8_t {
  kMesh,
  kTwoShot,
  kOneShot,
  kChunks,
  kChunksTwice,
  kNhr,
  kParallel,
  kSequence
};
constexpr auto kSpellings = std::to_array<Spelling>({
    {{kReduceScatter, kAllGather}, "sole", {"mesh"}, OneServer},
    {{kAllReduce}, "sole", {"meshtwoshot"}, OneServer},
    {{kAllReduce}, "sole", {"meshoneshot"}, OneServer},
    {{kReduceScatter}, "sole", {"meshchunk"}, MeshAddsOnArrival},
    {{kAllReduce}, "sole", {"meshchunktwoshot"}, MeshAddsOnArrival},
    {kWithExecutors, "sole", {"nhr"}, AddsOnArrival},
    {kWithExecutors, "parallel", {"mesh", "nhr"}, LevelsAddOnArrival},
    {kWithExecutors, "sequence", {"meshconcur", "nhr"}, LevelsAddOnArrival},
});

bool Matches(const ExecutorSetting& setting, const Spelling& spelling) {
  if (setting.executor != spelling.executor) return false;
  for (size_t level = 0; level < setting.templates.size(); ++level) {
    const ExecutorSetting::Template& wanted = setting.templates[level];
    if (level >= spelling.templates.size() || spelling.templates[level].empty() ||
        (wanted.name == spelling.templates[level]) == wanted.excluded) {
      return false;
    }
  }
  return true;
}

// Whether the algorithm can run the call, and HCCL_ALGO does not exclude it.
bool Allows(const Call& call, size_t named) {
  const Spelling& spelling = kSpellings[named];
  if (!spelling.operators.Has(call.op) || !spelling.fits(call)) return false;
  for (const ExecutorSetting& setting : call.wanted.executors) {
    if (Matches(setting, spelling)) return !setting.excluded;
  }
  return true;
}

template <Named kNamed>
bool Allowed(const Call& call) {
  return Allows(call, kNamed);
}

template <Named kNamed>
bool Asked(const Call& call) {
  for (const ExecutorSetting& setting : call.wanted.executors) {
    for (size_t named = 0; named < kSpellings.size() && !setting.excluded; ++named) {
      if (Matches(setting, kSpellings[named]) && Allows(call, named)) return named == kNamed;
    }
  }
  return false;
}

// Whether a ReduceScatter or AllGather is too large for one NHR over all ranks.
bool NeedsLevels(const Call& call) {
  const bool gathers = call.op == kAllGather;
  return call.block > (gathers ? kMiB : 4 * kMiB) ||
         (call.ranks >= (gathers ? 1024 : 256) && call.bytes >= kGiB);
}

// The CCU. Each rule's algorithm has the shape of HCCL's kernel, and gets the mode's figures.
constexpr Rank kManyRanks = 64;
constexpr uint32_t kMostMeshes = 16;

bool HasNoMeshes(const Call& call) { return call.servers > 1 && call.devices == 1; }
bool HasFewMeshes(const Call& call) { return call.ranks / call.devices <= kMostMeshes; }
bool IsInt8(const Call& call) { return call.collective.dtype == DataType::kInt8; }
bool HasOneByte(const Call& call) { return SizeOf(call.collective.dtype) == 1; }
bool IsApart(const Call& call) { return !call.collective.in_place; }

// What both modes refuse, whatever the size.
bool NeedsAiCpu(const Call& call) {
  const Collective& collective = call.collective;
  if (call.ranks == 1 || call.pods > 1) return true;
  if (Reduces(call.op) && (collective.reduce == ReduceOp::kProd || SizeOf(collective.dtype) >= 8)) {
    return true;
  }
  const Operators works_in_place = {kBroadcast, kReduce, kScatter, kAllToAllV, kAllToAllVC};
  return collective.in_place && !works_in_place.Has(call.op);
}

// HCCL tries CCU_MS if that is asked for, then CCU_SCHED, and then the AI CPU.
bool Sched(const Call& call) {
  return call.options.mode && IsCcu(*call.options.mode) && !NeedsAiCpu(call);
}
bool Ms(const Call& call) { return call.options.mode == ExpansionMode::kCcuMs && Sched(call); }

template <bool (*kMode)(const Call&), bool (*kHolds)(const Call&)>
bool In(const Call& call) {
  return kMode(call) && kHolds(call);
}

bool FitsOneMesh(const Call& call) {
  return OneServer(call) && !(Reduces(call.op) && IsInt8(call));
}

// Of a Broadcast or a Reduce on several servers.
bool VectorFits(const Call& call) {
  return call.servers > 1 &&
         (call.ranks < kManyRanks ? call.bytes <= 64 * kMiB : call.block <= kMiB);
}
bool BlockFits(const Call& call) {
  if (call.op == kAllGather) return call.ranks <= kManyRanks;
  if (call.op == kScatter) return call.block <= kMiB && call.ranks <= kManyRanks;
  return call.op != kReduceScatter || call.block < 32 * kMiB;
}
bool MeshesReduceScatter(const Call& call) {
  return HasMeshes(call) && BlockFits(call) && !IsInt8(call);
}
bool MeshesGather(const Call& call) { return HasMeshes(call) && BlockFits(call); }

// clang-format off
constexpr auto kMsRules = std::to_array<Rule>({
    {{kAllReduce}, [](const Call& c) { return Ms(c) && FitsOneMesh(c) && c.bytes < 512 * kKiB; },
     "mesh_oneshot", "CcuMSAllReduceSoleMeshOneShot", "one mesh, below 512 KiB", kEachFile},
    {{kAllReduce, kAllGather, kReduceScatter}, In<Ms, FitsOneMesh>,
     "mesh", "CcuMS{}SoleMesh", "one mesh", kEachFile},
    {{kBroadcast}, In<Ms, FitsOneMesh>, "star", "CcuMSBroadcastSoleMesh", "one mesh", kEachFile},
    {{kReduce}, [](const Call& c) { return Ms(c) && FitsOneMesh(c) && c.bytes < 8 * kMiB; },
     "ub_mesh", "CcuMSReduceSoleMesh", "one mesh, below 8 MiB", kEachFile},
});

constexpr auto kSchedRules = std::to_array<Rule>({
    {{kAllGather, kAllGatherV, kBroadcast, kAllToAll, kAllToAllV, kAllToAllVC}, In<Sched, OneServer>,
     "mesh", "CcuSched{}SoleMesh", "one mesh", kEachFile},
    {{kScatter}, [](const Call& c) { return Sched(c) && OneServer(c) && IsApart(c); },
     "ub_mesh", "CcuSchedScatterSoleMesh", "one mesh", kEachFile},
    {{kAllReduce}, [](const Call& c) { return Sched(c) && FitsOneMesh(c) && c.bytes <= kMiB * c.ranks * c.ranks; },
     "mesh", "CcuSchedAllReduceSoleMesh", "one mesh, up to 1 MiB x ranks x ranks", kEachFile},
    {{kReduceScatter}, [](const Call& c) { return Sched(c) && FitsOneMesh(c) && c.block < kMiB * c.ranks; },
     "mesh", "CcuSchedReduceScatterSoleMesh", "one mesh, with a block below 1 MiB x ranks", kEachFile},
    {{kReduceScatterV}, [](const Call& c) { return Sched(c) && FitsOneMesh(c) && c.bytes < 32 * kMiB; },
     "mesh", "CcuSchedReduceScatterVSoleMesh", "one mesh, below 32 MiB", kEachFile},
    {{kReduce},
     [](const Call& c) { return Sched(c) && FitsOneMesh(c) && (c.ranks < 8 ? c.bytes < 8 * kMiB : c.bytes <= 16 * kMiB); },
     "mesh", "CcuSchedReduceSoleMeshTwoShot", "one mesh, with small data", kEachFile},

    {{kAllReduce, kAllGather, kReduceScatter, kScatter},
     [](const Call& c) { return Sched(c) && HasNoMeshes(c) && BlockFits(c); },
     "nhr", "CcuSched{}SoleNHR", "several servers, with no meshes of equal size", kEachFile},
    {{kBroadcast, kReduce}, [](const Call& c) { return Sched(c) && HasNoMeshes(c) && VectorFits(c); },
     "nhr", "CcuSched{}SoleNHR", "several servers, with no meshes of equal size", kEachFile},

    {{kAllReduce},
     [](const Call& c) { return Sched(c) && HasMeshes(c) && !HasOneByte(c) && c.ranks < kManyRanks && c.bytes <= 512 * kKiB; },
     "mesh", "CcuSchedAllReduceSoleMesh", "one flat mesh, up to 512 KiB", kEachFile},
    {{kAllReduce},
     [](const Call& c) {
       if (c.ranks > kManyRanks) return Sched(c) && HasMeshes(c) && c.bytes <= 32 * kMiB;
       return Sched(c) && HasMeshes(c) && !HasOneByte(c) && c.bytes <= (c.ranks < kManyRanks ? 64 : 16) * kMiB;
     },
     "mesh+mesh", "CcuSchedAllReduceSequenceMeshMesh", "several meshes, with small data", kEachFile},
    {{kAllReduce}, [](const Call& c) { return Sched(c) && HasMeshes(c) && !IsInt8(c) && c.bytes <= 64 * kMiB; },
     "ub_parallel", "CcuSchedAllReduceParallelMeshNHR", "several meshes, up to 64 MiB", kEachFile},

    {{kAllGather},
     [](const Call& c) {
       return Sched(c) && MeshesGather(c) && (c.ranks <= 8 ? c.block <= kMiB : c.ranks <= 32 && c.block < 128 * kKiB);
     },
     "mesh", "CcuSchedAllGatherSoleMesh", "one flat mesh, for small blocks", kEachFile},
    {{kAllGather}, [](const Call& c) { return Sched(c) && MeshesGather(c) && !HasFewMeshes(c); },
     "nhr", "CcuSchedAllGatherSoleNHR", "over 16 meshes", kEachFile},
    {{kAllGather}, [](const Call& c) { return Sched(c) && MeshesGather(c) && c.ranks > 8 && c.block < 4 * kMiB; },
     "mesh+mesh", "CcuSchedAllGatherSequenceMeshMesh", "several meshes, with a block below 4 MiB",
     kEachFile},
    {{kAllGather, kScatter}, In<Sched, MeshesGather>,
     "ub_parallel", "CcuSched{}ParallelMeshNHR", "several meshes", kEachFile},

    {{kReduceScatter},
     [](const Call& c) {
       return Sched(c) && MeshesReduceScatter(c) && c.ranks == 16 && c.devices == 8 && c.bytes >= 4 * kMiB &&
              c.bytes <= 16 * kMiB;
     },
     "mesh", "CcuSchedReduceScatterSoleMesh2Die", "two meshes of 8, from 4 to 16 MiB", kEachFile},
    {{kReduceScatter},
     [](const Call& c) { return Sched(c) && MeshesReduceScatter(c) && c.ranks < kManyRanks && c.bytes < 512 * kKiB; },
     "mesh", "CcuSchedReduceScatterSoleMesh", "one flat mesh, below 512 KiB", kEachFile},
    {{kReduceScatter}, [](const Call& c) { return Sched(c) && MeshesReduceScatter(c) && !HasFewMeshes(c); },
     "nhr", "CcuSchedReduceScatterSoleNHR", "over 16 meshes", kEachFile},
    {{kReduceScatter},
     [](const Call& c) {
       return Sched(c) && MeshesReduceScatter(c) &&
              (c.ranks == kManyRanks ? c.bytes <= 16 * kMiB : c.ranks < kManyRanks && c.bytes < 16 * kMiB);
     },
     "mesh+mesh", "CcuSchedReduceScatterSequenceMeshMesh", "several meshes, with small data", kEachFile},
    {{kReduceScatter},
     [](const Call& c) { return Sched(c) && MeshesReduceScatter(c) && c.ranks == kManyRanks && c.bytes <= 128 * kMiB; },
     "ub_parallel", "CcuSchedReduceScatterParallelMeshNHR", "64 ranks, up to 128 MiB", kEachFile},

    {{kBroadcast}, [](const Call& c) { return Sched(c) && VectorFits(c) && c.ranks <= kManyRanks && c.block <= 16 * kKiB; },
     "mesh", "CcuSchedBroadcastSoleMesh", "one flat mesh, up to 16 KiB x ranks", kEachFile},
    {{kBroadcast}, [](const Call& c) { return Sched(c) && VectorFits(c) && c.block <= 4 * kMiB; },
     "nhr", "CcuSchedBroadcastSoleNHR", "several meshes, up to 4 MiB x ranks", kEachFile},
    {{kReduce}, [](const Call& c) { return Sched(c) && VectorFits(c) && !IsInt8(c) && c.block <= 256 * kKiB; },
     "nhr", "CcuSchedReduceSoleNHR", "several meshes, up to 256 KiB x ranks", kEachFile},
    {{kBroadcast, kReduce}, [](const Call& c) { return Sched(c) && VectorFits(c) && !(Reduces(c.op) && IsInt8(c)); },
     "ub_parallel", "CcuSched{}ParallelMeshNHR", "several meshes", kEachFile},

    {{kAllToAllV}, [](const Call& c) { return Sched(c) && !IsInt8(c) && c.ranks <= 4; },
     "mesh", "CcuSchedAllToAllVSoleMesh", "one flat mesh, up to 4 ranks", kEachFile},
    {{kAllToAll, kAllToAllV},
     [](const Call& c) { return Sched(c) && c.ranks <= kManyRanks && (c.op == kAllToAll || !IsInt8(c)); },
     "mesh", "CcuSched{}SoleMeshMultiLink", "one flat mesh, up to 64 ranks", kEachFile},
});

constexpr auto kOtherRules = std::to_array<Rule>({
    {{kAllReduce},
     [](const Call& c) { return FitsVectorCores(c) && c.bytes < (c.ranks <= 8 ? 128 : 512) * kKiB; },
     "mesh_oneshot", "AivAllReduceSoleMeshOneShot", "the vector cores, for small data",
     kAllReduceFile, true},
    {{kAllReduce}, FitsVectorCores,
     "mesh", "AivAllReduceSoleMeshTwoShot", "the vector cores reach every peer", kAllReduceFile, true},
    {{kSend, kRecv}, FitsVectorCores,
     "mesh", "Aiv{}Sole", "the vector cores reach every peer", kEachFile, true},
    {{kAllToAllVC}, FitsVectorCores,
     "mesh", "AivAllToAllVSoleMesh", "the vector cores reach every peer", kEachFile, true},
    {{kAllGather, kReduceScatter, kBroadcast, kReduce, kScatter, kAllToAll, kAllToAllV},
     FitsVectorCores, "mesh", "Aiv{}SoleMesh", "the vector cores reach every peer", kEachFile, true},

    {kPointToPoint, ZeroCopy, "mesh", "", "zero-copy, which needs no staging", kEachFile},
    {kAllToAlls, [](const Call& c) { return ZeroCopy(c) || HasPods(c); },
     "grouped", "", "peers in batches, as HCCL does with staging inside a super-pod", kAllToAllFile},
    {{kAllReduce, kAllGather, kAllGatherV, kBroadcast},
     [](const Call& c) { return ZeroCopy(c) && OneServer(c); },
     "mesh", "", "zero-copy on one mesh", kEachFile},
    {{kAllReduce, kAllGather, kAllGatherV, kBroadcast}, ZeroCopy,
     "mesh+nhr", "", "zero-copy, one level after another", kEachFile},
    {{kSend, kRecv}, Always, "ub_mesh", "Aicpu{}Sole", "the sender writes to the receiver", kEachFile},
    {{kBatchSendRecv}, Always,
     "ub_mesh", "AicpuBatchSendRecvSoleMesh", "one thread sends and one receives", kEachFile},
    {Operators::All(), HasPods,
     "mesh+nhr", "", "one level after another, as HCCL does on three UB layers", kEachFile},

    {{kAllToAll}, [](const Call& c) { return c.bytes <= 150 * kMiB; },
     "ub_mesh", "AicpuAllToAllSoleMeshSingleChannel", "up to 16 peers at a time", kAllToAllFile},
    {kAllToAlls, Always, "ub_mesh", "Aicpu{}SoleMesh", "up to 16 peers at a time", kAllToAllFile},
    {kUneven, [](const Call& c) { return c.ranks < c.cluster.limits().streams; },
     "ub_mesh", "Aicpu{}SoleMesh", "one flat mesh at every size", kEachFile},
    {kUneven, Always, "mesh+nhr", "", "HCCL's flat mesh would need too many streams", kEachFile},

    {kWithExecutors, Asked<kMesh>, "ub_mesh", "Aicpu{}SoleMesh", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kTwoShot>,
     "ub_twoshot", "Aicpu{}SoleMeshTwoShot", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kOneShot>,
     "ub_oneshot", "Aicpu{}SoleMeshOneShot", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kChunks>,
     "ub_chunked", "Aicpu{}SoleMeshChunk", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kChunksTwice>,
     "ub_chunked", "Aicpu{}SoleMeshChunkTwoShot", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kNhr>, "ub_nhr", "Aicpu{}SoleNHR", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kParallel>,
     "ub_parallel", "Aicpu{}ParallelMeshNHR", "HCCL_ALGO names it", kGrammarFile},
    {kWithExecutors, Asked<kSequence>,
     "ub_sequence", "Aicpu{}SequenceMeshConcurNHR", "HCCL_ALGO names it", kGrammarFile},

    {{kAllReduce}, [](const Call& c) { return Allows(c, kOneShot) && c.bytes <= 8 * kMiB; },
     "ub_oneshot", "AicpuAllReduceSoleMeshOneShot", "one mesh, up to 8 MiB", kAllReduceFile},
    {{kAllReduce},
     [](const Call& c) { return Allows(c, kChunksTwice) && c.bytes > 4 * kMiB * c.ranks * c.ranks; },
     "ub_chunked", "AicpuAllReduceSoleMeshChunkTwoShot", "one mesh, above 4 MiB x ranks x ranks",
     kAllReduceFile},
    {{kAllReduce}, Allowed<kTwoShot>,
     "ub_twoshot", "AicpuAllReduceSoleMeshTwoShot", "one mesh, above 8 MiB", kAllReduceFile},
    {{kReduceScatter},
     [](const Call& c) { return Allows(c, kChunks) && c.block > 256 * kKiB * c.ranks * c.ranks; },
     "ub_chunked", "AicpuReduceScatterSoleMeshChunk",
     "one mesh, with a block above 256 KiB x ranks x ranks", kReduceScatterFile},
    {kWithExecutors, Allowed<kMesh>, "ub_mesh", "Aicpu{}SoleMesh", "one mesh", kEachFile},
    {{kBroadcast}, OneServer,
     "ub_twoshot", "AicpuBroadcastSoleMeshTwoShot", "one mesh", kBroadcastFile},
    {{kReduce}, [](const Call& c) { return OneServer(c) && c.bytes >= 8 * kMiB; },
     "ub_twoshot", "AicpuReduceSoleMeshTwoShot", "one mesh, from 8 MiB", kReduceFile},
    {{kReduce}, OneServer, "ub_mesh", "AicpuReduceSoleMesh", "one mesh, below 8 MiB", kReduceFile},
    {{kScatter}, OneServer, "ub_mesh", "AicpuScatterSoleMesh", "one mesh", kScatterFile},

    {kReductions, ReducesOnCpu,
     "nhr", "Aicpu{}SoleNHRAicpuReduce", "UB cannot do this reduction on arrival", kEachFile},
    {kWithRoot, HasMeshes,
     "ub_parallel", "Aicpu{}ParallelMeshNHR", "several meshes, at every size", kEachFile},
    {kWithExecutors,
     [](const Call& c) {
       const bool too_many_ranks = c.op != kAllReduce && c.ranks >= (c.op == kAllGather ? 1024 : 256);
       return Allows(c, kSequence) && c.bytes > 4 * kGiB && !too_many_ranks &&
              (c.op == kAllReduce || NeedsLevels(c));
     },
     "ub_sequence", "Aicpu{}SequenceMeshConcurNHR", "several meshes, above 4 GiB", kEachFile},
    {{kAllReduce}, [](const Call& c) { return Allows(c, kParallel) && c.bytes > 32 * kMiB; },
     "ub_parallel", "AicpuAllReduceParallelMeshNHR", "several meshes, above 32 MiB", kAllReduceFile},
    {{kAllGather}, [](const Call& c) { return Allows(c, kParallel) && NeedsLevels(c); },
     "ub_parallel", "AicpuAllGatherParallelMeshNHR", "several meshes, and large blocks",
     kAllGatherFile},
    {{kReduceScatter}, [](const Call& c) { return Allows(c, kParallel) && NeedsLevels(c); },
     "ub_parallel", "AicpuReduceScatterParallelMeshNHR", "several meshes, and large blocks",
     kReduceScatterFile},
    {kWithExecutors, [](const Call& c) { return Allows(c, kParallel) && !Allows(c, kNhr); },
     "ub_parallel", "Aicpu{}ParallelMeshNHR", "HCCL_ALGO excludes NHR", kGrammarFile},
    {Operators::All(), Always,
     "ub_nhr", "Aicpu{}SoleNHR", "several servers, with small data or no meshes of equal size",
     kEachFile},
});
// clang-format on

std::vector<Rule> AllRules() {
  std::vector<Rule> rules;
  for (const std::span<const Rule> part :
       std::initializer_list<std::span<const Rule>>{kMsRules, kSchedRules, kOtherRules}) {
    std::ranges::copy(part, std::back_inserter(rules));
  }
  return rules;
}

ExpansionMode ModeOf(const Call& call) {
  const auto holds = [&](const Rule& rule) {
    return rule.operators.Has(call.op) && rule.holds(call);
  };
  if (std::ranges::any_of(kMsRules, holds)) return ExpansionMode::kCcuMs;
  if (std::ranges::any_of(kSchedRules, holds)) return ExpansionMode::kCcuSched;
  return call.options.mode == ExpansionMode::kHost ? ExpansionMode::kHost : ExpansionMode::kAiCpu;
}

}  // namespace

const Table& TableOf950() {
  static const std::vector<Rule> kRules = AllRules();
  static const Table kTable = {kRules, ModeOf};
  return kTable;
}

}  // namespace hcclsim::rules
