// MaxMinSolver's records: which link limits which flow, and when those flows end.
#include "simulator/engine/max_min_solver.h"

namespace hcclsim::internal {
namespace {

constexpr uint32_t kNowhere = UINT32_MAX;

}  // namespace

// Takes a flow from its bottleneck, which still has to count its rate. Gives the bytes it has left.
inline double MaxMinSolver::Unlimit(FlowId flow) {
  const LinkId id = std::exchange(table_.statuses[flow].bottleneck, kNoLink);
  AdvanceClock(id);
  --table_.links[id].limited;
  --limited_flows_;
  bottlenecks_[id].has_lost_flows = true;
  MarkStale(id);
  return table_.flows[flow].bytes - bottlenecks_[id].clock;
}

inline void MaxMinSolver::Limit(LinkId id, FasterFlow faster) {
  Flow& flow = table_.flows[faster.flow];
  const LinkId old_bottleneck = table_.statuses[faster.flow].bottleneck;
  const double share = shares_[id];
  // A flow that has waited for this solve, or that began after the change, never had its peak.
  const double rate = flow.end == kNever || now_ < flow.since ? share : flow.peak;
  const double left = old_bottleneck != kNoLink
                          ? Unlimit(faster.flow)
                          : flow.bytes - rate * static_cast<double>(now_ - flow.since);
  Bottleneck& link = bottlenecks_[id];
  flow.bytes = link.clock + left;
  flow.end = kNever;
  table_.statuses[faster.flow].bottleneck = id;
  table_.links[id].spare += faster.rate;
  ++table_.links[id].limited;
  ++limited_flows_;
  link.flows.push_back({flow.bytes, faster.flow});
  link.first_finish = std::min(link.first_finish, flow.bytes);
  link.least_peak = std::min(link.least_peak, flow.peak);
  link.least_size = std::min(link.least_size, flow.size);
  for (const LinkId other : table_.LinksOf(flow.route)) {
    if (other == id) continue;
    link.crossings.push_back({other, faster.flow});
    ChangeLoad(other, other == old_bottleneck ? share : share - faster.rate, share);
  }
}

void MaxMinSolver::LimitFasterFlows(LinkId id) {
  for (const FasterFlow faster : faster_flows_) __builtin_prefetch(&table_.flows[faster.flow]);
  for (const FasterFlow faster : faster_flows_) {
    __builtin_prefetch(table_.LinksOf(table_.flows[faster.flow].route).data());
  }
  for (const FasterFlow faster : faster_flows_) Limit(id, faster);
}

// Lets go of the flows whose peak is at most `share`.
void MaxMinSolver::ReleaseFlowsAtPeak(LinkId id, double share, Arena<FlowId>& at_peak) {
  Bottleneck& link = bottlenecks_[id];
  link.least_peak = kInfinity;
  for (const LimitedFlow limited : link.flows) {
    if (table_.statuses[limited.flow].bottleneck != id) continue;
    Flow& flow = table_.flows[limited.flow];
    if (flow.peak > share * (1 + kRounding)) {
      link.least_peak = std::min(link.least_peak, flow.peak);
      continue;
    }
    flow.bytes = Unlimit(limited.flow);
    flow.since = now_;
    for (const LinkId other : table_.LinksOf(flow.route)) {
      ChangeLoad(other, other == id ? flow.peak : flow.peak - shares_[id], flow.peak);
    }
    at_peak.push_back(limited.flow);
  }
}

void MaxMinSolver::DropLostFlows(LinkId id) {
  Bottleneck& link = bottlenecks_[id];
  link.has_lost_flows = false;
  link.first_finish = kInfinity;
  if (table_.links[id].limited == 0) {
    link.flows.clear();
    link.crossings.clear();
    link.clock = 0;
    link.least_size = std::numeric_limits<float>::infinity();
    link.least_peak = kInfinity;
    return;
  }
  const auto lost = [&](const auto& entry) { return table_.statuses[entry.flow].bottleneck != id; };
  std::erase_if(link.flows, lost);
  std::erase_if(link.crossings, lost);
  for (const LimitedFlow flow : link.flows) {
    link.first_finish = std::min(link.first_finish, flow.finish);
  }
}

void MaxMinSolver::EndFlows(Arena<FlowId>& ended) {
  while (NextEnd() == present_) {
    const LinkId id = ends_.top().id;
    Bottleneck& link = bottlenecks_[id];
    ends_.Remove(0, [&](LinkId moved, uint32_t at) { bottlenecks_[moved].place_in_ends = at; });
    link.place_in_ends = kNowhere;
    AdvanceClock(id);
    // Times are rounded to the nearest picosecond.
    const double reached = std::max(link.first_finish, link.clock + shares_[id] / 2);
    double next_finish = kInfinity;
    for (size_t place = link.flows.size(); place-- > 0;) {
      const LimitedFlow limited = link.flows[place];
      if (limited.finish > reached) {
        next_finish = std::min(next_finish, limited.finish);
        continue;
      }
      link.flows[place] = link.flows.back();
      link.flows.pop_back();
      if (table_.statuses[limited.flow].bottleneck != id) continue;
      Unlimit(limited.flow);
      --table_.links[id].flows;
      for (const LinkId other : table_.LinksOf(table_.flows[limited.flow].route)) {
        if (other != id) RemoveLoad(other, shares_[id]);
      }
      ended.push_back(limited.flow);
    }
    link.first_finish = next_finish;
    LinkState& state = table_.links[id];
    if (state.flows == state.limited) state.spare = state.capacity;  // Sums drift.
    if (state.limited == 0) DropLostFlows(id);
    MarkStale(id);
    ScheduleEnd(id);
    MakeFirstEndExact();
  }
}

void MaxMinSolver::ScheduleEnd(LinkId id) {
  const auto moved = [&](LinkId link, uint32_t at) { bottlenecks_[link].place_in_ends = at; };
  Bottleneck& link = bottlenecks_[id];
  if (table_.links[id].limited == 0) {
    if (link.place_in_ends != kNowhere) ends_.Remove(link.place_in_ends, moved);
    link.place_in_ends = kNowhere;
    return;
  }
  link.end = std::max(present_, After(now_, (link.first_finish - link.clock) / shares_[id]));
  // An end moves a little with every update, so the heap gets an earlier time that lasts.
  const IndexedHeap<Picoseconds>::Entry earlier{link.end - (link.end - present_) / 8, id};
  if (link.place_in_ends == kNowhere) {
    ends_.Push(earlier, moved);
  } else if (link.end < ends_.at(link.place_in_ends).key) {
    ends_.Replace(link.place_in_ends, earlier, moved);
  }
}

void MaxMinSolver::MakeFirstEndExact() {
  while (!ends_.empty() && ends_.top().key != bottlenecks_[ends_.top().id].end) {
    const LinkId id = ends_.top().id;
    ends_.Replace(0, {bottlenecks_[id].end, id},
                  [&](LinkId link, uint32_t at) { bottlenecks_[link].place_in_ends = at; });
  }
}

}  // namespace hcclsim::internal
