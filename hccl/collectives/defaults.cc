// What HCCL picks by itself.
#include <bit>

#include "hccl/collectives/selection.h"

namespace hcclsim {
namespace {

using enum OpType;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

struct Case {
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

Pick PickSwap(const Case& is, const LevelNames& wanted) {
  if (is.op != kAllToAll && is.op != kAllToAllV && is.op != kAllToAllVC) {
    return Flat("mesh", "sends and receives all run at once");
  }
  if (!wanted.level1.empty()) return Flat(wanted.level1, "HCCL_ALGO names it");
  if (is.chip == Chip::kIdeal) return Flat("pairwise", "the default on the ideal cluster");
  if (is.chip == Chip::kA3 || is.chip == Chip::k950) {
    return Flat("grouped", "this chip serves its peers in batches");
  }
  if (is.chip != Chip::kA2 || !is.topology.even()) {
    return Flat("pairwise", "there is no full mesh to use");
  }
  if (is.topology.servers() == 1) return Flat("mesh", "one A2 server is a full mesh");
  return Flat("two_level", "A2 exchanges inside each server first");
}

Pick Pick950(const Case& is) {
  if (is.topology.servers() == 1) {
    if (is.op == kAllReduce && is.bytes <= 8 * kMiB) {
      return Flat("mesh_oneshot", "one mesh, up to 8 MiB");
    }
    return Flat("mesh", "one mesh");
  }
  if (!is.basic() || is.topology.extent(0) == 1 || is.bytes <= 32 * kMiB) {
    return Flat("nhr", "several servers, and no more than 32 MiB to split over mesh and Clos");
  }
  if (is.bytes <= 4096 * kMiB) return Flat("parallel", "several servers, from 32 MiB to 4 GiB");
  return {.levels = {"mesh", "nhr", "nhr"}, .reason = "several servers, above 4 GiB"};
}

std::string Level0(const Case& is) {
  const uint32_t devices = is.topology.extent(0);
  if (is.chip == Chip::kA2) return "mesh";
  if (is.chip == Chip::kA3) return is.topology.in_sio_pairs() ? "double_ring" : "ring";
  if (is.chip == Chip::k910A && devices == 8) return "multi_ring";
  return is.chip == Chip::k910A && devices == 4 ? "mesh" : "ring";
}

// The algorithm between servers, and why.
std::pair<std::string, std::string> Level1(const Case& is) {
  const uint32_t servers = is.topology.extent(1);
  const bool ring_by_size = servers < 8 && !std::has_single_bit(servers);
  if (is.chip == Chip::kA2 && (is.basic() || HasBlockCounts(is.op))) {
    const bool large = is.per_rank >= (is.op == kAllReduce ? kMiB : 32 * kKiB);
    if (large && is.basic() && is.topology.extent(0) > 1 && is.ReducesInline(Transport::kRdma) &&
        !is.collective.deterministic) {
      return {"pipeline", "A2 overlaps the mesh with a ring for large data"};
    }
    return {servers <= 3 ? "ring" : "nhr",
            "A2's cost model takes ring up to 3 servers and NHR above"};
  }
  if (is.op == kBroadcast) {
    return {is.chip == Chip::kA3 ? "nhr" : "rhd", "Broadcast has no ring between servers"};
  }
  if (ring_by_size) return {"ring", "fewer than 8 servers, and not a power of two"};
  if (is.chip == Chip::kA3 && is.op == kReduce) return {"ring", "A3 has only ring for Reduce"};
  const bool has_rhd = is.chip != Chip::kA3 && is.op != kScatter;
  return {has_rhd ? "rhd" : "nhr", "the number of servers is a power of two, or 8 or more"};
}

}  // namespace

ExpansionMode DefaultMode(const Collective& collective, const Cluster& cluster,
                          const Topology& topology) {
  const Case is{collective, cluster, topology};
  if (is.chip == Chip::k950) return ExpansionMode::kAiCpu;
  if (is.chip != Chip::kA3 || is.op == kAllToAll || HasMatrix(is.op)) return ExpansionMode::kHost;
  if (!is.basic() || topology.pods() > 1 || !is.ReducesInline(Transport::kSdma) ||
      collective.deterministic) {
    return ExpansionMode::kAiCpu;
  }
  uint64_t most = is.op == kAllGather ? 512 * kKiB : kMiB;
  if (topology.servers() > 1) {
    const uint64_t beyond_16_ranks = is.op == kAllGather ? 32 * kKiB : 128 * kKiB;
    most = topology.size() <= 6 ? kMiB : topology.size() <= 16 ? 512 * kKiB : beyond_16_ranks;
  }
  // The cross-server kernels have a block for each peer, and 48 blocks to share.
  constexpr uint32_t kMostAivRanks = 48;
  return is.per_rank <= most && topology.size() <= kMostAivRanks ? ExpansionMode::kAiv
                                                                 : ExpansionMode::kAiCpu;
}

Pick PickLikeHccl(const Collective& collective, const Cluster& cluster, const Topology& topology,
                  ExpansionMode mode, const LevelNames& wanted) {
  const Case is{collective, cluster, topology};
  const bool one_server = topology.servers() == 1;
  if (is.op == kAllToAll || HasMatrix(is.op)) return PickSwap(is, wanted);
  if (is.chip == Chip::kIdeal && (one_server || wanted.level1.empty())) {
    return wanted.level1.empty() ? Flat("ring", "the default on the ideal cluster")
                                 : Flat(wanted.level1, "HCCL_ALGO names it");
  }
  if (is.chip == Chip::k950) return Pick950(is);
  if (mode == ExpansionMode::kAiv && is.chip == Chip::kA3) {
    const bool one_shot = is.op == kAllReduce && one_server && is.bytes < 128 * kKiB;
    return Flat(one_shot ? "mesh_oneshot" : "mesh", "the vector cores reach every peer directly");
  }
  if (one_server && is.op == kAllReduce && is.bytes <= 256 * kKiB) {
    if (is.chip == Chip::kA2) return Flat("mesh_oneshot", "one A2 server, up to 256 KiB");
    if (is.chip == Chip::k910A) return Flat("rd", "one 910A server, small data");
  }
  if (one_server) {
    return {.levels = {Level0(is)}, .reason = "HCCL's algorithm inside a server of this chip"};
  }
  if (!topology.even() && topology.extent(0) == 1 && wanted.level1.empty()) {
    return Flat("nhr", "the servers' sizes have no common divisor");
  }

  auto [level1, reason] = Level1(is);
  if (!wanted.level1.empty() || !wanted.level2.empty()) reason = "HCCL_ALGO names it";
  if (!wanted.level1.empty()) level1 = wanted.level1;
  if (level1 == "pipeline" || level1 == "ahc") return Flat(level1, reason);
  if (wanted.level2 == "pipeline" && topology.pods() > 1) return Flat(wanted.level2, reason);
  const bool names_level2 = !wanted.level2.empty() && wanted.level2 != "pipeline";
  return {.levels = {Level0(is), level1, names_level2 ? wanted.level2 : "nhr"}, .reason = reason};
}

}  // namespace hcclsim
