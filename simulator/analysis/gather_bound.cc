// A time is enough if a maximum flow to each sink carries all supplies in it. Where one does not,
// its minimum cut gives a longer time to try.
#define LEMON_ONLY_TEMPLATES
#include <lemon/preflow.h>
#include <lemon/smart_graph.h>

#include <cmath>
#include <numeric>

#include "simulator/analysis/flow_bounds.h"

namespace hcclsim {

FlowBound GatherBound(const LinkGraph& graph, const std::vector<double>& supplies,
                      const std::vector<Rank>& sinks, bool mirrored) {
  using Digraph = lemon::SmartDigraph;
  const auto node = [](uint32_t id) { return Digraph::nodeFromId(static_cast<int>(id)); };
  const auto arc = [](size_t id) { return Digraph::arcFromId(static_cast<int>(id)); };
  Digraph network;
  for (uint32_t id = 0; id <= graph.nodes; ++id) network.addNode();
  const Digraph::Node source = node(graph.nodes);
  for (const LinkGraph::Arc& link : graph.arcs) {
    network.addArc(node(mirrored ? link.to : link.from), node(mirrored ? link.from : link.to));
  }
  for (Rank rank = 0; rank < graph.ranks; ++rank) network.addArc(source, node(rank));

  FlowBound bound;
  // Whether the cut that leaves `senders` takes longer than the bound, which it then becomes.
  const auto raise = [&](std::vector<bool> senders) {
    double bytes = 0;
    for (Rank rank = 0; rank < graph.ranks; ++rank) bytes += senders[rank] ? supplies[rank] : 0;
    if (mirrored) senders.flip();
    const double rate = graph.RateOutOf(senders);
    if (rate == 0 || bytes / rate / 1e3 <= bound.time_us * (1 + 1e-9)) return false;
    bound = {bytes / rate / 1e3, std::move(senders)};
    return true;
  };
  for (const Rank sink : sinks) {
    std::vector<bool> others(graph.nodes, true);
    others[sink] = false;
    raise(std::move(others));
  }

  // A capacity is the share of all supplies that an arc carries in the time of the bound. Whole
  // numbers keep rounding out of the flow.
  const auto capacity = [](double share) { return std::llround(std::min(2.0, share) * 0x1p40); };
  const double total = std::reduce(supplies.begin(), supplies.end());
  Digraph::ArcMap<int64_t> capacities(network);
  const auto set_capacities = [&] {
    constexpr double kLeastMicroseconds = 1e-6;
    const double scale = std::max(bound.time_us, kLeastMicroseconds) * 1e3 / total;
    for (size_t id = 0; id < graph.arcs.size(); ++id) {
      capacities[arc(id)] = capacity(graph.arcs[id].rate * scale);
    }
    for (Rank rank = 0; rank < graph.ranks; ++rank) {
      capacities[arc(graph.arcs.size() + rank)] = capacity(supplies[rank] / total);
    }
  };
  if (total == 0 || sinks.empty()) return bound;
  set_capacities();
  lemon::Preflow<Digraph, Digraph::ArcMap<int64_t>> flow(network, capacities, source, node(0));
  for (const Rank sink : sinks) {
    for (flow.target(node(sink));; set_capacities()) {
      flow.runMinCut();
      std::vector<bool> senders(graph.nodes);
      for (uint32_t id = 0; id < graph.nodes; ++id) senders[id] = flow.minCut(node(id));
      if (!raise(std::move(senders))) break;
    }
  }
  return bound;
}

}  // namespace hcclsim
