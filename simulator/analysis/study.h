// One operator on one cluster over many sizes: a sweep, or a search for the best at each size.
#pragma once

#include <string>
#include <vector>

#include "hccl/collectives/collectives.h"
#include "simulator/engine/engine.h"

namespace hcclsim {

// hccl_test's -b, -e, -f and -i.
struct SizeRange {
  uint64_t first = 64 << 20;
  uint64_t last = 64 << 20;
  double factor = 0;             // above 1, or else unused
  std::optional<uint64_t> step;  // by default a tenth of the range
};
absl::StatusOr<std::vector<uint64_t>> SizesOf(const SizeRange& range);

// Shard `index` of `count`, from 1, takes every count-th size.
struct Shard {
  uint32_t index = 1;
  uint32_t count = 1;
};

// A user's own schedule, entered at its own size.
struct Entrant {
  std::string name;
  std::shared_ptr<const Schedule> schedule;
  uint64_t bytes = 0;
};

struct StudyPlan {
  Cluster cluster;
  Collective collective;  // without its size
  BuildOptions options;
  TimingMode timing = TimingMode::kDevice;
  std::vector<uint64_t> sizes;
  std::vector<std::string> algorithms;  // for a search, empty means all
  std::vector<Entrant> entrants;
  bool check = true;  // a sweep checks every point; a search always checks its winners
  Shard shard;
};

struct Point {
  uint64_t order = 0;  // of its size in the plan
  uint64_t bytes = 0;  // the size as asked
  std::string series;  // in a sweep the algorithm as asked; in a search "best", "settable",
                       // "default" or "entrant"
  std::string algorithm;
  std::string hccl_algo;  // of a "settable" point; empty when HCCL's own choice is best
  uint64_t buffsize = kDefaultBuffsize;
  double split_ratio = 0.5;
  bool uses_split_ratio = false;
  double time_us = 0;
  double bandwidth = 0;  // GB/s, as hccl_test counts it
  double bound_us = 0;
  std::string verdict;  // "success", "failed" or "NULL", as hccl_test prints it
  std::string skipped;  // why there is no time
  // Of a "best" or "settable" point: it beats the default by less than the model's usual error.
  bool within_error = false;
};

struct Study {
  bool is_search = false;
  OpType op = OpType::kAllReduce;
  DataType dtype = DataType::kFp32;
  Chip chip = Chip::kIdeal;
  Rank ranks = 0;
  uint32_t servers = 0;
  std::string fingerprint;  // of the plan, its shard apart
  Shard shard;
  std::vector<Point> points;  // by size, then by series
};

// These three start a phase on the meter of their BuildOptions.
absl::StatusOr<Study> Sweep(const StudyPlan& plan);
absl::StatusOr<Study> Tune(const StudyPlan& plan);

// The fastest valid way to run `collective`, at the buffer size of `options`.
absl::StatusOr<BuildOptions> BestOptions(const Collective& collective, const Cluster& cluster,
                                         const BuildOptions& options, TimingMode timing);
// The same for a communicator of some of the cluster's ranks. It starts no phase.
absl::StatusOr<BuildOptions> BestOptionsAmong(std::span<const Rank> members,
                                              const Collective& collective, const Cluster& cluster,
                                              const BuildOptions& options, TimingMode timing);

// "auto", every algorithm that runs `op` flat and, over several servers, every combination of
// levels.
std::vector<std::string> AllAlgorithmsFor(OpType op, const Cluster& cluster,
                                          const AlgorithmRegistry& registry);

// A study as JSON, which is also how shards are stored; and whole studies from all of their shards.
std::string StudyJson(const Study& study);
absl::StatusOr<Study> ReadStudy(std::string_view text, std::vector<std::string>& warnings);
absl::StatusOr<Study> MergeShards(std::vector<Study> shards);

}  // namespace hcclsim
