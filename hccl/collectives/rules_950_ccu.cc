// Sources are in src/ops of hccl. Each rule's algorithm has the transfers of HCCL's kernel, and
// runs as tasks with the mode's figures.
#include "hccl/collectives/rules_950_ccu.h"

namespace hcclsim::rules {
namespace {

using enum OpType;

constexpr std::string_view kEachFile = "*/selector/*_auto_selector.cc";
constexpr Rank kManyRanks = 64;
constexpr uint32_t kMostMeshes = 16;

bool OneServer(const Call& call) { return call.servers == 1; }
bool HasMeshes(const Call& call) { return call.servers > 1 && call.devices > 1; }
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

bool FitsBuffers(const Call& call) {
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
    {{kAllReduce}, [](const Call& c) { return FitsBuffers(c) && c.bytes < 512 * kKiB; },
     "mesh_oneshot", "CcuMSAllReduceSoleMeshOneShot", "one mesh, below 512 KiB", kEachFile},
    {{kAllReduce, kAllGather, kReduceScatter, kBroadcast}, FitsBuffers,
     "mesh", "CcuMS{}SoleMesh", "one mesh", kEachFile},
    {{kReduce}, [](const Call& c) { return FitsBuffers(c) && c.bytes < 8 * kMiB; },
     "ub_mesh", "CcuMSReduceSoleMesh", "one mesh, below 8 MiB", kEachFile},
});

constexpr auto kSchedRules = std::to_array<Rule>({
    {{kAllGather, kAllGatherV, kBroadcast, kAllToAll, kAllToAllV, kAllToAllVC}, OneServer,
     "mesh", "CcuSched{}SoleMesh", "one mesh", kEachFile},
    {{kScatter}, [](const Call& c) { return OneServer(c) && IsApart(c); },
     "mesh", "CcuSchedScatterSoleMesh", "one mesh", kEachFile},
    {{kAllReduce}, [](const Call& c) { return FitsBuffers(c) && c.bytes <= kMiB * c.ranks * c.ranks; },
     "mesh", "CcuSchedAllReduceSoleMesh", "one mesh, up to 1 MiB x ranks x ranks", kEachFile},
    {{kReduceScatter}, [](const Call& c) { return FitsBuffers(c) && c.block < kMiB * c.ranks; },
     "mesh", "CcuSchedReduceScatterSoleMesh", "one mesh, with a block below 1 MiB x ranks", kEachFile},
    {{kReduceScatterV}, [](const Call& c) { return FitsBuffers(c) && c.bytes < 32 * kMiB; },
     "mesh", "CcuSchedReduceScatterVSoleMesh", "one mesh, below 32 MiB", kEachFile},
    {{kReduce},
     [](const Call& c) { return FitsBuffers(c) && (c.ranks < 8 ? c.bytes < 8 * kMiB : c.bytes <= 16 * kMiB); },
     "mesh", "CcuSchedReduceSoleMeshTwoShot", "one mesh, with small data", kEachFile},

    {{kAllReduce, kAllGather, kReduceScatter, kScatter},
     [](const Call& c) { return HasNoMeshes(c) && BlockFits(c); },
     "nhr", "CcuSched{}SoleNHR", "several servers, with no meshes of equal size", kEachFile},
    {{kBroadcast, kReduce}, [](const Call& c) { return HasNoMeshes(c) && VectorFits(c); },
     "nhr", "CcuSched{}SoleNHR", "several servers, with no meshes of equal size", kEachFile},

    {{kAllReduce},
     [](const Call& c) { return HasMeshes(c) && !HasOneByte(c) && c.ranks < kManyRanks && c.bytes <= 512 * kKiB; },
     "mesh", "CcuSchedAllReduceSoleMesh", "one flat mesh, up to 512 KiB", kEachFile},
    {{kAllReduce},
     [](const Call& c) {
       if (c.ranks > kManyRanks) return HasMeshes(c) && c.bytes <= 32 * kMiB;
       return HasMeshes(c) && !HasOneByte(c) && c.bytes <= (c.ranks < kManyRanks ? 64 : 16) * kMiB;
     },
     "mesh+mesh", "CcuSchedAllReduceSequenceMeshMesh", "several meshes, with small data", kEachFile},
    {{kAllReduce}, [](const Call& c) { return HasMeshes(c) && !IsInt8(c) && c.bytes <= 64 * kMiB; },
     "ub_parallel", "CcuSchedAllReduceParallelMeshNHR", "several meshes, up to 64 MiB", kEachFile},

    {{kAllGather},
     [](const Call& c) {
       return MeshesGather(c) && (c.ranks <= 8 ? c.block <= kMiB : c.ranks <= 32 && c.block < 128 * kKiB);
     },
     "mesh", "CcuSchedAllGatherSoleMesh", "one flat mesh, for small blocks", kEachFile},
    {{kAllGather}, [](const Call& c) { return MeshesGather(c) && !HasFewMeshes(c); },
     "nhr", "CcuSchedAllGatherSoleNHR", "over 16 meshes", kEachFile},
    {{kAllGather}, [](const Call& c) { return MeshesGather(c) && c.ranks > 8 && c.block < 4 * kMiB; },
     "mesh+mesh", "CcuSchedAllGatherSequenceMeshMesh", "several meshes, with a block below 4 MiB",
     kEachFile},
    {{kAllGather, kScatter}, MeshesGather,
     "ub_parallel", "CcuSched{}ParallelMeshNHR", "several meshes", kEachFile},

    {{kReduceScatter},
     [](const Call& c) {
       return MeshesReduceScatter(c) && c.ranks == 16 && c.devices == 8 && c.bytes >= 4 * kMiB &&
              c.bytes <= 16 * kMiB;
     },
     "mesh", "CcuSchedReduceScatterSoleMesh2Die", "two meshes of 8, from 4 to 16 MiB", kEachFile},
    {{kReduceScatter},
     [](const Call& c) { return MeshesReduceScatter(c) && c.ranks < kManyRanks && c.bytes < 512 * kKiB; },
     "mesh", "CcuSchedReduceScatterSoleMesh", "one flat mesh, below 512 KiB", kEachFile},
    {{kReduceScatter}, [](const Call& c) { return MeshesReduceScatter(c) && !HasFewMeshes(c); },
     "nhr", "CcuSchedReduceScatterSoleNHR", "over 16 meshes", kEachFile},
    {{kReduceScatter},
     [](const Call& c) {
       return MeshesReduceScatter(c) &&
              (c.ranks == kManyRanks ? c.bytes <= 16 * kMiB : c.ranks < kManyRanks && c.bytes < 16 * kMiB);
     },
     "mesh+mesh", "CcuSchedReduceScatterSequenceMeshMesh", "several meshes, with small data", kEachFile},
    {{kReduceScatter},
     [](const Call& c) { return MeshesReduceScatter(c) && c.ranks == kManyRanks && c.bytes <= 128 * kMiB; },
     "ub_parallel", "CcuSchedReduceScatterParallelMeshNHR", "64 ranks, up to 128 MiB", kEachFile},

    {{kBroadcast}, [](const Call& c) { return VectorFits(c) && c.ranks <= kManyRanks && c.block <= 16 * kKiB; },
     "mesh", "CcuSchedBroadcastSoleMesh", "one flat mesh, up to 16 KiB x ranks", kEachFile},
    {{kBroadcast}, [](const Call& c) { return VectorFits(c) && c.block <= 4 * kMiB; },
     "nhr", "CcuSchedBroadcastSoleNHR", "several meshes, up to 4 MiB x ranks", kEachFile},
    {{kReduce}, [](const Call& c) { return VectorFits(c) && !IsInt8(c) && c.block <= 256 * kKiB; },
     "nhr", "CcuSchedReduceSoleNHR", "several meshes, up to 256 KiB x ranks", kEachFile},
    {{kBroadcast, kReduce}, [](const Call& c) { return VectorFits(c) && !(Reduces(c.op) && IsInt8(c)); },
     "ub_parallel", "CcuSched{}ParallelMeshNHR", "several meshes", kEachFile},

    {{kAllToAllV}, [](const Call& c) { return !IsInt8(c) && c.ranks <= 4; },
     "mesh", "CcuSchedAllToAllVSoleMesh", "one flat mesh, up to 4 ranks", kEachFile},
    {{kAllToAll, kAllToAllV},
     [](const Call& c) { return c.ranks <= kManyRanks && (c.op == kAllToAll || !IsInt8(c)); },
     "mesh", "CcuSched{}SoleMeshMultiLink", "one flat mesh, up to 64 ranks", kEachFile},
});
// clang-format on

constexpr Table kMsTable = {kMsRules, [](const Call&) { return ExpansionMode::kCcuMs; }};
constexpr Table kSchedTable = {kSchedRules, [](const Call&) { return ExpansionMode::kCcuSched; }};

bool Serves(const Table& table, const Call& call) {
  return std::ranges::any_of(table.rules, [&](const Rule& rule) {
    return rule.operators.Has(call.op) && rule.holds(call);
  });
}

}  // namespace

const Table* CcuTableFor(const Call& call) {
  const ExpansionMode mode = call.options.mode.value_or(ExpansionMode::kAiCpu);
  if (call.cluster.chip() != Chip::k950 || !IsCcu(mode) || NeedsAiCpu(call)) return nullptr;
  if (mode == ExpansionMode::kCcuMs && Serves(kMsTable, call)) return &kMsTable;
  return Serves(kSchedTable, call) ? &kSchedTable : nullptr;
}

}  // namespace hcclsim::rules
