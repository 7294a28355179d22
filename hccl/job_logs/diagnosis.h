// Finds the first cause of a job's failure in its history, and claims only what that shows.
#pragma once

#include "hccl/job_logs/history.h"
#include "tasks/finding.h"
#include "tasks/progress_meter.h"

namespace hcclsim::job_logs {

struct Diagnosis {
  std::string summary;            // one sentence
  std::vector<Rank> waited;       // the ranks that only waited
  std::vector<Finding> findings;  // the first cause first
  std::vector<std::string> notes;
  Rank ranks = 0;
  uint64_t communicators = 0;
  uint64_t calls = 0;  // of all ranks together
};

// `progress` advances by one for each call.
Diagnosis Diagnose(const History& history, ProgressMeter* progress = nullptr);

}  // namespace hcclsim::job_logs
