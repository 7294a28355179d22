// Guesses all shares afresh, after a change that reaches nearly all bottlenecks.
//
// Updates in the order of the old shares would then undo each other many times. Here the links are
// filled in the order of their new shares: a link's share is at least the capacity that the flows
// of filled links leave, divided among its other flows, and for the lowest link it is just that.
// The links stay stale, and their updates correct the guess.
#include "simulator/engine/max_min_solver.h"

namespace hcclsim::internal {

size_t MaxMinSolver::UpdatesBeforeRefill() const {
  if (!dense()) return SIZE_MAX;
  return 10 * newly_stale_.size() >= 9 * ends_.size() ? 0 : 2 * ends_.size();
}

// Gives `share` to all the link's flows that no filled link limits.
void MaxMinSolver::Fill(LinkId id, double share) {
  fillings_[id].filled = true;
  // No processor could predict which flows count, so all are written and only those are kept.
  faster_flows_.resize(table_.links[id].entries.size());
  size_t kept = 0;
  double fastest = share;
  for (const LinkState::Entry entry : table_.links[id].entries) {
    const FlowStatus status = table_.statuses[entry.flow];
    const bool is_current = status.generation == entry.generation;
    if (status.bottleneck != kNoLink) {
      faster_flows_[kept] = {shares_[status.bottleneck], entry.flow};
      kept += size_t{is_current} & size_t{!fillings_[status.bottleneck].filled};
    } else if (is_current) {
      const Flow& flow = table_.flows[entry.flow];
      faster_flows_[kept] = {flow.peak, entry.flow};
      if (flow.since > present_) {
        fastest = std::max(fastest, flow.peak);  // The update will postpone it.
      } else if (flow.peak > share * (1 + kRounding)) {
        ++kept;
      }
    }
  }
  faster_flows_.resize(kept);
  Bottleneck& link = bottlenecks_[id];
  now_ = link.changed;
  AdvanceClock(id);
  if (link.has_lost_flows) DropLostFlows(id);
  PassOnShare(id, share);
  LimitFasterFlows(id);
  triggers_[id].fastest = fastest;
  for (const Crossing crossing : link.crossings) {
    fillings_[crossing.link].capacity -= share;
    --fillings_[crossing.link].flows;
  }
}

void MaxMinSolver::Refill() {
  for (uint32_t place = 0; place < ends_.size(); ++place) MarkStale(ends_.at(place).id);
  while (!stale_.empty()) newly_stale_.push_back(static_cast<LinkId>(stale_.Pop()));
  fillings_.resize(shares_.size());
  const auto key_of = [&](LinkId id) {
    return KeyOf(id, fillings_[id].capacity / fillings_[id].flows);
  };
  for (const LinkId id : newly_stale_) {
    fillings_[id] = {table_.links[id].capacity, table_.links[id].flows, false};
    if (fillings_[id].flows > 0) stale_.Push(key_of(id));
  }
  while (!stale_.empty()) {
    const uint64_t key = stale_.Pop();
    const auto id = static_cast<LinkId>(key);
    const Filling filling = fillings_[id];
    if (filling.flows == 0 || filling.capacity <= 0) continue;
    if (key_of(id) > key) {
      stale_.Push(key_of(id));
    } else {
      Fill(id, filling.capacity / filling.flows);
    }
  }
}

}  // namespace hcclsim::internal
