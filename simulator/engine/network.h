// Starts and ends flows over links that they share max-min fairly.
//
// Most flows fit beside the others on all of their links. Such a flow reserves its peak rate from
// the moment that it is booked, and costs one event, for its end. Any other flow waits for an event
// at its start, and MaxMinSolver then finds the rates. If a reservation gets in the way before its
// flow has started, it is withdrawn, and that flow also waits for its start.
#pragma once

#include "simulator/engine/max_min_solver.h"

namespace hcclsim::internal {

class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  LinkId AddLink(double capacity);
  // Appends a link to `route`, which must be empty or the last one that was extended.
  void ExtendRoute(RouteRef& route, LinkId link) {
    if (route.links++ == 0) route.first = static_cast<uint32_t>(table_.route_links.size());
    table_.route_links.push_back(link);
  }
  std::span<const LinkId> LinksOf(RouteRef route) const { return table_.LinksOf(route); }

  // `start` is the present or later. `peak` is at most the capacity of each link.
  [[gnu::always_inline]] void Book(Picoseconds start, RouteRef route, double bytes, double peak,
                                   uint32_t tag) {
    const FlowId id = NewFlow();
    const std::span<const LinkId> links = LinksOf(route);
    const Picoseconds end = Fits(links, peak) ? After(start, bytes / peak) : kNever;
    table_.flows[id] = {bytes, peak, start, end, route, tag, static_cast<float>(bytes)};
    if (end == kNever) {
      starts_.Push(start, id);
      return;
    }
    const LinkState::Entry entry{id, table_.statuses[id].generation};
    LinkState* const states = table_.links.data();
    for (const LinkId link : links) {
      states[link].spare -= peak;
      table_.AddToList(states[link], entry);
    }
    ends_at_peak_.Push(end, id);
  }

  // The next instant at which a flow may start or end, or a solve is due.
  Picoseconds NextEvent() const {
    return std::min({starts_.Next(), ends_at_peak_.Next(), solver_.NextEnd(), solve_by_});
  }
  // Moves to `now`, which is at most NextEvent(), and appends the tags of the flows that end there.
  // Time may go back only while there is no flow.
  void AdvanceTo(Picoseconds now, Arena<uint32_t>& ended_tags);
  // Starts the flows that are booked for the present. Call it last in every instant.
  void StartFlows();

 private:
  [[gnu::always_inline]] FlowId NewFlow() {
    if (unused_flows_.empty()) [[unlikely]] {
      table_.flows.emplace_back();
      table_.statuses.emplace_back();
      return static_cast<FlowId>(table_.flows.size() - 1);
    }
    const FlowId id = unused_flows_.back();
    unused_flows_.pop_back();
    return id;
  }
  [[gnu::always_inline]] bool Fits(std::span<const LinkId> links, double peak) const {
    const double needed = peak * (1 - kRounding);
    for (const LinkId link : links) {
      if (table_.links[link].limited > 0 || table_.links[link].spare < needed) return false;
    }
    return true;
  }
  void EndFlowsAtPeak();
  void Start(FlowId id);
  void DelaySolve(FlowId changed);
  void Solve();

  Picoseconds now_ = 0;
  Picoseconds solve_by_ = kNever;  // kNever unless a solve waits
  Picoseconds waiting_since_ = 0;
  FlowTable table_;
  MaxMinSolver solver_{table_};
  Arena<FlowId> unused_flows_;
  EventQueue<FlowId> starts_;
  EventQueue<FlowId> ends_at_peak_;  // out of date where Flow::end differs
  // Scratch.
  Arena<FlowId> due_;
  Arena<FlowId> at_peak_;
  Arena<FlowId> postponed_;
};

}  // namespace hcclsim::internal
