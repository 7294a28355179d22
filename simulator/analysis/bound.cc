#include "simulator/analysis/bound.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hccl/cluster/fabric.h"
#include "hccl/collectives/collectives.h"

namespace hcclsim {
namespace {

using enum OpType;

// Consecutive ranks, and the rate at which data can leave them, which is also that at which it can
// enter.
struct Part {
  Rank first = 0;
  Rank end = 0;
  double rate = 0;

  bool Has(Rank rank) const { return rank >= first && rank < end; }
};

// Peers that between them use every link out of `rank`. A chip's own wiring has one way to all
// servers of the pod and one to all other pods, and a port of the ideal cluster serves every peer.
std::vector<Rank> PeersOf(const Cluster& cluster, Rank ranks, Rank rank) {
  constexpr Rank kWidestServer = 65;
  const ClusterDescription& description = cluster.description();
  const bool regular = description.graph.empty() && description.link_faults.empty();
  std::vector<Rank> peers = {0, ranks - 1};
  const Rank reach = regular ? std::min(MostDevices(cluster.chip()), kWidestServer) : ranks;
  for (Rank peer = rank - std::min(rank, reach); peer < std::min(ranks, rank + reach + 1); ++peer) {
    peers.push_back(peer);
  }
  return peers;
}

std::vector<Part> PartsOf(const Cluster& cluster, Rank ranks, uint32_t (*key)(const Cluster&, Rank),
                          double& latency_us) {
  std::vector<Part> parts;
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (rank == 0 || key(cluster, rank) != key(cluster, rank - 1)) parts.push_back({rank});
    parts.back().end = rank + 1;
  }
  for (Part& part : parts) {
    absl::flat_hash_set<uint64_t> counted;
    for (Rank rank = part.first; rank < part.end; ++rank) {
      std::vector<Rank> peers = PeersOf(cluster, ranks, rank);
      peers.insert(peers.end(),
                   {part.first - std::min(part.first, 1U), std::min(part.end, ranks - 1)});
      for (const Rank peer : peers) {
        if (part.Has(peer)) continue;
        const Path path = cluster.fabric().PathBetween(rank, peer, std::nullopt);
        for (const Route& route : path.routes) {
          latency_us = std::min(latency_us, cluster.description().link(path.kind).latency_us);
          if (route.empty() || route[0].link.kind == LinkKind::kMemory) part.rate = INFINITY;
          if (!route.empty() && counted.insert(route[0].link.key()).second) {
            part.rate += route[0].rate;
          }
        }
      }
    }
  }
  return parts;
}

// The more of what must enter `part` and what must leave it.
double BytesAcross(const Collective& collective, Rank ranks, const Part& part) {
  const auto whole = static_cast<double>(DataSizeOf(collective, ranks));
  const double element = SizeOf(collective.dtype);
  const double members = part.end - part.first;
  if (collective.op == kAllReduce || collective.op == kBroadcast || collective.op == kReduce) {
    return whole;
  }
  if (collective.op == kAllToAll ||
      (HasMatrix(collective.op) && collective.counts.empty() && collective.pair_counts.empty())) {
    return whole / ranks * members * (ranks - members);
  }
  if (HasMatrix(collective.op)) {
    uint64_t out = 0;
    uint64_t in = 0;
    for (const PairCount& pair : collective.pair_counts) {
      if (part.Has(pair.sender) && !part.Has(pair.receiver)) out += pair.count;
      if (!part.Has(pair.sender) && part.Has(pair.receiver)) in += pair.count;
    }
    for (size_t inside = part.first; inside < part.end && !collective.counts.empty(); ++inside) {
      for (Rank outside = 0; outside < ranks; ++outside) {
        if (part.Has(outside)) continue;
        out += collective.counts[inside * ranks + outside];
        in += collective.counts[size_t{outside} * ranks + inside];
      }
    }
    return static_cast<double>(std::max(out, in)) * element;
  }
  const double own = collective.counts.empty()
                         ? whole / ranks * members
                         : static_cast<double>(std::reduce(collective.counts.begin() + part.first,
                                                           collective.counts.begin() + part.end)) *
                               element;
  if (collective.op == kScatter) return part.Has(collective.root) ? whole - own : own;
  return std::max(own, whole - own);
}

}  // namespace

Bound LowerBound(const Collective& collective, const Cluster& cluster, Rank ranks) {
  using Key = uint32_t (*)(const Cluster&, Rank);
  const std::initializer_list<std::pair<std::string_view, Key>> cuts = {
      {"rank", [](const Cluster&, Rank rank) { return rank; }},
      {"server", [](const Cluster& of, Rank rank) { return of.ServerOf(rank); }},
      {"super-pod", [](const Cluster& of, Rank rank) { return of.PodOf(rank); }}};
  Bound bound;
  double latency_us = INFINITY;
  for (const auto& [name, key] : cuts) {
    const std::vector<Part> parts = PartsOf(cluster, ranks, key, latency_us);
    if (parts.size() < 2) continue;
    double time_us = 0;
    double total_rate = 0;
    for (const Part& part : parts) {
      if (part.rate > 0) {
        time_us = std::max(time_us, BytesAcross(collective, ranks, part) / part.rate / 1e3);
      }
      total_rate += part.rate;
    }
    // Every element crosses between G parts 2 (G - 1) times, however the work is shared out.
    if (collective.op == kAllReduce && total_rate > 0) {
      time_us = std::max(
          time_us, 2 * static_cast<double>((parts.size() - 1) * DataSizeOf(collective, ranks)) /
                       total_rate / 1e3);
    }
    if (time_us > bound.bandwidth_us) bound = {time_us, latency_us, std::string(name)};
  }
  return bound;
}

}  // namespace hcclsim
