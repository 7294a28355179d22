// --report.
#pragma once

#include "simulator/cli/run_output.h"
#include "simulator/report/report.h"

namespace hcclsim::cli {

inline Flag ReportFlag() {
  return {"--report", "FILE", "Draw the result in one HTML file that works offline"};
}

// Needs the job's whole schedule.
absl::Status WriteRunReport(const Arguments& arguments, const Job& job, const RunResult& result);

}  // namespace hcclsim::cli
