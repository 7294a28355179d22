// Finds the files of a real job under a folder, at any depth, and reads them.
#pragma once

#include "hccl/job_logs/profile.h"
#include "tasks/progress_meter.h"

namespace hcclsim::job_logs {

struct JobFiles {
  std::string root;
  std::vector<std::string> logs;  // plog files and console output
  std::vector<std::string> dumps;
  std::vector<std::string> profile;
  std::vector<std::string> packed;  // compressed logs, which are not read

  bool HasLogs() const { return !logs.empty() || !dumps.empty() || !packed.empty(); }
};

// By their names. `path` may also be one such file.
absl::StatusOr<JobFiles> FindJobFiles(const std::string& path);

// Of plog files and dumps, whichever hold calls; the plog files if both do. `progress` gets a
// phase.
absl::StatusOr<History> ReadLogs(const JobFiles& files, ProgressMeter* progress = nullptr);

// One capture for each rank, in the order of ranks.
absl::StatusOr<std::vector<Capture>> ReadCaptures(const JobFiles& files,
                                                  ProgressMeter* progress = nullptr);

}  // namespace hcclsim::job_logs
