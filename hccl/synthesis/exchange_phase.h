// The primitive for AlltoAll and the operators with a matrix.
#pragma once

#include "hccl/algorithms/algorithm.h"
#include "hccl/synthesis/plan_source.h"

namespace hcclsim::synthesis {

// A block that is forwarded or staged takes a slot of the CCL buffer. If they do not all fit, the
// same plan runs in several passes, each on a part of every block. `setting` must be that of the
// plans which the primitive is given, and its buffer size that of the whole work space.
absl::StatusOr<std::function<void(const Swap&)>> ExchangePrimitive(const BlockMatrix& blocks,
                                                                   Rank members,
                                                                   const PlanSource& source,
                                                                   const Plan::Setting& setting,
                                                                   uint64_t most_moves);

}  // namespace hcclsim::synthesis
