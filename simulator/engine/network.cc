#include "simulator/engine/network.h"

namespace hcclsim::internal {

LinkId Network::AddLink(double capacity) {
  table_.links.push_back({.capacity = capacity, .spare = capacity});
  solver_.AddLink();
  return static_cast<LinkId>(table_.links.size() - 1);
}

inline void Network::EndFlowsAtPeak() {
  ends_at_peak_.Pop(due_);
  for (const FlowId id : due_) {
    Flow& flow = table_.flows[id];
    if (flow.end != now_) continue;
    flow.end = kNever;
    for (const LinkId link : LinksOf(flow.route)) solver_.RemoveLoad(link, flow.peak);
    unused_flows_.push_back(id);
  }
}

void Network::AdvanceTo(Picoseconds now, Arena<uint32_t>& ended_tags) {
  now_ = now;
  const size_t first_ended = unused_flows_.size();
  while (ends_at_peak_.Next() == now) EndFlowsAtPeak();
  if (solver_.NextEnd() == now) solver_.EndFlows(now, unused_flows_);
  const std::span<FlowId> ended = std::span(unused_flows_).subspan(first_ended);
  if (solver_.dense()) {
    for (const FlowId id : ended) {
      const auto took = static_cast<double>(now - table_.flows[id].since);
      solve_by_ = std::min(solve_by_, After(now, took * kDenseDelay));
    }
  }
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
}

void Network::StartFlows() {
  while (starts_.Next() == now_) {
    starts_.Pop(due_);
    for (const FlowId id : due_) Start(id);
  }
  const bool more_end_soon = solve_by_ != kNever && solver_.NextEnd() <= solve_by_;
  if (more_end_soon && at_peak_.empty() && solver_.dense()) return;
  solve_by_ = kNever;
  if (!solver_.solved()) solver_.Solve(now_, at_peak_, postponed_);
  for (const FlowId id : at_peak_) {
    if (table_.statuses[id].bottleneck != kNoLink) continue;
    Flow& flow = table_.flows[id];
    flow.end = After(flow.since, flow.bytes / flow.peak);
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
