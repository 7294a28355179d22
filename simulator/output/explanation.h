// What `run --explain` adds.
#pragma once

#include "hccl/text/file.h"
#include "simulator/job/run.h"

namespace hcclsim::output {

void PrintExplanation(const job::Explanation& explanation, const Timing& timing, Output& out);
// The JSON member "explain", after a comma.
void PrintExplanationMember(const job::Explanation& explanation, const Timing& timing, Output& out);

}  // namespace hcclsim::output
