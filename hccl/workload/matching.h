// Lines up the calls that belong together across ranks. Private to this package.
#pragma once

#include "hccl/workload/workload.h"
#include "tasks/finding.h"

namespace hcclsim::internal {

// The first disagreement on each communicator's collectives, and on its sends and receives.
std::vector<Finding> FindMismatches(const Workload& workload);

// AllReduces that run as one, in place of the last of them.
struct Bucket {
  RankCall fused;
  std::vector<std::string> names;
};

struct Buckets {
  // By communicator, and by the number of a collective on it. Null for a call that a later one
  // holds.
  absl::flat_hash_map<std::pair<CommId, uint32_t>, std::shared_ptr<const Bucket>> of_call;
};

// For a workload without mismatches.
Buckets FillBuckets(const Workload& workload);

}  // namespace hcclsim::internal
