// How long the passes through a loop's body take when nothing else uses their links.
#pragma once

#include "simulator/runtime/ccu/step.h"

namespace hcclsim::ccu {

// The figures of this mode time every loop group.
inline constexpr ExpansionMode kModeOfLoops = ExpansionMode::kCcuMs;

// All times are picoseconds.
class LoopTime {
 public:
  LoopTime(const Cluster& cluster, Rank rank, std::span<const Step> body);

  // For which one slice holds the busiest link.
  double pace() const { return pace_; }
  // Of one pass that moves `slices` at once.
  double Trip(double slices) const;
  // For each step that waits, the latencies since the wait before it; 0 for the other steps.
  std::vector<double> Latencies() const;
  // Of `passes` such passes, which `copies` take in turn, each starting its pace after the last.
  double Total(uint64_t passes, uint64_t copies, double slices) const;

 private:
  struct TimedStep {
    const Step* step = nullptr;
    double fixed = 0;
    double for_each_slice = 0;
  };

  // When each step lets the next begin.
  std::vector<double> Timeline(double slices) const;

  std::vector<TimedStep> steps_;
  double pace_ = 0;
};

}  // namespace hcclsim::ccu
