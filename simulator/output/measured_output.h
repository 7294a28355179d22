// The answers of `compare` and `calibrate`.
#pragma once

#include "hccl/text/file.h"
#include "simulator/job/measured.h"

namespace hcclsim::output {

void PrintComparison(const job::CompareResult& result, Output& out);
void PrintComparisonJson(const job::CompareResult& result, Output& out);

void PrintCalibration(const job::CalibrateResult& result, Output& out);
void PrintCalibrationJson(const job::CalibrateResult& result, Output& out);

}  // namespace hcclsim::output
