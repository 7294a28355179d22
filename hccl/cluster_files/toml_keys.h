// The names that the reader and the writer of the cluster file share.
#pragma once

#include "hccl/cluster/description.h"

namespace hcclsim {

inline constexpr int kClusterVersion = 1;
inline constexpr std::string_view kClusterFormat = "hccl-cluster";

inline constexpr auto kLimitKeys = std::to_array<std::pair<std::string_view, uint64_t Limits::*>>(
    {{"streams", &Limits::streams},
     {"notifies", &Limits::notifies},
     {"sdma_bytes", &Limits::sdma_bytes},
     {"rdma_bytes", &Limits::rdma_bytes},
     {"ub_bytes", &Limits::ub_bytes},
     {"reduce_alignment", &Limits::reduce_alignment}});

}  // namespace hcclsim
