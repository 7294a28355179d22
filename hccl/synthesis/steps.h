// Cuts routed flows into steps of about equal length, which keep the busiest links full.
#pragma once

#include "hccl/synthesis/routing.h"

namespace hcclsim::synthesis {

// Bytes `begin` to `end` of a demand, on one hop. The last `end` may lie past the demand's size.
struct StepMove {
  uint32_t step = 0;
  uint32_t flow = 0;
  uint32_t demand = 0;
  Rank from = 0;
  Rank to = 0;
  bool over_switch = false;
  bool from_origin = false;
  bool to_leaf = false;  // the receiver passes these bytes on to nobody
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct StepPlan {
  std::vector<StepMove> moves;  // by step; a member passes data on only in a later step
  std::vector<Extent> flows;    // the bytes of each within its demand
  uint64_t granule = 0;         // a power of two that divides all of these offsets
  uint32_t steps = 0;
  double time_us = 0;  // an estimate
};

struct StepOptions {
  double steps = 1;  // for the bytes of the busiest link; with 0, a step has no limit
  // Origins give out an equal share of each flow in each step, as in a pipeline. Otherwise whole
  // flows go one after another, which needs fewer transfers.
  bool paced = false;
};

StepPlan CutIntoSteps(const PairGraph& graph, std::span<const Demand> demands,
                      const Routing& routing, const StepOptions& options);

}  // namespace hcclsim::synthesis
