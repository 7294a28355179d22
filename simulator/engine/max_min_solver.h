// Keeps the flows of a FlowTable at their max-min fair rates, over routes of any length.
//
// Rates are max-min fair when each flow runs at its peak, or has a full link on which no other flow
// is faster. That link is its bottleneck, and all flows that it *limits* run at its *share*: its
// spare capacity divided by their number. They advance on one clock that counts bytes, so a new
// share changes no flow's record.
//
// After a change, only the links that it touched are updated. An update works out the link's share,
// becomes the bottleneck of any flow that is faster than that, lets go of any whose peak is below
// it, and passes the change of rate on to the other links of its flows, which may then need an
// update too. Going from the lowest share upwards, few links are updated twice.
//
// In dense traffic one change reaches most links, ever more faintly. Two rules bound the work
// there:
// - A link keeps its share until that is wrong by its tolerance. The differences add up in its
// spare
//   capacity, so none is lost.
// - One solve serves all the starts and ends of a short time. Each link's new share then counts
// from
//   when its load changed, so the wait itself costs its flows no bytes.
#pragma once

#include <bit>
#include <limits>
#include <vector>

#include "simulator/engine/flow_table.h"
#include "simulator/engine/heaps.h"

namespace hcclsim::internal {

class MaxMinSolver {
 public:
  // Traffic is dense from when this many flows have a bottleneck until a quarter as many do.
  static constexpr size_t kDenseFlows = 256;

  explicit MaxMinSolver(FlowTable& table) : table_(table) {}

  // Call it for each link of the table, in order.
  void AddLink();

  void AdvanceTo(Picoseconds now) { present_ = now_ = now; }

  // Adds `change` to the rate at which a flow that `link` does not limit crosses it. `rate` is the
  // flow's new rate.
  [[gnu::always_inline]] void ChangeLoad(LinkId link, double change, double rate) {
    const double spare = table_.links[link].spare -= change;
    Trigger& trigger = triggers_[link];
    trigger.fastest = std::max(trigger.fastest, rate);
    // One branch, since a processor could not predict three.
    const int faults = int{spare < trigger.least_spare} + int{spare > trigger.most_spare} +
                       int{rate > trigger.most_rate};
    if (faults > 0) [[unlikely]] {
      MarkStale(link);
    }
  }
  // Takes a flow that runs at `rate` off a link that does not limit it.
  [[gnu::always_inline]] void RemoveLoad(LinkId id, double rate) {
    LinkState& link = table_.links[id];
    --link.flows;
    if (link.limited > 0) [[unlikely]] {
      ChangeLoad(id, -rate, 0);
    } else {
      link.spare = link.flows == 0 ? link.capacity : link.spare + rate;  // Sums drift.
    }
  }

  // When the first flow with a bottleneck ends, or earlier.
  Picoseconds NextEnd() const { return ends_.empty() ? kNever : ends_.top().key; }
  // Takes the flows with a bottleneck that end now off their links, and appends them.
  void EndFlows(Arena<FlowId>& ended);

