// The schedule file: JSON Lines that any language can write. docs/formats.md defines it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hccl/text/file.h"
#include "tasks/schedule.h"

namespace hcclsim {

// An error names its line. Keys that mean nothing here are ignored, each with a warning.
absl::StatusOr<Schedule> ReadScheduleFile(std::string_view text,
                                          std::vector<std::string>& warnings);

// Writes the one-call form when it can say everything, and the explicit form otherwise.
void WriteScheduleFile(const Schedule& schedule, Output& out);

}  // namespace hcclsim
