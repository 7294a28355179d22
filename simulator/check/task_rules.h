// The rules that each task must keep by itself: bounds, overlap, and what the cluster can do.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "hccl/cluster/cluster.h"
#include "simulator/check/finding_log.h"
#include "simulator/check/progress.h"

namespace hcclsim::check {

class TaskRules {
 public:
  TaskRules(const Resources& resources, Cluster cluster, FindingLog& log, Progress& progress);

  void CheckSegment(const Segment& segment, TaskNumber first);
  // The numbers of ranks, streams and notifies.
  void CheckTotals();

 private:
  // A task or request under inspection.
  struct Subject {
    const Segment& segment;
    Task task;
    Rank rank = 0;
    TaskNumber number = 0;
    uint32_t request = kNoId;
  };

  void CheckTask(const Subject& subject);
  void CheckMove(const Subject& subject);
  void CheckMoveOnChip(const Subject& subject, const Move& move);
  void CheckBounds(const Subject& subject, Range range);
  bool may_lack_links() const { return has_limits_ || has_own_wiring_; }
  bool Connects(Rank from, Rank to, Transport transport);
  void CheckLink(const Subject& subject, Rank peer, Transport transport);
  void CheckCount(std::string_view what, const std::vector<uint64_t>& counts, uint64_t most);
  void Report(const Subject& subject, FindingKind kind, std::string_view likeness,
              absl::FunctionRef<std::string()> message);

  const Resources& resources_;
  const Cluster cluster_;
  FindingLog& log_;
  Progress& progress_;
  const Chip chip_;
  const bool has_limits_;
  // A graph, or links with faults. Each pair of ranks then costs a search, so answers are kept.
  const bool has_own_wiring_;
  absl::flat_hash_map<std::tuple<Rank, Rank, Transport>, bool> connects_;
  std::vector<bool> open_to_peers_;  // by buffer: a zero-copy call has used it
  std::vector<bool> counts_;         // by notify
};

}  // namespace hcclsim::check
