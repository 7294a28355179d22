// The timeline of a run's page, and the findings that point into it.
#pragma once

#include "simulator/analysis/critical_path.h"
#include "simulator/report/report.h"

namespace hcclsim::report {

// Draws as many ranks as keep the page quick: first those of findings, then those on the path.
absl::Status AddTimeline(const RunSubject& run, const CriticalPath& path, Page& page);

}  // namespace hcclsim::report
