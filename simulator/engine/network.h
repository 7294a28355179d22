// Flows over links, at max-min fair rates that are repaired after each change.
//
// A flow starts *free*: it runs at its peak rate and its end is a plain event. A link that is asked
// for more than it has takes over the flows that exceed its fair share. It then *owns* them: they
// all run at its level, on one virtual clock, so a change of level touches no end time. On its
// other links a flow is a *guest*. A link whose guests' load changes works out its level again,
// passes on only the difference, and takes over any guest that is now faster than its level. Lowest
// level first, this settles where every flow has a full link on which no other flow is faster,
// which is the max-min allocation. Where repairs cost too much, a Ladder takes the flows for a
// while.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "simulator/engine/heaps.h"
#include "simulator/engine/instants.h"
#include "simulator/engine/ladder.h"
#include "tasks/arena.h"

namespace hcclsim::internal {

// Rates are bytes per picosecond.
class Network {
 public:
  struct Demand {
    double bytes = 0;
    double peak = 0;  // finite, and at most the capacity of each link
    uint32_t tag = 0;
    bool capped = false;  // whether `peak` is below them all
  };

  uint32_t AddLink(double capacity);

  // `start` may lie in the past, if the flow has had its links to itself since.
  void Start(std::span<const uint32_t> route, const Demand& demand, Picoseconds start);
  // Moves to `now`, which is at most NextEnd(), and appends the tags of the flows that end there.
  // Time may go back only while there is no flow.
  void AdvanceTo(Picoseconds now, Arena<uint32_t>& ended);
  // Call after an instant's changes and before NextEnd.
  void Settle();
  Picoseconds NextEnd() const {
    if (ladder_ != nullptr) return ladder_->NextEnd();
    return std::min(free_ends_.Next(), link_ends_.empty() ? kNever : link_ends_.top().key);
  }

