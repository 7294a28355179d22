#pragma once

#include <string>

#include "tasks/status.h"

namespace hcclsim::cli {

// The headers and libraries that stand in for CANN, which lie beside the program.
absl::StatusOr<std::string> ToolkitFolder();

}  // namespace hcclsim::cli
