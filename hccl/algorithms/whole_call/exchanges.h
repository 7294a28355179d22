// The 950's AlltoAll family, sends and receives.
#pragma once

#include "hccl/algorithms/whole_call/thread_plan.h"

namespace hcclsim::whole_call {

void ExchangeBlocks(ThreadPlan& plan);

}  // namespace hcclsim::whole_call
