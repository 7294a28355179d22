// The least time in which the links of a graph can carry a collective's bytes.
#pragma once

#include "simulator/analysis/link_graph.h"

namespace hcclsim {

// Either a cut or a set of links.
struct FlowBound {
  double time_us = 0;
  std::vector<bool> inside;    // by node: the side of the cut that the bytes leave
  std::vector<uint32_t> arcs;  // that all routes together overload, the most telling first
};

// Each of `sinks` must get all that the ranks supply, and any node may copy data. This is exact.
// With `mirrored`, the bytes flow the other way.
FlowBound GatherBound(const LinkGraph& graph, const std::vector<double>& supplies,
                      const std::vector<Rank>& sinks, bool mirrored);

// `bytes` has a row for each sender, and ranks may forward. Any lengths of the links give a bound:
// the bytes times their distances, over the rates times the lengths. This searches for the best
// lengths, until a flow shows that the bound is within 0.2% or its budget of work is spent.
FlowBound ExchangeBound(const LinkGraph& graph, const std::vector<double>& bytes);

}  // namespace hcclsim
