// A JOB: a file, or an operator given by flags, as a schedule on a cluster.
#pragma once

#include "simulator/cli/options.h"

namespace hcclsim::cli {

struct Job {
  Cluster cluster;
  Schedule schedule;
  std::string algorithm;
  std::string reason;                            // for the choice of algorithm; empty for a file
  std::shared_ptr<const Collective> collective;  // null unless the job is one claimed collective
  std::string file;                              // empty for an operator
  uint64_t repeat = 1;                           // `schedule` already holds the repeats
};

std::vector<Flag> JobFlags();
absl::StatusOr<Job> LoadJob(const Arguments& arguments);

}  // namespace hcclsim::cli
