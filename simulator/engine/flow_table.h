// The flows in flight and the links that they cross: the state that Network and MaxMinSolver share.
//
// A *flow* is the bytes of one move on one route. It runs at its *peak* rate, which is the lowest
// of its links' capacities and its own cap, unless it has a *bottleneck*: a full link that holds it
// to that link's fair share. Rates are bytes per picosecond.
#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "simulator/engine/event_queue.h"

namespace hcclsim::internal {

using FlowId = uint32_t;
using LinkId = uint32_t;
inline constexpr LinkId kNoLink = UINT32_MAX;

// Rates this close count as equal, so that rounding never makes a link look overloaded.
inline constexpr double kRounding = 1e-11;

// A run of FlowTable::route_links. No link is on it twice.
struct RouteRef {
  uint32_t first = 0;
  uint32_t links = 0;
};

struct Flow {
  // At its peak: what it has left at `since`. With a bottleneck: that link's MaxMinSolver clock at
  // which it ends.
  double bytes = 0;
  double peak = 0;
  Picoseconds since = 0;     // after the present, if it has yet to start
  Picoseconds end = kNever;  // kNever unless an event will end it at its peak
  RouteRef route;
  uint32_t tag = 0;
  float size = 0;  // all of its bytes
};

// Apart from Flow, because a scan of a link's flows reads only this.
struct FlowStatus {
  uint32_t generation = 0;  // grows each time that the flow is taken off its links
  LinkId bottleneck = kNoLink;
};

inline constexpr size_t kFewEntries = 4;

struct alignas(64) LinkState {
  // A flow leaves without a search of its links' lists. Its entries are then out of date.
  struct Entry {
    FlowId flow;
    uint32_t generation;
  };

  double capacity = 0;
  double spare = 0;      // the capacity less the rates of the flows that this link does not limit
  uint32_t flows = 0;    // that are on it
  uint32_t limited = 0;  // those of them whose bottleneck it is
  absl::InlinedVector<Entry, kFewEntries> entries;

  bool overloaded() const { return spare < -kRounding * capacity; }
};

struct FlowTable {
  std::span<const LinkId> LinksOf(RouteRef route) const {
    return {route_links.data() + route.first, route.links};
  }
  bool IsCurrent(LinkState::Entry entry) const {
    return statuses[entry.flow].generation == entry.generation;
  }

  [[gnu::always_inline]] void AddToList(LinkState& link, LinkState::Entry entry) {
    if (link.flows++ == 0 && !link.entries.empty()) [[likely]] {
      link.entries.front() = entry;
      return;
    }
    // On a link with few flows, there is nearly always an old entry to replace.
    if (link.entries.size() <= kFewEntries) {
      for (LinkState::Entry& old : link.entries) {
        if (IsCurrent(old)) continue;
        old = entry;
        return;
      }
    }
    if (link.entries.size() >= 2 * link.flows) DropOldEntries(link);
    link.entries.push_back(entry);
  }
  void DropOldEntries(LinkState& link) const {
    link.entries.erase(std::remove_if(link.entries.begin(), link.entries.end(),
                                      [&](LinkState::Entry entry) { return !IsCurrent(entry); }),
                       link.entries.end());
  }

  Arena<Flow> flows;
  Arena<FlowStatus> statuses;  // by flow
  std::vector<LinkState> links;
  Arena<LinkId> route_links;
};

}  // namespace hcclsim::internal
