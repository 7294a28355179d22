#include "simulator/engine/network.h"

namespace hcclsim::internal {

LinkId Network::AddLink(double capacity) {
  table_.links.push_back({.capacity = capacity, .spare = capacity});
  solver_.AddLink();
  return static_cast<LinkId>(table_.links.size() - 1);
}

void Network::DelaySolve(FlowId changed) {
  if (solve_by_ == kNever) waiting_since_ = now_;
  solve_by_ = std::min(solve_by_, solver_.NoteChange(changed));
}

inline void Network::EndFlowsAtPeak() {
  ends_at_peak_.Pop(due_);
  const bool dense = solver_.dense();
  for (const FlowId id : due_) {
    Flow& flow = table_.flows[id];
    // A solve that waits may find that the flow has been slower for a while.
    if (dense && flow.end == now_ && solve_by_ != kNever && solver_.IsOnStaleLink(id)) Solve();
    if (flow.end != now_) continue;
    flow.end = kNever;
    for (const LinkId link : LinksOf(flow.route)) solver_.RemoveLoad(link, flow.peak);
    if (dense && solver_.IsOnStaleLink(id)) DelaySolve(id);
    unused_flows_.push_back(id);
  }
}

void Network::AdvanceTo(Picoseconds now, Arena<uint32_t>& ended_tags) {
  now_ = now;
  solver_.AdvanceTo(now);
  const size_t first_ended = unused_flows_.size();
  if (solve_by_ != kNever && solver_.NextEnd() == now &&
      solver_.NextEndNeedsSolve(now - waiting_since_)) {
    Solve();
  }
  while (ends_at_peak_.Next() == now) EndFlowsAtPeak();
  if (solver_.NextEnd() == now) {
    const size_t first_limited = unused_flows_.size();
    solver_.EndFlows(unused_flows_);
    if (solver_.dense()) {
      for (const FlowId id : std::span(unused_flows_).subspan(first_limited)) DelaySolve(id);
    }
  }
  const std::span<FlowId> ended = std::span(unused_flows_).subspan(first_ended);
  ended_tags.append(ended, [&](FlowId id) {
    ++table_.statuses[id].generation;
    return table_.flows[id].tag;
  });
}

inline void Network::Start(FlowId id) {
  const Flow& flow = table_.flows[id];
  const LinkState::Entry entry{id, table_.statuses[id].generation};
  for (const LinkId link : LinksOf(flow.route)) {
    table_.AddToList(table_.links[link], entry);
    solver_.ChangeLoad(link, flow.peak, flow.peak);
  }
  at_peak_.push_back(id);
  if (solver_.dense()) DelaySolve(id);
}

void Network::StartFlows() {
  while (starts_.Next() == now_) {
    starts_.Pop(due_);
    for (const FlowId id : due_) Start(id);
  }
  if (solve_by_ == kNever || solve_by_ <= now_ || !solver_.dense()) Solve();
}

void Network::Solve() {
  solve_by_ = kNever;
  if (!solver_.solved()) solver_.Solve(at_peak_, postponed_);
  for (const FlowId id : at_peak_) {
    if (table_.statuses[id].bottleneck != kNoLink) continue;
    Flow& flow = table_.flows[id];
    flow.end = std::max(now_, After(flow.since, flow.bytes / flow.peak));
    ends_at_peak_.Push(flow.end, id);
  }
  for (const FlowId id : postponed_) {
    table_.flows[id].end = kNever;
    starts_.Push(table_.flows[id].since, id);
  }
  at_peak_.clear();
  postponed_.clear();
}

}  // namespace hcclsim::internal
