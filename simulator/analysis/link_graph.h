// Every link that a schedule could use between the first ranks of a cluster, as a directed graph.
#pragma once

#include <absl/functional/function_ref.h>

#include "hccl/cluster/cluster.h"
#include "hccl/cluster/fabric.h"

namespace hcclsim {

// Calls `visit` with each path from `from` to `to` that a schedule may ask for, by any transport.
void ForEachPath(const Cluster& cluster, Rank from, Rank to,
                 absl::FunctionRef<void(const Path&)> visit);

struct LinkGraph {
  struct Arc {
    uint32_t from = 0;
    uint32_t to = 0;
    double rate = 0;  // GB/s; infinite if it has no limit
    Link link;
  };

  // Visits all pairs of ranks.
  LinkGraph(const Cluster& cluster, Rank rank_count);

  // Of the arcs from the nodes that are `inside` to the others.
  double RateOutOf(const std::vector<bool>& inside) const;

  Rank ranks;
  uint32_t nodes;  // the ranks, and then the switches
  std::vector<Arc> arcs;
  std::vector<std::vector<uint32_t>> arcs_from;  // by node
};

}  // namespace hcclsim
