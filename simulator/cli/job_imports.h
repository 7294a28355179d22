// Job files that others' tools wrote, and that need flags to become a schedule.
#pragma once

#include <functional>

#include "simulator/cli/options.h"

namespace hcclsim::cli {

struct Imported {
  Cluster cluster;
  Schedule schedule;
};

using ClusterForRanks = std::function<absl::StatusOr<Cluster>(Rank)>;

Flag DumpFlag();

// MSCCL XML or a log with checker dumps. Empty when `text` is one of this project's JSON formats.
absl::StatusOr<std::optional<Imported>> ImportJob(const Arguments& arguments,
                                                  const std::string& path, std::string_view text,
                                                  const ClusterForRanks& cluster_for);

}  // namespace hcclsim::cli
