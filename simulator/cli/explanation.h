// What `run --explain` adds.
#pragma once

#include "simulator/analysis/critical_path.h"
#include "simulator/cli/job.h"

namespace hcclsim::cli {

void PrintExplanation(const Job& job, const Timing& timing, const CriticalPath& path, Output& out);
// The JSON member "explain", after a comma.
void PrintExplanationMember(const Job& job, const Timing& timing, const CriticalPath& path,
                            Output& out);

}  // namespace hcclsim::cli
