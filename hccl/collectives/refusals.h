// The calls that HCCL itself refuses, from its API reference (docs/zh/api_ref/comm_op_interface).
#pragma once

#include <string>

#include "hccl/collectives/topology.h"

namespace hcclsim {

// As in "HCCL would refuse this call: on a2 it has no allreduce of uint8; it takes int8, ...".
// Empty if HCCL takes the call. Counts do not matter.
std::string HcclRefusal(const Collective& collective, Chip chip, const Topology& topology);

}  // namespace hcclsim
