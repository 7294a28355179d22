// The cluster that a schedule file remembers. Private to this package.
#pragma once

#include "simulator/job/request.h"

namespace hcclsim::job::internal {

// Its preset if it is one, and else its cluster file. Empty for the default of a file.
std::string SavedClusterText(const Cluster& cluster);

// `request`, with the cluster that the file remembers unless it names one itself.
absl::StatusOr<ClusterRequest> OrSavedCluster(ClusterRequest request, std::string_view file);

// The preset that gives exactly `cluster`; empty if there is none.
std::string PresetOf(const Cluster& cluster);

}  // namespace hcclsim::job::internal
