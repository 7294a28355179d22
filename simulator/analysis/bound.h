// The least time that a collective can take on a cluster, whatever its algorithm.
#pragma once

#include <string>

#include "hccl/cluster/cluster.h"

namespace hcclsim {

struct Bound {
  double bandwidth_us = 0;  // the bytes that must cross the tightest cut, over its capacity
  double latency_us = 0;    // of one transfer
  std::string cut;          // "rank", "server" or "super-pod"; empty when nothing must move

  double total_us() const { return bandwidth_us + latency_us; }
};

// For the first `ranks` ranks, and for algorithms that use the link that HCCL uses between each
// pair.
Bound LowerBound(const Collective& collective, const Cluster& cluster, Rank ranks);

}  // namespace hcclsim
