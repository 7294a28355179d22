// Builds any of the 14 operators with HCCL's algorithms, or with your own.
//
//   absl::StatusOr<Built> built = BuildCollective(collective, cluster, {.algorithm = "mesh+nhr"});
#pragma once

#include <optional>
#include <string>

#include "hccl/algorithms/algorithm.h"
#include "hccl/builder/builder.h"
#include "tasks/progress_meter.h"

namespace hcclsim {

inline constexpr uint64_t kMaxTasks = 400'000'000;

struct BuildOptions {
  // "auto"; a name, run flat over all ranks; a name for each level, as in "mesh+nhr"; or an
  // HCCL_ALGO string.
  std::string algorithm = "auto";
  uint64_t buffsize = kDefaultBuffsize;  // HCCL_BUFFSIZE, in bytes: each half of the CCL buffer
  std::optional<ExpansionMode> mode;     // by default, as HCCL picks
  double split_ratio = 0.5;              // the mesh-first share of "parallel"
  WqeMode wqe_mode = WqeMode::kDbSend;   // for BuildCollective; a builder has its own
  uint64_t max_tasks = kMaxTasks;        // a larger call is refused, as ResourceExhausted
  const AlgorithmRegistry* registry = &AlgorithmRegistry::BuiltIn();
  // BuildCollective starts a phase on it. AppendCollective only lets it interrupt.
  ProgressMeter* progress = nullptr;
  // With `mode` AIV: a call that the vector cores cannot run is refused, and does not fall back.
  bool aiv_only = false;
  // Whether `split_ratio` was asked for. If not, HCCL's 950 algorithms work out their own.
  bool fixed_split_ratio = false;
};

// What runs, and why.
struct Choice {
  std::string name;  // as BuildOptions::algorithm takes it
  std::string reason;
  ExpansionMode mode = ExpansionMode::kHost;
  bool uses_split_ratio = false;
  std::string hccl_name;  // of the executor that HCCL would run; empty if the pick is not HCCL's
  std::string refusal;    // why HCCL itself would refuse this call; empty if it would not
};

// Appends one call, from its begin to its end, to the threads of its members. Nothing is appended
// when it fails: for an algorithm that does not fit, or a call that is too large.
absl::StatusOr<Choice> AppendCollective(ScheduleBuilder& builder, const Invocation& call,
                                        const BuildOptions& options = {});

struct Built {
  Schedule schedule;
  Choice choice;
};

// One call by all ranks of `cluster`.
absl::StatusOr<Built> BuildCollective(const Collective& collective, const Cluster& cluster,
                                      const BuildOptions& options = {});

// The collective that hccl_test runs for a `data_size` of `bytes`; `base` gives all but the counts.
absl::StatusOr<Collective> WithDataSize(Collective base, Rank ranks, uint64_t bytes);
// The same for a count: of every block, or of the one send from rank 0 to rank 1.
absl::StatusOr<Collective> WithCount(Collective base, Rank ranks, uint64_t count);
// The bytes that hccl_test divides by the time, and the factor from that rate to bus bandwidth.
uint64_t DataSizeOf(const Collective& collective, Rank ranks);
double BusFactor(OpType op, Rank ranks);

}  // namespace hcclsim
