// Tries several routings and numbers of steps, and keeps the plan with the least estimated time.
#pragma once

#include "hccl/synthesis/steps.h"
#include "tasks/progress_meter.h"

namespace hcclsim::synthesis {

// `demands` are as for Route. The search has a budget of work and not of time, so the same input
// gives the same plan. `progress` may be null, and is only asked whether to stop.
StepPlan FindPlan(const PairGraph& graph, std::span<const Demand> demands, ProgressMeter* progress);

}  // namespace hcclsim::synthesis
