// Results as HTML pages that work offline.
#pragma once

#include "simulator/job/measured.h"
#include "simulator/job/run.h"
#include "simulator/job/step_tuning.h"
#include "simulator/options/arguments.h"
#include "simulator/report/report.h"

namespace hcclsim::output {

// `result` comes from a request with `keep_schedule`.
absl::StatusOr<report::Page> PageOf(const job::RunResult& result, ProgressMeter* progress);
absl::StatusOr<report::Page> PageOf(const job::CompareResult& result);
report::Page PageOf(const job::StepTuning& tuning);

// `page` with the command and the conditions that made it.
report::Page WithOrigin(report::Page page, std::string_view command,
                        const options::Arguments& arguments);

}  // namespace hcclsim::output
