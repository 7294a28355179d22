// A workload file as a job.
#pragma once

#include "simulator/cli/run_output.h"
#include "simulator/profile/profile.h"

namespace hcclsim::cli {

// The job's `workload` is set, and its schedule is still empty.
absl::StatusOr<Job> OpenWorkload(const Arguments& arguments, const std::string& path,
                                 std::string_view text,
                                 const std::function<absl::StatusOr<Cluster>(Rank)>& cluster_for);

// Fills in the whole schedule of an open workload.
absl::Status BuildWhole(Job& job);

// Checks and times an open workload segment by segment. Its resources stay in `job.workload`.
absl::Status RunInSegments(Job& job, const EngineOptions& options, bool deterministic,
                           bool keep_segments, RunResult& result);
// Moves them into `job.schedule`.
void TakeResources(Job& job);

// What a profile takes from a job's workload, if it has one.
profile::ProfileOptions ProfileOptionsOf(const Job& job);

// The faults between a workload's calls, with those of the checker's that do not follow from them.
std::vector<Finding> WithCallFindings(const Job& job, std::vector<Finding> checked);

// For a command that needs all of a job's tasks: prints why some cannot be made, if that is so.
bool ReportIncomplete(const Job& job);

}  // namespace hcclsim::cli
