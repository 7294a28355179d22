// The least time that a collective can take on a cluster, whatever its algorithm.
#pragma once

#include <string>

#include "hccl/cluster/cluster.h"

namespace hcclsim {

struct Bound {
  double bandwidth_us = 0;  // the bytes that must cross the tightest cut, over its capacity
  double latency_us = 0;    // of one transfer
  // "rank", "server", "super-pod", "group of ranks" or "set of links"; empty when nothing must
  // move.
  std::string cut;
  std::string place;  // which one: "ranks 0-3, with 25 GB/s each way"

  double total_us() const { return bandwidth_us + latency_us; }
};

// For the first `ranks` ranks, with every link that a valid schedule may use.
Bound LowerBound(const Collective& collective, const Cluster& cluster, Rank ranks);

}  // namespace hcclsim
