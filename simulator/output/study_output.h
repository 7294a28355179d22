// What `sweep` and `tune` print for people and spreadsheets.
#pragma once

#include "hccl/text/file.h"
#include "simulator/analysis/study.h"

namespace hcclsim::output {

// hccl_test's table, once for each algorithm.
void PrintSweep(const Study& study, Output& out);
// The winner at each size, the crossovers, and the settings for HCCL.
void PrintSearch(const Study& study, Output& out);
// Whichever of those two fits the study.
void PrintStudy(const Study& study, Output& out);
void PrintStudyCsv(const Study& study, Output& out);

}  // namespace hcclsim::output
