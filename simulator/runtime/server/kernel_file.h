// The JSON file that tells CANN where each AICPU kernel of a custom operator is.
#pragma once

#include "simulator/runtime/wire.h"
#include "tasks/status.h"

namespace hcclsim::runtime {

// Three texts for each kernel: its name, its library and its function.
absl::StatusOr<wire::Message> ReadKernels(std::string_view json);

}  // namespace hcclsim::runtime
