// Job files that other tools wrote, and that need a request to become a schedule. Private to this
// package.
#pragma once

#include "simulator/job/job.h"

namespace hcclsim::job::internal {

struct Imported {
  Cluster cluster;
  Schedule schedule;
};

// MSCCL XML or a log with checker dumps. Empty when `text` is one of this project's JSON formats.
absl::StatusOr<std::optional<Imported>> ImportForeign(const JobRequest& request,
                                                      std::string_view text,
                                                      const Context& context);

}  // namespace hcclsim::job::internal
