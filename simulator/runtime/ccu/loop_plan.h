// How the loops of a group are run: slice by slice, or as a summary.
//
// A loop tiles if its slices lie end to end, and byte x of each range meets only byte x of the
// others. Its body may then move many slices at once, through stand-ins for the CCU's buffers, and
// leaves the same bytes with the same races. A summary makes a few such passes, in one of
// two ways that both keep the loop's time:
// - If the copies are many enough to fill a link, fewer copies take equal passes in turn.
// - Otherwise latency counts too. Then every copy stays, and each pass pays the latencies of all of
//   its slices.
#pragma once

#include "simulator/runtime/ccu/loop_time.h"

namespace hcclsim::ccu {

struct Loop {
  std::vector<Step> body;
  uint64_t iterations = 1;
  uint64_t iteration_step = 0;  // bytes
  uint64_t copies = 1;
  uint64_t copy_step = 0;    // bytes
  uint64_t buffer_step = 0;  // buffers
  uint64_t event_step = 0;

  uint64_t slices() const { return copies * iterations; }
  uint64_t LastOffset() const {
    return (copies - 1) * copy_step + (iterations - 1) * iteration_step;
  }
};

// Whether each pass waits for every bit that it sets, and for no other. Then nothing orders one
// copy of the loop with another.
bool AwaitsItsOwnMoves(const Loop& loop);

// A fault if two copies share an event's bit, or a buffer that one writes. `culprit` becomes the
// site of such a step. Every loop must await its own moves.
absl::Status CheckCopiesAreApart(std::span<const Loop> loops, SiteId& culprit);

// Whether the kernel may read what `loops` leave in its buffers, which start at `first_buffer`.
bool NeedsLeftBuffers(const Trace& trace, std::span<const Loop> loops, Address first_buffer);

class LoopPlan {
 public:
  struct Setting {
    bool may_summarise = false;
    bool beside_other_moves = false;  // of its rank, whose share of a link depends on its copies
  };

  // `loop` must outlive the plan.
  LoopPlan(const Loop& loop, const Cluster& cluster, Rank rank, Setting setting);

  const Loop& loop() const { return *loop_; }
  uint64_t copies() const { return copies_; }  // that run
  uint64_t passes() const { return passes_; }  // of all of them
  // Empty after the copy's last.
  std::optional<Pass> PassOf(uint64_t copy, uint64_t turn) const;
  // Copies start one after another, so that they are at different steps.
  Picoseconds DelayOf(uint64_t copy) const;
  // The latencies that a pass leaves out, up to the wait at `step` of the body.
  Picoseconds PaddingOf(uint64_t turn, size_t step) const;

  uint64_t StandInBytes() const { return copies_ * buffers_.bytes * stretch_; }
  void SetStandIn(Address address) { stand_in_ = address; }

 private:
  bool Fits(uint64_t copies, uint64_t stretch) const;
  bool PlanFewerCopies(const LoopTime& time);
  bool PlanPaddedPasses(const LoopTime& time, uint64_t fewest_turns);

  const Loop* loop_;
  uint64_t copies_;
  uint64_t passes_;
  double delay_ = 0;  // picoseconds
  // All below are of a summary.
  uint64_t slice_bytes_ = 0;
  uint64_t stretch_ = 0;  // the most slices of one pass
  Range buffers_;         // that one copy of the loop uses
  Address stand_in_ = 0;
  std::vector<double> paddings_;  // by step; empty unless it is padded
};

}  // namespace hcclsim::ccu
