// The reduction of a collective, as users name it.
#pragma once

#include "tasks/enums.h"

namespace hcclsim {

// Sum, prod, max or min. ReduceOp has one more member, which only an SQE can hold.
absl::StatusOr<ReduceOp> ParseReduction(std::string_view text);

}  // namespace hcclsim
