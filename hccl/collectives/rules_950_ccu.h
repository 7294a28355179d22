// What HCCL picks on the 950 in its two CCU modes.
#pragma once

#include "hccl/collectives/rules.h"

namespace hcclsim::rules {

// A table with a rule that holds for `call`. HCCL tries CCU_MS if that is asked for, and then
// CCU_SCHED. Null if it falls back to the AI CPU, or if no CCU mode is asked for.
const Table* CcuTableFor(const Call& call);

}  // namespace hcclsim::rules
