// The plan of a sweep or a tuning. Private to this package.
#pragma once

#include "simulator/job/sweep.h"

namespace hcclsim::job::internal {

absl::StatusOr<StudyPlan> PlanOf(const SweepRequest& request, const Context& context);

}  // namespace hcclsim::job::internal
