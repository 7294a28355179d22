// What a result says of a run besides its time. Private to this package.
#pragma once

#include "simulator/job/run.h"

namespace hcclsim::job::internal {

// Sets the needs, the bandwidth and the note of a result whose timing is known.
void AddFacts(const Resources& resources, RunResult& result);

}  // namespace hcclsim::job::internal
