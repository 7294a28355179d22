// The keys that state a collective in a schedule file: "op", "count", "dtype" and the rest.
#pragma once

#include <string>

#include "hccl/text/json.h"
#include "tasks/collective.h"

namespace hcclsim {

// The result passes Validate.
absl::StatusOr<Collective> ReadCollective(const Json& object, Rank ranks);

// The members without braces around them.
std::string CollectiveMembers(const Collective& collective, Rank ranks);

// Sets `target` when the key is there.
absl::Status ReadOptional(const Json& value, bool& target);
template <typename Enum>
absl::Status ReadOptional(const Json& value, Enum& target) {
  if (!value.present()) return absl::OkStatus();
  HCCLSIM_ASSIGN_OR_RETURN(target, value.As<Enum>());
  return absl::OkStatus();
}

}  // namespace hcclsim
