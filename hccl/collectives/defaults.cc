// What HCCL picks by itself.
#include <bit>

#include "hccl/collectives/selection.h"

namespace hcclsim {
namespace {

using enum OpType;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

struct CallFacts {
  const Collective& collective;
  const Cluster& cluster;
  const Topology& topology;
  OpType op = collective.op;
  Chip chip = cluster.chip();
  uint64_t bytes = DataSizeOf(collective, topology.size());
  uint64_t per_rank = bytes / topology.size();

  bool basic() const { return op == kAllReduce || op == kReduceScatter || op == kAllGather; }
  bool ReducesInline(Transport transport) const {
    return !Reduces(op) || CanReduceInline(chip, transport, collective.dtype, collective.reduce);
  }
};

Pick Flat(std::string name, std::string reason) {
  return {.flat = std::move(name), .reason = std::move(reason)};
}

Pick PickExchange(const CallFacts& call, const LevelNames& wanted) {
  if (call.op != kAllToAll && call.op != kAllToAllV && call.op != kAllToAllVC) {
    return Flat("mesh", "sends and receives all run at once");
  }
  if (!wanted.level1.empty()) return Flat(wanted.level1, "HCCL_ALGO names it");
  if (call.chip == Chip::kIdeal) return Flat("pairwise", "the default on the ideal cluster");
  if (call.chip == Chip::kA3 || call.chip == Chip::k950) {
    return Flat("grouped", "this chip serves its peers in batches");
  }
  if (call.chip != Chip::kA2 || !call.topology.even()) {
    return Flat("pairwise", "there is no full mesh to use");
  }
  if (call.topology.servers() == 1) return Flat("mesh", "one A2 server is a full mesh");
  return Flat("two_level", "A2 exchanges inside each server first");
}

Pick Pick950(const CallFacts& call) {
  if (call.topology.servers() == 1) {
    if (call.op == kAllReduce && call.bytes <= 8 * kMiB) {
      return Flat("mesh_oneshot", "one mesh, up to 8 MiB");
    }
    return Flat("mesh", "one mesh");
  }
  if (!call.basic() || call.topology.extent(0) == 1 || call.bytes <= 32 * kMiB) {
    return Flat("nhr", "several servers, and no more than 32 MiB to split over mesh and Clos");
  }
  if (call.bytes <= 4096 * kMiB) return Flat("parallel", "several servers, from 32 MiB to 4 GiB");
  return {.levels = {"mesh", "nhr", "nhr"}, .reason = "several servers, above 4 GiB"};
}

std::string Level0(const CallFacts& call) {
  const uint32_t devices = call.topology.extent(0);
  if (call.chip == Chip::kA2) return "mesh";
  if (call.chip == Chip::kA3) return call.topology.in_sio_pairs() ? "double_ring" : "ring";
  if (call.chip == Chip::k910A && devices == 8) return "multi_ring";
  return call.chip == Chip::k910A && devices == 4 ? "mesh" : "ring";
}

// The algorithm between servers, and why.
std::pair<std::string, std::string> Level1(const CallFacts& call) {
  const uint32_t servers = call.topology.extent(1);
  const bool ring_by_size = servers < 8 && !std::has_single_bit(servers);
  if (call.chip == Chip::kA2 && (call.basic() || HasBlockCounts(call.op))) {
    const bool large = call.per_rank >= (call.op == kAllReduce ? kMiB : 32 * kKiB);
    if (large && call.basic() && call.topology.extent(0) > 1 &&
        call.ReducesInline(Transport::kRdma) && !call.collective.deterministic) {
      return {"pipeline", "A2 overlaps the mesh with a ring for large data"};
    }
    return {servers <= 3 ? "ring" : "nhr",
            "A2's cost model takes ring up to 3 servers and NHR above"};
  }
  if (call.op == kBroadcast) {
    return {call.chip == Chip::kA3 ? "nhr" : "rhd", "Broadcast has no ring between servers"};
  }
  if (ring_by_size) return {"ring", "fewer than 8 servers, and not a power of two"};
  if (call.chip == Chip::kA3 && call.op == kReduce) return {"ring", "A3 has only ring for Reduce"};
  const bool has_rhd = call.chip != Chip::kA3 && call.op != kScatter;
  return {has_rhd ? "rhd" : "nhr", "the number of servers is a power of two, or 8 or more"};
}

}  // namespace

ExpansionMode DefaultMode(const Collective& collective, const Cluster& cluster,
                          const Topology& topology) {
  const CallFacts call{collective, cluster, topology};
  if (call.chip == Chip::k950) return ExpansionMode::kAiCpu;
  if (call.chip != Chip::kA3 || call.op == kAllToAll || HasMatrix(call.op))
    return ExpansionMode::kHost;
  if (!call.basic() || topology.pods() > 1 || !call.ReducesInline(Transport::kSdma) ||
      collective.deterministic) {
    return ExpansionMode::kAiCpu;
  }
  uint64_t most = call.op == kAllGather ? 512 * kKiB : kMiB;
  if (topology.servers() > 1) {
    const uint64_t beyond_16_ranks = call.op == kAllGather ? 32 * kKiB : 128 * kKiB;
    most = topology.size() <= 6 ? kMiB : topology.size() <= 16 ? 512 * kKiB : beyond_16_ranks;
  }
  // The cross-server kernels have a block for each peer, and 48 blocks to share.
  constexpr uint32_t kMostAivRanks = 48;
  return call.per_rank <= most && topology.size() <= kMostAivRanks ? ExpansionMode::kAiv
                                                                   : ExpansionMode::kAiCpu;
}

Pick PickLikeHccl(const Collective& collective, const Cluster& cluster, const Topology& topology,
                  ExpansionMode mode, const LevelNames& wanted) {
  const CallFacts call{collective, cluster, topology};
  const bool one_server = topology.servers() == 1;
  if (call.op == kAllToAll || HasMatrix(call.op)) return PickExchange(call, wanted);
  if (call.chip == Chip::kIdeal && (one_server || wanted.level1.empty())) {
    return wanted.level1.empty() ? Flat("ring", "the default on the ideal cluster")
                                 : Flat(wanted.level1, "HCCL_ALGO names it");
  }
  if (call.chip == Chip::k950) return Pick950(call);
  if (mode == ExpansionMode::kAiv && call.chip == Chip::kA3) {
    const bool one_shot = call.op == kAllReduce && one_server && call.bytes < 128 * kKiB;
    return Flat(one_shot ? "mesh_oneshot" : "mesh", "the vector cores reach every peer directly");
  }
  if (one_server && call.op == kAllReduce && call.bytes <= 256 * kKiB) {
    if (call.chip == Chip::kA2) return Flat("mesh_oneshot", "one A2 server, up to 256 KiB");
    if (call.chip == Chip::k910A) return Flat("rd", "one 910A server, small data");
  }
  if (one_server) {
    return {.levels = {Level0(call)}, .reason = "HCCL's algorithm inside a server of this chip"};
  }
  if (!topology.even() && topology.extent(0) == 1 && wanted.level1.empty()) {
    return Flat("nhr", "the servers' sizes have no common divisor");
  }

  auto [level1, reason] = Level1(call);
  if (!wanted.level1.empty() || !wanted.level2.empty()) reason = "HCCL_ALGO names it";
  if (!wanted.level1.empty()) level1 = wanted.level1;
  if (level1 == "pipeline" || level1 == "AHC") return Flat(level1, reason);
  if (wanted.level2 == "pipeline" && topology.pods() > 1) return Flat(wanted.level2, reason);
  const bool names_level2 = !wanted.level2.empty() && wanted.level2 != "pipeline";
  return {.levels = {Level0(call), level1, names_level2 ? wanted.level2 : "nhr"}, .reason = reason};
}

}  // namespace hcclsim
