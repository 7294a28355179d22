// Writes a history as a workload file. docs/real-jobs.md gives the rules.
#pragma once

#include "hccl/job_logs/history.h"
#include "hccl/text/file.h"

namespace hcclsim::job_logs {

// Gives all that was assumed, which the file also ends with, as comments. With `keep_open_ends`,
// the last calls are kept even where some ranks lack them; else the history is cut to what all
// have.
absl::StatusOr<std::vector<std::string>> WriteReplay(const History& history, bool keep_open_ends,
                                                     Output& out);

// The world ranks of a group's members. Those that are not known continue the pattern of the
// others, and `assumed` is then set.
absl::StatusOr<std::vector<Rank>> CompleteMembers(const History& history, const Group& group,
                                                  bool& assumed);

}  // namespace hcclsim::job_logs