  bool Idle(uint32_t link) const {
    if (ladder_ != nullptr) return ladder_->Idle(link);
    return links_[link].guests.empty() && links_[link].owned == 0;
  }
  bool on_ladder() const { return ladder_ != nullptr; }
  // A hint that a flow will soon start or end on `link`.
  void Prefetch(uint32_t link) const {
    __builtin_prefetch(&links_[link].guests);
    __builtin_prefetch(&loads_[link]);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr uint32_t kFree = kNone - 1;
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  // The values of Load::weight for a link that any change alerts, and for one that is alerted.
  static constexpr double kAnyChange = kInfinity;
  static constexpr double kAlerted = -kInfinity;

  struct Flow {
    double bytes;
    Picoseconds start;
    double peak;
    uint32_t tag;
    uint32_t first_crossing;  // `hops` of them, and room for one on a link that stands for its cap
    uint16_t hops;
    bool needs_cap_link;  // once it is owned
    bool free;

    bool fits_ladder() const { return hops == 2 && !needs_cap_link; }
  };
  // A flow on one of its links.
  struct Crossing {
    uint32_t link;
    uint32_t next;            // the crossings of a flow form a ring
    uint32_t guest_position;  // both mean nothing on the link that owns the flow
    uint32_t pass_position;
  };
  struct Guest {
    uint32_t crossing;
    uint32_t owner;  // a link, or kFree
  };
  // An owned flow's crossing of another link.
  struct Pass {
    double finish;  // the value of the owner's virtual clock at which the flow ends
    uint32_t crossing;
  };
  // What passing on a change of level touches, kept apart so that it stays in cache.
  struct Load {
    double spare = 0;    // the capacity that its guests leave
    double fastest = 0;  // at least the rate of the fastest guest
    double weight = 0;   // the link is alerted once `spare` is below `fastest` times this
    double level = 0;    // the rate of each flow that it owns
  };
  struct Link {
    double capacity = 0;
    double settled_spare = 0;  // Load::spare when `level` was worked out
    double served = 0;         // the virtual clock: bytes that an owned flow has moved
    double first_finish = kInfinity;
    Picoseconds served_at = 0;
    Picoseconds end = 0;  // of its first owned flow
    uint32_t end_position = kNone;
    uint32_t owned = 0;
    uint32_t rounds_left = 0;  // in `recent_`; 0 when it is not there
    std::vector<Guest> guests;
    std::vector<Pass> passes;
    std::vector<uint32_t> passed_links;  // by pass
  };
  struct Candidate {
    double rate;
    Guest guest;
  };

  // network.cc: who owns which flow, and when flows end.
  uint32_t NewFlow(size_t hops);
  void Admit(std::span<const uint32_t> route, const Demand& demand, Picoseconds start);
  Picoseconds FreeEndOf(const Flow& flow) const {
    return After(flow.start, flow.bytes / flow.peak);
  }
  double FreeBytesLeft(const Flow& flow) const {
    return flow.bytes - flow.peak * static_cast<double>(now_ - flow.start);
  }
  void AddGuest(uint32_t crossing, uint32_t owner, double rate);
  void RemoveGuest(uint32_t crossing, double rate);
  void AddPass(Link& owner, uint32_t crossing, double finish);
  void RemovePass(Link& owner, uint32_t crossing);
  double Disown(uint32_t link, uint32_t crossing);
  double Capture(uint32_t crossing);
  void TakeOver(uint32_t link, const Candidate& candidate);
  void Retire(uint32_t flow, Arena<uint32_t>& ended);
  void EndFreeFlows(Arena<uint32_t>& ended);
  void EndOwnedFlows(uint32_t link, Arena<uint32_t>& ended);
  void ScheduleEnd(uint32_t link);
  void RefineFirstEnd();

  // fair_shares.cc: the levels.
  static double WeightOf(const Link& link) {
    return link.owned * (1 / kRateSlack) + (1 - kRateSlack);
  }
  uint64_t Urgency(uint32_t link) const;
  double FillLevel(uint32_t link);
  void SettleLink(uint32_t link);
  void SettleLinks();
  void SortRecent();

  // handover.cc: to a Ladder and back.
  void ConsiderLadder();
  void SettleLadder();
  void EndLadder();
  void AdmitAll(std::span<const Ladder::Flow> flows);
  void SettleArrivals();
  void BeginLadder(std::span<const Ladder::Flow> flows);

  void Alert(uint32_t link) {
    if (loads_[link].weight == kAlerted) return;
    loads_[link].weight = kAlerted;
    alerted_.push_back(link);
  }
  void AddLoad(uint32_t link, double change, double rate) {
    Load& load = loads_[link];
    load.spare -= change;
    load.fastest = load.fastest > rate ? load.fastest : rate;
    if (load.spare < load.fastest * load.weight) [[unlikely]] {
      Alert(link);
    }
  }
  void SyncClock(uint32_t id) {
    Link& link = links_[id];
    link.served += loads_[id].level * static_cast<double>(now_ - link.served_at);
    link.served_at = now_;
  }

  Picoseconds now_ = 0;
  Arena<Flow> flows_;
  Arena<Crossing> crossings_;
  Arena<uint32_t> flow_of_;                         // by crossing
  std::vector<std::vector<uint32_t>> spare_flows_;  // by hops
  std::vector<Link> links_;
  Arena<Load> loads_;
  std::vector<uint32_t> spare_cap_links_;
  Instants<uint32_t> free_ends_;
  IndexedHeap<Picoseconds> link_ends_;  // lower bounds, of which the first is exact
  std::vector<uint32_t> started_;       // since the last Settle
  std::vector<uint32_t> alerted_;       // links that are not yet in `unsettled_`
  // These two hold a level above a link id.
  NumberHeap unsettled_;
  std::vector<uint64_t> recent_;       // owners that changed lately, lowest first
  std::vector<Candidate> candidates_;  // what FillLevel leaves
  Arena<uint32_t> batch_;              // scratch

  std::unique_ptr<Ladder> ladder_;  // while it has the flows
  Arena<Ladder::Flow> arrivals_;    // on an empty network, since the last Settle
  size_t live_flows_ = 0;
  size_t irregular_flows_ = 0;  // that do not fit a Ladder
  uint64_t repair_cost_ = 0;    // of this round, in rough nanoseconds
  double credit_ = 0;           // toward a Ladder, or what it has left
};

}  // namespace hcclsim::internal
