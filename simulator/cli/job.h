// A JOB: a file, or an operator given by flags, as a schedule on a cluster.
#pragma once

#include "hccl/workload/build.h"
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
  std::unique_ptr<WorkloadBuild> workload;       // null unless the file is one
  std::vector<Finding> call_findings;            // why `schedule` lacks some of a workload's calls

  // Those of an open workload, or else of the schedule.
  const Resources& resources() const {
    return schedule.resources.ranks == 0 ? workload->resources() : schedule.resources;
  }
};

std::vector<Flag> JobFlags();
// `text` is that of the file, if the caller has read it: standard input can be read only once.
absl::StatusOr<Job> LoadJob(const Arguments& arguments,
                            std::optional<std::string> text = std::nullopt);
// The same, but a workload is left open, with no schedule yet.
absl::StatusOr<Job> OpenJob(const Arguments& arguments,
                            std::optional<std::string> text = std::nullopt);

}  // namespace hcclsim::cli
