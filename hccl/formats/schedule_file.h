// The schedule file: JSON Lines that any language can write. docs/formats.md defines it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hccl/text/file.h"
#include "tasks/progress_meter.h"
#include "tasks/schedule.h"

namespace hcclsim {

// An error names its line. Keys that mean nothing here are ignored, each with a warning.
absl::StatusOr<Schedule> ReadScheduleFile(std::string_view text, std::vector<std::string>& warnings,
                                          ProgressMeter* progress = nullptr);
// The same from a path; "-" is standard input.
absl::StatusOr<Schedule> LoadScheduleFile(const std::string& path,
                                          std::vector<std::string>& warnings);

// Writes the one-call form when it can say everything, and the explicit form otherwise.
void WriteScheduleFile(const Schedule& schedule, Output& out, ProgressMeter* progress = nullptr);
// The same to a path. An older file stays as it was if this fails.
absl::Status SaveScheduleFile(const Schedule& schedule, const std::string& path,
                              ProgressMeter* progress = nullptr);

// The same two for a file that remembers its cluster: a preset, or the text of a cluster file.
void WriteScheduleFile(const Schedule& schedule, std::string_view cluster, Output& out,
                       ProgressMeter* progress = nullptr);
absl::Status SaveScheduleFile(const Schedule& schedule, std::string_view cluster,
                              const std::string& path, ProgressMeter* progress = nullptr);
// That cluster, from the text of a schedule file. Empty if it remembers none.
absl::StatusOr<std::string> ClusterOfScheduleFile(std::string_view text);

}  // namespace hcclsim
