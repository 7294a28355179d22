// What `run` prints.
#pragma once

#include "simulator/cli/job.h"

namespace hcclsim::cli {

struct RunResult {
  TaskCounts counts;
  Timing timing;
  bool checked = false;
  std::vector<Finding> findings;  // the checker's, or else the engine's
};

void PrintRunText(const Job& job, const RunResult& result, Output& out);
// The members of a JSON object, without braces around them.
void PrintRunMembers(const Job& job, const RunResult& result, Output& out);

}  // namespace hcclsim::cli
