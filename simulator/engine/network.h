// Flows over links, at max-min fair rates that are repaired after each change, never solved anew.
//
// A flow starts *free*: it runs at its peak rate and its end is a plain event. A link that is asked
// for more than it has takes over the flows that exceed its fair share. It then *owns* them: they
// all run at its level, on one virtual clock, so a change of level touches no end time. On its
// other links a flow is a *guest*. A link whose guests' load changes works out its level again,
// passes on only the difference, and takes over any guest that is now faster than its level. Lowest
// level first, this settles where every flow has a full link on which no other flow is faster,
// which is the max-min allocation.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simulator/engine/heaps.h"
#include "simulator/engine/instants.h"
#include "tasks/arena.h"

namespace hcclsim::internal {

// Rates are bytes per picosecond.
class Network {
 public:
  uint32_t AddLink(double capacity);

  // `peak` is finite and at most the capacity of each link. `capped` says that it is below them
  // all.
  void Start(std::span<const uint32_t> route, double bytes, double peak, bool capped, uint32_t tag);
  // Moves to `now`, which is at most NextEnd(), and appends the tags of the flows that end there.
  // Time may go back only while there is no flow.
  void AdvanceTo(Picoseconds now, std::vector<uint32_t>& ended);
  // A hint that a flow will soon start or end on `link`.
  void Prefetch(uint32_t link) const {
    __builtin_prefetch(&links_[link].guests);
    __builtin_prefetch(&loads_[link]);
  }
  // Call after an instant's changes and before NextEnd.
  void Settle();
  Picoseconds NextEnd() const {
    return std::min(free_ends_.Next(), link_ends_.empty() ? kNever : link_ends_.top().key);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr uint32_t kFree = kNone - 1;

  struct Flow {
    double bytes;  // while free: in all
    double peak;
    Picoseconds start;
    uint32_t owner;  // a link, kFree, or kNone once it has ended
    uint32_t heap_position;
    uint32_t tag;
    uint32_t first_crossing;  // `hops` of them, and one more for a link that stands for its cap
    uint16_t hops;
    bool capped;
    bool has_cap_link;
  };
  struct Crossing {
    uint32_t link;
    uint32_t flow;
    uint32_t guest_position;
    uint32_t pass_position;
  };
  struct Guest {
    uint32_t crossing;
    uint32_t owner;
  };
  // What passing on a change of level touches, kept apart so that it stays in cache.
  struct Load {
    double guests = 0;   // their summed rate
    double fastest = 0;  // at least the rate of the fastest guest
    double trigger = 0;  // the link needs a look once `guests` is above this
    double level = 0;    // the rate of each flow that it owns
  };
  struct Link {
    double capacity = 0;
    double served = 0;  // the virtual clock: bytes that an owned flow has moved
    Picoseconds served_at = 0;
    Picoseconds end = 0;  // of its first owned flow
    uint32_t end_position = kNone;
    std::vector<Guest> guests;
    IndexedHeap<double> owned;     // by the value of `served` at which each ends
    std::vector<uint32_t> passes;  // the other links of the owned flows
    std::vector<uint32_t> pass_crossings;
  };

  std::span<Crossing> CrossingsOf(const Flow& flow) {
    return {&crossings_[flow.first_crossing], size_t{flow.hops} + (flow.has_cap_link ? 1 : 0)};
  }
  uint32_t IdOf(const Crossing& crossing) const {
    return static_cast<uint32_t>(&crossing - crossings_.data());
  }
  double RateOf(const Guest& guest) const {
    return guest.owner == kFree ? flows_[crossings_[guest.crossing].flow].peak
                                : loads_[guest.owner].level;
  }
  Picoseconds FreeEndOf(const Flow& flow) const {
    return After(flow.start, flow.bytes / flow.peak);
  }

  uint32_t NewFlow(size_t hops);
  void Touch(uint32_t link);
  void AddLoad(uint32_t link, double change, double rate);
  void AddGuest(Crossing& crossing, uint32_t owner, double rate);
  void RemoveGuest(const Crossing& crossing, double rate);
  void AddPass(Link& owner, Crossing& crossing);
  void RemovePass(Link& owner, const Crossing& crossing);
  void SyncClock(uint32_t link);
  double Disown(uint32_t flow_id);
  void AddCapLink(uint32_t flow_id);
  void TakeOver(uint32_t link, uint32_t flow_id);
  void End(uint32_t flow_id, std::vector<uint32_t>& ended);
  double Urgency(uint32_t link) const;
  double FillLevel(uint32_t link);
  void SettleLink(uint32_t link);
  void ScheduleEnd(uint32_t link);
  void RefineFirstEnd();

  Picoseconds now_ = 0;
  Arena<Flow> flows_;
  Arena<Crossing> crossings_;
  std::vector<std::vector<uint32_t>> spare_flows_;  // by hops
  std::vector<Link> links_;
  Arena<Load> loads_;
  std::vector<uint32_t> spare_cap_links_;
  Instants<uint32_t> free_ends_;
  IndexedHeap<Picoseconds> link_ends_;  // lower bounds, of which the first is exact
  std::vector<uint32_t> started_;       // since the last Settle
  std::vector<uint32_t> touched_;       // links that are not yet in `unsettled_`
  NumberHeap unsettled_;                // a level above a link id
  std::vector<double> rates_;           // scratch, for FillLevel
  std::vector<uint32_t> batch_;         // scratch
};

}  // namespace hcclsim::internal