  bool dense() const { return tolerant_ && limited_flows_ >= kDenseFlows / 4; }
  bool solved() const { return newly_stale_.empty(); }
  bool IsOnStaleLink(FlowId flow) const;
  // In dense traffic, call it for a flow that has just started or ended. It gives the time until
  // which Solve may wait.
  Picoseconds NoteChange(FlowId id);
  // Whether the flow of NextEnd may be too short to end on rates that are `waited` old.
  bool NextEndNeedsSolve(Picoseconds waited) const;
  // Makes the rates right. Appends the flows that are back at their peak, and those that have yet
  // to start and were taken off their links to make room.
  void Solve(Arena<FlowId>& at_peak, Arena<FlowId>& postponed);

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  // A link needs no update while its spare capacity and its other flows stay in these bounds.
  struct Trigger {
    double least_spare = -kInfinity;
    double most_spare = kInfinity;
    double most_rate = kInfinity;
    double fastest = 0;  // no flow that it does not limit is faster
  };
  struct LimitedFlow {
    double finish;  // the link's clock when the flow ends
    FlowId flow;
  };
  // A limited flow on one of its other links.
  struct Crossing {
    LinkId link;
    FlowId flow;
  };
  struct Bottleneck {
    double clock = 0;  // the bytes that a flow at its share has moved, up to `clock_time`
    double first_finish = kInfinity;
    double least_peak = kInfinity;  // at most that of any flow that it limits
    Picoseconds clock_time = 0;
    Picoseconds end = 0;      // of its first flow
    Picoseconds changed = 0;  // while it is stale: the mean time of its `changes`, or of the cause
    uint32_t changes = 0;
    uint32_t place_in_ends = UINT32_MAX;
    float least_size = std::numeric_limits<float>::infinity();  // as `least_peak`
    bool stale = false;
    bool has_lost_flows = false;  // the two lists hold flows that it no longer limits
    std::vector<LimitedFlow> flows;
    std::vector<Crossing> crossings;
  };
  struct FasterFlow {
    double rate;
    FlowId flow;
  };

  // What the links that Refill has filled leave of a link.
  struct Filling {
    double capacity = 0;
    uint32_t flows = 0;
    bool filled = false;
  };

  // Positive floats sort as their bits do.
  static uint64_t KeyOf(LinkId link, double share) {
    return uint64_t{std::bit_cast<uint32_t>(static_cast<float>(share))} << 32 | link;
  }

  // max_min_solver.cc: the shares.
  void MarkStale(LinkId link);
  double LikelyShare(LinkId link) const;
  void AdjustTolerance();
  double ToleranceOf(const LinkState& link) const;
  void Update(LinkId link, Arena<FlowId>& at_peak, Arena<FlowId>& postponed);
  double FairShare(LinkId link, Arena<FlowId>& postponed);
  bool Postpone(FlowId id, Arena<FlowId>& postponed);
  double FindFasterFlows(LinkId link, double bar, Arena<FlowId>& postponed);
  void SetShare(LinkId link, double share);
  void PassOnShare(LinkId id, double share) {
    const double change = share - std::exchange(shares_[id], share);
    for (const Crossing other : bottlenecks_[id].crossings) ChangeLoad(other.link, change, share);
  }
  void SetTrigger(LinkId link);

  // refill.cc: the order for a change that reaches nearly all bottlenecks.
  size_t UpdatesBeforeRefill() const;
  void Refill();
  void Fill(LinkId link, double share);

  // bottlenecks.cc: which link limits which flow, and when those flows end.
  void AdvanceClock(LinkId id) {
    Bottleneck& link = bottlenecks_[id];
    link.clock += shares_[id] * static_cast<double>(now_ - link.clock_time);
    link.clock_time = now_;
  }
  void Limit(LinkId link, FasterFlow flow);
  void LimitFasterFlows(LinkId link);
  double Unlimit(FlowId flow);
  void ReleaseFlowsAtPeak(LinkId link, double share, Arena<FlowId>& at_peak);
  void DropLostFlows(LinkId link);
  void ScheduleEnd(LinkId link);
  void MakeFirstEndExact();

  FlowTable& table_;
  Picoseconds present_ = 0;
  Picoseconds now_ = 0;  // the present; during an update, when that link changed
  bool tolerant_ = false;
  size_t limited_flows_ = 0;
  // By link.
  Arena<Trigger> triggers_;
  Arena<double> shares_;
  std::vector<Bottleneck> bottlenecks_;
  std::vector<Filling> fillings_;

  IndexedHeap<Picoseconds> ends_;   // of each bottleneck, a time at or before its end
  Arena<LinkId> newly_stale_;       // not yet in `stale_`
  NumberHeap stale_;                // a likely share above a link's id
  Arena<FasterFlow> faster_flows_;  // than the share that FairShare has just given
};

}  // namespace hcclsim::internal
