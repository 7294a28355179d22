// The answers of `cluster` and `algorithms`.
#pragma once

#include "hccl/algorithms/algorithm.h"
#include "hccl/cluster/cluster.h"
#include "hccl/text/file.h"

namespace hcclsim::output {

// As a cluster file.
void PrintCluster(const Cluster& cluster, Output& out);
void PrintClusterJson(const Cluster& cluster, Output& out);

void PrintAlgorithms(const AlgorithmRegistry& registry, Output& out);
void PrintAlgorithmsJson(const AlgorithmRegistry& registry, Output& out);

}  // namespace hcclsim::output
