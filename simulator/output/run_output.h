// The answers of `check` and `run`.
#pragma once

#include "hccl/text/file.h"
#include "simulator/job/run.h"

namespace hcclsim::output {

void PrintCheck(const job::CheckResult& result, Output& out);
void PrintCheckJson(const job::CheckResult& result, Output& out);

// Both include the explanation, if the result has one.
void PrintRun(const job::RunResult& result, Output& out);
void PrintRunJson(const job::RunResult& result, Output& out);

// Lists with an object for each of the result's calls or tasks.
void PrintCallsJson(const job::RunResult& result, Output& out);
void PrintTasksJson(const job::RunResult& result, Output& out);

}  // namespace hcclsim::output
