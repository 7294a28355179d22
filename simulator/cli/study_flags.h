// The flags of a sweep that `exec` shares.
#pragma once

#include "simulator/analysis/study.h"
#include "simulator/cli/command.h"

namespace hcclsim::cli {

// From -b, -e, -f, -i and --size.
absl::StatusOr<std::vector<uint64_t>> ReadSizes(const Arguments& arguments);
// From --algo, for the operator and cluster of `plan`.
std::vector<std::string> AlgorithmsToRun(const Arguments& arguments, const StudyPlan& plan);

}  // namespace hcclsim::cli
