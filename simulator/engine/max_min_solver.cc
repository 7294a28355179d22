// Works out the links' shares after a change, the lowest first.
#include "simulator/engine/max_min_solver.h"

namespace hcclsim::internal {

void MaxMinSolver::AddLink() {
  triggers_.emplace_back();
  shares_.push_back(0);
  bottlenecks_.emplace_back();
  SetTrigger(static_cast<LinkId>(shares_.size() - 1));
}

[[gnu::noinline]] void MaxMinSolver::MarkStale(LinkId link) {
  if (std::exchange(bottlenecks_[link].stale, true)) return;
  triggers_[link] = {.fastest = triggers_[link].fastest};
  bottlenecks_[link].changed = now_;
  bottlenecks_[link].changes = 0;
  newly_stale_.push_back(link);
}

// The errors of all the flows on a link fall on the few that it may limit, so more flows allow
// less.
inline double MaxMinSolver::ToleranceOf(const LinkState& link) const {
  constexpr double kMostTolerance = 5e-4;
  constexpr double kToleranceOfAllFlows = 5e-3;
  return tolerant_ ? std::min(kMostTolerance, kToleranceOfAllFlows / (link.flows + 1)) : kRounding;
}

inline void MaxMinSolver::SetTrigger(LinkId id) {
  const LinkState& link = table_.links[id];
  Trigger& trigger = triggers_[id];
  if (link.limited == 0) {
    trigger = {.least_spare = -kRounding * link.capacity};
    return;
  }
  const double tolerance = ToleranceOf(link);
  const double used = shares_[id] * link.limited;
  trigger.least_spare = used * (1 - tolerance);
  trigger.most_spare = used * (1 + tolerance);
  trigger.most_rate = shares_[id] * (1 + tolerance);
}

// About the share that a link will have, or the one that it has if that is lower. It only orders
// the updates, so it need not be exact.
inline double MaxMinSolver::LikelyShare(LinkId id) const {
  const LinkState& link = table_.links[id];
  const double even = link.capacity / std::max(1U, link.flows);
  return link.limited == 0 ? even
                           : std::min(shares_[id], std::max(even, link.spare / link.limited));
}

// Takes a flow that has yet to start off its links, and says whether it was one.
inline bool MaxMinSolver::Postpone(FlowId id, Arena<FlowId>& postponed) {
  const Flow& flow = table_.flows[id];
  if (flow.since <= present_) return false;
  ++table_.statuses[id].generation;
  for (const LinkId link : table_.LinksOf(flow.route)) RemoveLoad(link, flow.peak);
  postponed.push_back(id);
  return true;
}

// Of the flows that `id` does not limit, puts those above `bar` in `faster_flows_`, and gives the
// sum of the other rates. Flows that have yet to start are postponed.
inline double MaxMinSolver::FindFasterFlows(LinkId id, double bar, Arena<FlowId>& postponed) {
  double slower = 0;
  double fastest = 0;
  // No processor could predict which flows to leave out, so those count with a rate of 0.
  const double own_share = std::exchange(shares_[id], 0);
  for (const LinkState::Entry entry : table_.links[id].entries) {
    const FlowStatus status = table_.statuses[entry.flow];
    const uint32_t is_old = -static_cast<uint32_t>(status.generation != entry.generation);
    const LinkId bottleneck = (id & is_old) | (status.bottleneck & ~is_old);
    if (bottleneck == kNoLink && Postpone(entry.flow, postponed)) continue;
    const double rate = bottleneck == kNoLink ? table_.flows[entry.flow].peak : shares_[bottleneck];
    if (rate > bar) {
      faster_flows_.push_back({rate, entry.flow});
    } else {
      slower += rate;
      fastest = std::max(fastest, rate);
    }
  }
  shares_[id] = own_share;
  triggers_[id].fastest = fastest;
  return slower;
}

// The rate at which the link's limited flows, and the faster ones that it leaves in
// `faster_flows_`, would fill it. Infinite if there are none of either.
inline double MaxMinSolver::FairShare(LinkId id, Arena<FlowId>& postponed) {
  LinkState& link = table_.links[id];
  double& fastest = triggers_[id].fastest;
  faster_flows_.clear();
  if (link.limited == 0 && !link.overloaded()) return kInfinity;
  double share = link.limited > 0 ? link.spare / link.limited : 0;
  if (link.limited > 0 && share > 0 && fastest <= share * (1 + ToleranceOf(link))) return share;

  share = std::max(share, link.capacity / link.flows);
  double slower = FindFasterFlows(id, share * (1 + kRounding), postponed);
  link.spare = link.capacity - slower;
  for (const FasterFlow& flow : faster_flows_) link.spare -= flow.rate;
  if (link.limited == 0 && !link.overloaded()) faster_flows_.clear();
  // Each round raises the share, and so may find more flows that are below it.
  for (size_t sharers = 0; sharers != link.limited + faster_flows_.size();) {
    sharers = link.limited + faster_flows_.size();
    share = (link.capacity - slower) / static_cast<double>(sharers);
    size_t kept = 0;
    for (const FasterFlow flow : faster_flows_) {
      if (flow.rate > share * (1 + kRounding)) {
        faster_flows_[kept++] = flow;
      } else {
        slower += flow.rate;
        fastest = std::max(fastest, flow.rate);
      }
    }
    faster_flows_.resize(kept);
  }
  return link.limited + faster_flows_.size() > 0 ? share : kInfinity;
}

inline void MaxMinSolver::SetShare(LinkId id, double share) {
  const double change = share - shares_[id];
  const double tolerance = faster_flows_.empty() ? ToleranceOf(table_.links[id]) : kRounding;
  if (table_.links[id].limited > 0 && std::abs(change) <= shares_[id] * tolerance) return;
  if (bottlenecks_[id].has_lost_flows) DropLostFlows(id);
  PassOnShare(id, share);
}

inline void MaxMinSolver::Update(LinkId id, Arena<FlowId>& at_peak, Arena<FlowId>& postponed) {
  Bottleneck& link = bottlenecks_[id];
  now_ = link.changed;
  AdvanceClock(id);
  double share = FairShare(id, postponed);
  while (table_.links[id].limited > 0 && link.least_peak <= share * (1 + kRounding)) {
    // The faster flows are not limited yet, so the next round must find them again.
    if (!faster_flows_.empty()) triggers_[id].fastest = kInfinity;
    ReleaseFlowsAtPeak(id, share, at_peak);
    share = FairShare(id, postponed);
  }
  if (link.has_lost_flows && (table_.links[id].limited == 0 || !faster_flows_.empty())) {
    DropLostFlows(id);
  }
  if (share != kInfinity) SetShare(id, share);
  if (!faster_flows_.empty()) LimitFasterFlows(id);
  link.stale = false;
  SetTrigger(id);
  ScheduleEnd(id);
}

void MaxMinSolver::AdjustTolerance() {
  if (limited_flows_ >= kDenseFlows) tolerant_ = true;
  if (!tolerant_ || limited_flows_ >= kDenseFlows / 4) return;
  tolerant_ = false;
  for (uint32_t place = 0; place < ends_.size(); ++place) MarkStale(ends_.at(place).id);
}

void MaxMinSolver::Solve(Arena<FlowId>& at_peak, Arena<FlowId>& postponed) {
  AdjustTolerance();
  const size_t refill_after = UpdatesBeforeRefill();
  for (size_t updates = 0;; ++updates) {
    if (updates == refill_after) Refill();
    for (const LinkId link : newly_stale_) stale_.Push(KeyOf(link, LikelyShare(link)));
    newly_stale_.clear();
    if (stale_.empty()) break;
    Update(static_cast<LinkId>(stale_.Pop()), at_peak, postponed);
  }
  now_ = present_;
  MakeFirstEndExact();
}

}  // namespace hcclsim::internal
