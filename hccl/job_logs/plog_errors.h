// HCCL's error lines. Private to this package.
#pragma once

#include "hccl/job_logs/plog.h"

namespace hcclsim::job_logs {

// One of the lines that follow each other after "Task run failed".
void ReadFailureLine(std::string_view message, LoggedProcess::Failure& failure);

// Adds a report to `job` if the message is a heartbeat's, or that of HCCL's check of arguments.
void ReadReportLine(std::string_view message, const std::string& file, uint32_t line,
                    LoggedJob& job);

// Adds a report for each EI0002 error in a job's console output.
void ReadConsoleTimeouts(std::string_view text, const std::string& file, LoggedJob& job);

}  // namespace hcclsim::job_logs
