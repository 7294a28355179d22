// The tasks around a finding as a Graphviz graph.
#pragma once

#include "simulator/check/order_graph.h"

namespace hcclsim::check {

inline constexpr uint32_t kNeighboursDrawn = 4;  // on each side

// Shows `tasks` in red, their neighbours in their streams, and the signals to and from all those.
std::string DrawAround(std::span<const Mention> tasks, const Finding* finding,
                       const History& history, const OrderGraph& graph);

}  // namespace hcclsim::check
