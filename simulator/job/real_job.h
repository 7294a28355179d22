// A real job, from the folder of its logs, its flight-recorder dumps or its profile. `Open` replays
// such a folder as a workload.
#pragma once

#include "hccl/job_logs/diagnosis.h"
#include "simulator/job/job.h"

namespace hcclsim::job {

// Whether `check` should diagnose the request's file: it is a folder with logs or dumps.
bool HoldsLogs(const JobRequest& request);
absl::StatusOr<job_logs::Diagnosis> Diagnose(const JobRequest& request,
                                             const Context& context = {});

struct ImportedWorkload {
  std::string text;  // of a workload file
  std::vector<std::string> assumptions;
};

// Of a profile if the folder has one, and else of its logs or dumps.
absl::StatusOr<ImportedWorkload> Import(const std::string& folder, const Context& context = {});

bool IsPacketCase(const std::string& folder);

}  // namespace hcclsim::job
