// Turns BuildOptions::algorithm into the algorithms that run, by HCCL's rules where it leaves a
// choice. docs/algorithms.md lists the rules and their sources.
#pragma once

#include "hccl/collectives/collectives.h"
#include "hccl/collectives/hccl_algo.h"
#include "hccl/collectives/staging.h"
#include "hccl/collectives/topology.h"

namespace hcclsim {

struct Stage {
  static constexpr size_t kFlat = Topology::kLevels;

  size_t level = kFlat;
  const Algorithm* algorithm = nullptr;
  Staging staging = Staging::kAround;  // of the whole call; only the first stage's counts
};

struct Selection {
  Choice choice;
  std::vector<Stage> stages;        // one flat stage, or one for each level of more than one member
  bool synthesizes = false;         // the one stage has no algorithm until Synthesize has made it
  bool runs_vector_kernel = false;  // see Algorithm::vector_kernel
};

// Whether `algorithm` has the primitives that `op` needs of a level below the top.
bool ServesBelowTop(const Algorithm& algorithm, OpType op);
// Whether `options` ask for synthesis. An algorithm that is registered under that name wins.
bool AsksForSynthesis(const BuildOptions& options);
// Whether BuildOptions::algorithm is a name, or one for each level, and leaves HCCL no choice.
bool NamesAlgorithms(std::string_view text);

absl::StatusOr<Selection> Select(const Collective& collective, const Cluster& cluster,
                                 const Topology& topology, const BuildOptions& options);

}  // namespace hcclsim
