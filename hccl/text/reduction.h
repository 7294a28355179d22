// The reduction of a collective, as users name it.
#pragma once

#include "hccl/text/json.h"
#include "tasks/enums.h"

namespace hcclsim {

// Sum, prod, max or min. ReduceOp has one more member, which only an SQE can hold.
absl::StatusOr<ReduceOp> ParseReduction(std::string_view text);
// Sets `reduce` if `value` is present. It takes that member too, for a task, but never offers it.
absl::Status ReadReduction(const Json& value, ReduceOp& reduce);

}  // namespace hcclsim
