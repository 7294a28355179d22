// What the fuzzers of logs, dumps and profiles do with all that reads.
#pragma once

#include "hccl/job_logs/diagnosis.h"
#include "hccl/job_logs/replay.h"

namespace hcclsim::job_logs {

inline void UseHistory(const absl::StatusOr<History>& history) {
  if (!history.ok() || history->ranks > 64) return;
  const bool failed = history->source != Source::kProfile && HasError(Diagnose(*history).findings);
  Output out;
  WriteReplay(*history, failed, out).IgnoreError();
}

}  // namespace hcclsim::job_logs
