// Each group of flags, and the request that it stands for. A reader checks only that the text is
// well formed; what the values mean together is for simulator/job to judge.
#pragma once

#include "simulator/job/measured.h"
#include "simulator/job/run.h"
#include "simulator/job/sweep.h"
#include "simulator/options/arguments.h"

namespace hcclsim::options {

// --cluster, what completes a rank table, and the what-if faults.
std::vector<Flag> ClusterFlags();
absl::StatusOr<job::ClusterRequest> ReadClusterRequest(const Arguments& arguments);

// The operator, without its size.
std::vector<Flag> OperatorFlags();
absl::StatusOr<job::OperatorRequest> ReadOperatorRequest(const Arguments& arguments);

std::vector<Flag> SizeFlags();
absl::StatusOr<job::SizeRequest> ReadSizeRequest(const Arguments& arguments);

// How an operator is built, --algo included.
std::vector<Flag> BuildFlags();
absl::StatusOr<job::BuildRequest> ReadBuildRequest(const Arguments& arguments);

// A file or an operator on a cluster. The reader also takes --timing.
std::vector<Flag> JobFlags();
Flag TimingFlag();
absl::StatusOr<job::JobRequest> ReadJobRequest(const Arguments& arguments);

// --profile, --trace and --summary. The reader also takes --no-check and --explain.
std::vector<Flag> ProfileFlags();
absl::StatusOr<job::RunRequest> ReadRunRequest(const Arguments& arguments, Rank ranks);

// From -b, -e, -f, -i and --size.
absl::StatusOr<SizeRange> ReadSizeRange(const Arguments& arguments);

// What a sweep or a tuning runs. The reader also takes --no-check and --with.
std::vector<Flag> SweepFlags(bool is_search);
absl::StatusOr<job::SweepRequest> ReadSweepRequest(const Arguments& arguments);
// The files of --merge, which takes none of SweepFlags.
absl::StatusOr<std::vector<job::File>> ReadShards(const Arguments& arguments);

std::vector<Flag> CompareFlags();
absl::StatusOr<job::CompareRequest> ReadCompareRequest(const Arguments& arguments);

// Those that `calibrate` has besides CompareFlags.
std::vector<Flag> FitFlags();
absl::StatusOr<job::CalibrateRequest> ReadCalibrateRequest(const Arguments& arguments);

}  // namespace hcclsim::options
