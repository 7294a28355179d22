// Reads the dumps of torch_npu's flight recorder.
#pragma once

#include "hccl/job_logs/history.h"

namespace hcclsim::job_logs {

// One rank's dump, as a pickle or as JSON. Only the name of its file gives the rank.
absl::StatusOr<RankLog> ReadRecorderDump(std::string_view bytes, const std::string& file,
                                         Rank rank);

absl::StatusOr<History> HistoryOfDumps(std::vector<RankLog> dumps);

}  // namespace hcclsim::job_logs
