// Searches HCCL's environment for the settings that shorten a whole workload.
#pragma once

#include "simulator/job/job.h"

namespace hcclsim::job {

struct StepTuning {
  struct Trial {
    std::string setting;  // what it changes, as in "HCCL_BUFFSIZE=400"
    double time_us = 0;   // with the settings that were kept before it
    bool kept = false;
  };

  std::string file;
  Chip chip = Chip::kIdeal;
  Rank ranks = 0;
  double default_us = 0;
  double tuned_us = 0;
  std::string environment;    // of `tuned_us`; empty if nothing beats the default
  bool within_error = false;  // the gain is less than the model's usual error
  std::vector<Trial> trials;  // those that change the time
  // With the fastest algorithm for each call, which HCCL cannot be told to run.
  std::optional<double> best_us;
  std::vector<std::string> assumptions;
};

// It changes one setting at a time, and keeps a change that passes the check and gains at least
// 0.1%. It fails for a job that is no workload, or that is not valid as it stands.
absl::StatusOr<StepTuning> TuneStep(JobRequest request, const Context& context = {});

}  // namespace hcclsim::job
