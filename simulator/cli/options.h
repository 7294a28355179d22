// The groups of flags that several commands share, and what they mean.
#pragma once

#include <initializer_list>

#include "hccl/collectives/collectives.h"
#include "simulator/cli/command.h"
#include "simulator/engine/engine.h"

namespace hcclsim::cli {

std::vector<Flag> Joined(std::initializer_list<std::vector<Flag>> groups);
Flag JsonFlag();

// --cluster, what completes a rank table, and the what-if faults.
std::vector<Flag> ClusterFlags();
// `spec` is the value of --cluster, or a command's default for it.
absl::StatusOr<Cluster> ReadCluster(const Arguments& arguments, const std::string& spec);

absl::StatusOr<Cluster> WithFaults(const Arguments& arguments, Cluster cluster);

// The operator, without its size.
std::vector<Flag> OperatorFlags();
absl::StatusOr<Collective> ReadOperator(const Arguments& arguments);
// Exactly one of --count, --size and --counts.
std::vector<Flag> SizeFlags();
absl::StatusOr<Collective> ReadCollective(const Arguments& arguments, Rank ranks);

// How an operator is built, --algo included.
std::vector<Flag> BuildFlags();
absl::StatusOr<BuildOptions> ReadBuildOptions(const Arguments& arguments);

Flag TimingFlag();
absl::StatusOr<TimingMode> ReadTiming(const Arguments& arguments);

absl::Status WriteText(const std::string& path, std::string_view text);

// The first of `flags` that was given is an error, with `why`.
absl::Status RefuseFlags(const Arguments& arguments, const std::vector<Flag>& flags,
                         std::string_view why);

}  // namespace hcclsim::cli
