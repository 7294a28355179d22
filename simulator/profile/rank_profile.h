// All that one rank did, and the writers of its files. Private to this package.
#pragma once

#include <optional>

#include "hccl/text/file.h"
#include "simulator/profile/names.h"

namespace hcclsim::profile {

struct Step {
  Interval time;
  bool marked = true;  // false for the work after the last mark
  std::optional<Nanoseconds> forward_start;
  std::optional<Nanoseconds> backward_end;
};

// Sorted, and no two touch.
using Intervals = std::vector<Interval>;
Intervals Union(Intervals intervals);
Intervals Minus(const Intervals& from, const Intervals& taken);
Nanoseconds LengthWithin(const Intervals& intervals, Interval window);

struct Overlap {
  Intervals computing;
  Intervals communication;
  Intervals not_overlapped;
  Intervals free;
};

struct RankProfile {
  const Resources& resources;
  const CallTracker& names;
  std::string_view model_name;
  Rank rank = 0;
  uint32_t device = 0;
  uint64_t hccl_bytes = 0;        // of the buffers that are not the caller's
  std::vector<CallRecord> calls;  // by start
  std::vector<TaskRecord> tasks;  // by start, with compute steps and marks
  std::vector<TaskRecord> read_by_peers;

  // Set by Analyse.
  std::vector<Step> steps;  // at least one
  Overlap overlap;
  std::vector<std::vector<const TaskRecord*>> tasks_of_call;
  absl::flat_hash_map<std::pair<CommId, Rank>, Rank> positions;

  void Analyse();
  size_t StepAt(Nanoseconds time) const;
  bool has_steps() const { return steps[0].marked; }
  // In the call's communicator; kEveryRank for none.
  Rank PositionOf(const CallRecord& call, Rank world_rank) const;
};

struct Table {
  std::string header;
  std::vector<std::string> rows;
};

struct Summary {
  std::string_view stem;
  std::string_view factory_name;
  Table (*make)(const RankProfile& profile);
};
std::span<const Summary> Summaries();

// PyTorch's forms.
Table KernelDetails(const RankProfile& profile);
Table ModuleMemoryInMegabytes(const RankProfile& profile);
Table StepTraceTime(const RankProfile& profile);

void WriteTimeline(const RankProfile& profile, Output& out);
void WritePerfettoEvents(const RankProfile& profile, uint64_t& rows_used,
                         Output& out);  // each after a comma

// By step as PyTorch writes them, or flat as msprof does.
enum class Nesting : uint8_t { kByStep, kFlat };
void WriteCommunication(const RankProfile& profile, Nesting nesting, Output& out);
void WriteCommunicationMatrix(const RankProfile& profile, Nesting nesting, Output& out);

// Makes `folder` and all in it.
absl::Status WriteRankFolder(const RankProfile& profile, const std::string& folder);

}  // namespace hcclsim::profile
