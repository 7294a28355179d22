// Writes a job as the source of a custom AI CPU operator.
#pragma once

#include "simulator/job/job.h"

namespace hcclsim::job {

struct CodegenRequest {
  std::string folder;
  std::string entry = "Generated";
  bool force = false;  // replace files that exist
};

struct CodegenResult {
  CodegenRequest request;
  std::vector<Finding> findings;  // the job's; with an error, nothing is written
  std::string algorithm;
  std::vector<std::string> files;
  double planned_us = 0;  // of the job's tasks, with the AI CPU's overheads
};

absl::StatusOr<CodegenResult> Codegen(JobRequest job, const CodegenRequest& request,
                                      const Context& context = {});

}  // namespace hcclsim::job
