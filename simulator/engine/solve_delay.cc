// How long a solve may wait in dense traffic, and from when its result then counts.
#include <cmath>

#include "simulator/engine/max_min_solver.h"

namespace hcclsim::internal {
namespace {

// A solve may wait for a small part of the time that a flow takes. Where n flows share a link, one
// change moves a rate by 1/n, and the errors of the 2n changes that a flow sees mostly cancel. So
// the part can grow with the square root of n.
double LongestWait(double duration, uint32_t sharers) {
  constexpr double kPartForOneFlow = 6e-5;
  return duration * kPartForOneFlow * std::sqrt(sharers);
}

}  // namespace

bool MaxMinSolver::IsOnStaleLink(FlowId flow) const {
  return std::ranges::any_of(table_.LinksOf(table_.flows[flow].route),
                             [&](LinkId link) { return bottlenecks_[link].stale; });
}

bool MaxMinSolver::NextEndNeedsSolve(Picoseconds waited) const {
  const LinkId link = ends_.top().id;
  return static_cast<double>(waited) >
         LongestWait(bottlenecks_[link].least_size / shares_[link], table_.links[link].flows);
}

// The wait must suit the flow itself, and the shortest of those that its links limit.
Picoseconds MaxMinSolver::NoteChange(FlowId id) {
  const Flow& flow = table_.flows[id];
  double rate = flow.peak;
  uint32_t sharers = 1;
  double shortest = kInfinity;
  for (const LinkId link : table_.LinksOf(flow.route)) {
    Bottleneck& bottleneck = bottlenecks_[link];
    if (bottleneck.stale)
      bottleneck.changed += (present_ - bottleneck.changed) / ++bottleneck.changes;
    const LinkState& state = table_.links[link];
    const uint32_t flows = std::max(1U, state.flows);
    double share = state.capacity / flows;
    if (state.limited > 0) {
      shortest = std::min(shortest, bottleneck.least_size / shares_[link]);
      share = std::max(share, shares_[link]);
    }
    if (share < rate) {
      rate = share;
      sharers = flows;
    }
  }
  return After(present_, LongestWait(std::min(shortest, flow.size / rate), sharers));
}

}  // namespace hcclsim::internal
