#include "simulator/analysis/bound.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hccl/collectives/collectives.h"
#include "simulator/analysis/flow_bounds.h"

namespace hcclsim {
namespace {

using enum OpType;

// Flows serve up to this many ranks. On a chip's own wiring without faults, the cuts around ranks,
// servers and super-pods are nearly always the tightest, so flows serve only small clusters there.
constexpr Rank kMostRanksForFlows = 512;
constexpr Rank kMostRegularRanksForFlows = 32;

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
        ForEachPath(cluster, rank, peer, [&](const Path& path) {
          for (const Route& route : path.routes) {
            latency_us = std::min(latency_us, cluster.description().link(path.kind).latency_us);
            if (route.empty() || route[0].link.kind == LinkKind::kMemory) part.rate = INFINITY;
            if (!route.empty() && counted.insert(route[0].link.key()).second) {
              part.rate += route[0].rate;
            }
          }
        });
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

// "ranks 0-3, 6, with 25 GB/s each way".
std::string CutText(const std::vector<Part>& runs, double rate) {
  constexpr size_t kMostRuns = 8;
  std::string text = runs.size() == 1 && runs[0].end == runs[0].first + 1 ? "rank" : "ranks";
  for (const Part& run : std::span(runs).first(std::min(runs.size(), kMostRuns))) {
    text += run.end == run.first + 1 ? fmt::format(" {},", run.first)
                                     : fmt::format(" {}-{},", run.first, run.end - 1);
  }
  return fmt::format("{}{} with {:.6g} GB/s each way", text,
                     runs.size() > kMostRuns ? " and more," : "", rate);
}

Bound BoundOfParts(const Collective& collective, const Cluster& cluster, Rank ranks) {
  using Key = uint32_t (*)(const Cluster&, Rank);
  const std::initializer_list<std::pair<std::string, Key>> cuts = {
      {"rank", [](const Cluster&, Rank rank) { return rank; }},
      {"server", [](const Cluster& of, Rank rank) { return of.ServerOf(rank); }},
      {"super-pod", [](const Cluster& of, Rank rank) { return of.PodOf(rank); }}};
  Bound bound;
  double latency_us = INFINITY;
  for (const auto& [name, key] : cuts) {
    const std::vector<Part> parts = PartsOf(cluster, ranks, key, latency_us);
    if (parts.size() < 2) continue;
    double total_rate = 0;
    for (const Part& part : parts) {
      total_rate += part.rate;
      if (part.rate == 0) continue;
      const double time_us = BytesAcross(collective, ranks, part) / part.rate / 1e3;
      if (time_us > bound.bandwidth_us) bound = {time_us, 0, name, CutText({part}, part.rate)};
    }
    if (collective.op != kAllReduce || total_rate == 0) continue;
    // Every element crosses between G parts 2 (G - 1) times, however the work is shared out.
    const double time_us = 2 *
                           static_cast<double>((parts.size() - 1) * DataSizeOf(collective, ranks)) /
                           total_rate / 1e3;
    if (time_us <= bound.bandwidth_us) continue;
    bound = {time_us, 0, name,
             fmt::format("all {} of them, with {:.6g} GB/s together", parts.size(), total_rate)};
  }
  bound.latency_us = latency_us < INFINITY ? latency_us : 0;
  return bound;
}

FlowBound BoundOfFlows(const Collective& collective, const LinkGraph& graph) {
  const Rank ranks = graph.ranks;
  const OpType op = collective.op;
  const double element = SizeOf(collective.dtype);
  if (op == kAllToAll || HasMatrix(op)) {
    std::vector<double> bytes;
    for (Rank from = 0; from < ranks; ++from) {
      for (Rank to = 0; to < ranks; ++to) {
        bytes.push_back(static_cast<double>(CountBetween(collective, ranks, from, to)) * element);
      }
    }
    return ExchangeBound(graph, bytes);
  }
  std::vector<double> supplies(ranks);
  std::vector<Rank> sinks(ranks);
  std::iota(sinks.begin(), sinks.end(), 0);
  if (op == kAllReduce || op == kBroadcast || op == kReduce) {
    supplies[op == kAllReduce ? 0 : collective.root] =
        static_cast<double>(collective.count) * element;
  } else {
    std::ranges::transform(BlocksOf(collective, ranks), supplies.begin(),
                           [](Extent block) { return static_cast<double>(block.bytes); });
  }
  if (op == kScatter) sinks = {collective.root};
  return GatherBound(graph, supplies, sinks, /*mirrored=*/Reduces(op) || op == kScatter);
}

// A cut is named by its smaller side.
void Describe(const FlowBound& flows, const LinkGraph& graph, const Fabric& fabric, Bound& bound) {
  bound.bandwidth_us = flows.time_us;
  if (flows.inside.empty()) {
    bound.cut = "set of links";
    bound.place = fmt::format("{} of them, led by {}", flows.arcs.size(),
                              fabric.LinkText(graph.arcs[flows.arcs[0]].link));
    return;
  }
  const bool side =
      2 * std::count(flows.inside.begin(), flows.inside.begin() + graph.ranks, true) <= graph.ranks;
  std::vector<Part> runs;
  for (Rank rank = 0; rank < graph.ranks; ++rank) {
    if (flows.inside[rank] != side) continue;
    if (runs.empty() || runs.back().end != rank) runs.push_back({rank});
    runs.back().end = rank + 1;
  }
  bound.cut = "group of ranks";
  bound.place = CutText(runs, graph.RateOutOf(flows.inside));
}

}  // namespace

Bound LowerBound(const Collective& collective, const Cluster& cluster, Rank ranks) {
  Bound bound = BoundOfParts(collective, cluster, ranks);
  const ClusterDescription& description = cluster.description();
  const bool regular = description.graph.empty() && description.link_faults.empty() &&
                       description.servers_per_leaf == 0;
  if (ranks <= (regular ? kMostRegularRanksForFlows : kMostRanksForFlows)) {
    const LinkGraph graph(cluster, ranks);
    const FlowBound flows = BoundOfFlows(collective, graph);
    if (flows.time_us > bound.bandwidth_us * (1 + 1e-6)) {
      Describe(flows, graph, cluster.fabric(), bound);
    }
  }
  return bound.cut.empty() ? Bound() : bound;
}

}  // namespace hcclsim
