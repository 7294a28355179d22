// --profile, --trace and --summary.
#pragma once

#include "simulator/cli/command.h"
#include "simulator/profile/profile.h"

namespace hcclsim::cli {

std::vector<Flag> ProfileFlags();

// Null when no flag asks for one. Fails before the run on all that can be known then.
absl::StatusOr<std::unique_ptr<profile::Profile>> StartProfile(
    const Arguments& arguments, const Resources& resources, const Cluster& cluster,
    profile::ProfileOptions options = {});

// Writes the files, and the summary to `out`.
absl::Status FinishProfile(const Arguments& arguments, profile::Profile& profile, Output& out);

}  // namespace hcclsim::cli
