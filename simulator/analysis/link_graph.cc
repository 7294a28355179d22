#include "simulator/analysis/link_graph.h"

#include <absl/container/flat_hash_set.h>

#include <cmath>

namespace hcclsim {

void ForEachPath(const Cluster& cluster, Rank from, Rank to,
                 absl::FunctionRef<void(const Path&)> visit) {
  const Fabric& fabric = cluster.fabric();
  const Path usual = fabric.PathBetween(from, to, std::nullopt);
  visit(usual);
  if (usual.routes.empty()) return;
  const bool wired = cluster.description().graph.empty();
  if (wired) visit(fabric.PathBetween(from, to, std::nullopt, /*over_switch=*/true));
  for (const Transport transport : {Transport::kSdma, Transport::kRdma, Transport::kUb}) {
    if (wired && transport != Transport::kRdma) continue;
    visit(fabric.PathBetween(from, to, transport));
  }
}

LinkGraph::LinkGraph(const Cluster& cluster, Rank rank_count)
    : ranks(rank_count), nodes(rank_count) {
  const bool wired = cluster.description().graph.empty();
  absl::flat_hash_map<std::tuple<uint32_t, LinkKind, uint32_t>, uint32_t> switches;
  // A chip's own wiring gives one number to the switches of all kinds, servers and super-pods.
  const auto node_of = [&](uint32_t id, LinkKind kind, Rank user) {
    if (id < ranks) return id;
    const uint32_t place = kind == LinkKind::kRoce   ? 0
                           : kind == LinkKind::kPcie ? cluster.ServerOf(user)
                           : kind == LinkKind::kPort ? 0
                                                     : cluster.PodOf(user);
    const auto [entry, added] =
        switches.try_emplace({id, wired ? kind : LinkKind::kPort, wired ? place : 0}, nodes);
    nodes += added ? 1 : 0;
    return entry->second;
  };
  absl::flat_hash_set<uint64_t> known;
  const auto add_path = [&](Rank from, Rank to, const Path& path) {
    for (const Route& route : path.routes) {
      if (route.empty() || route[0].link.kind == LinkKind::kMemory) {
        const Link direct{path.kind, from, to};
        if (known.insert(direct.key()).second) arcs.push_back({from, to, INFINITY, direct});
      }
      for (const auto& [link, rate] : route) {
        if (link.kind == LinkKind::kMemory || !known.insert(link.key()).second) continue;
        arcs.push_back(
            {node_of(link.from, link.kind, from), node_of(link.to, link.kind, from), rate, link});
      }
    }
  };
  for (Rank from = 0; from < ranks; ++from) {
    for (Rank to = 0; to < ranks; ++to) {
      if (from == to) continue;
      ForEachPath(cluster, from, to, [&](const Path& path) { add_path(from, to, path); });
    }
  }
  arcs_from.resize(nodes);
  for (uint32_t arc = 0; arc < arcs.size(); ++arc) arcs_from[arcs[arc].from].push_back(arc);
}

double LinkGraph::RateOutOf(const std::vector<bool>& inside) const {
  double rate = 0;
  for (const Arc& arc : arcs) rate += inside[arc.from] && !inside[arc.to] ? arc.rate : 0;
  return rate;
}

}  // namespace hcclsim
