// Makes an algorithm for one call on one cluster. docs/synthesis.md has the method.
#pragma once

#include "hccl/algorithms/algorithm.h"
#include "hccl/cluster/cluster.h"
#include "tasks/progress_meter.h"

namespace hcclsim {

inline constexpr std::string_view kSynth = "synth";
inline constexpr Rank kMostSynthRanks = 1024;

struct SynthesisRequest {
  const Collective& collective;
  const Cluster& cluster;
  const std::vector<Rank>& ranks;  // of the members
  const Plan::Setting& setting;    // of the plans that the algorithm will be given
  ExpansionMode mode = ExpansionMode::kHost;
  uint64_t most_tasks = 0;
  ProgressMeter* progress = nullptr;
};

// It has the one primitive that the call needs, runs flat, and serves one thread. Its actions name
// peers as synthesis::PeerOf does.
absl::StatusOr<Algorithm> Synthesize(const SynthesisRequest& request);

}  // namespace hcclsim
