// The calls that each rank makes, in order. docs/workloads.md has the rules.
//
//   Workload workload = *Workload::Create(8);
//   const CommId pair = *workload.AddComm("pair", {0, 1});
//   workload.Add(Compute{120 * kMicrosecond}, {.name = "matmul"});
//   workload.Add(RankCall{.op = OpType::kAllReduce, .count = 4096}, {.comm = pair, .stream = 1});
#pragma once

#include <absl/container/flat_hash_map.h>

#include <variant>

#include "hccl/workload/rank_call.h"
#include "tasks/schedule.h"

namespace hcclsim {

// Holds a stream, or with `on_host` the thread that launches, for a time.
struct Compute {
  Picoseconds time = 0;
  bool on_host = false;
};
// A named instant, or the end of a training step.
struct Mark {
  bool ends_step = false;
};
// Holds a stream until all that its rank has queued so far on another is done.
struct StreamWait {
  uint32_t stream = 0;
};

struct Placement {
  CommId comm = 0;          // the world
  std::vector<Rank> ranks;  // world ranks; empty: all members of `comm`
  uint32_t stream = 0;
  std::string name;
  std::optional<Picoseconds> launch;  // in place of the workload's
  uint32_t line = 0;                  // in a file
  std::string algorithm;              // of a collective, in place of the workload's
};

class Workload {
 public:
  using Action = std::variant<RankCall, Compute, Mark, StreamWait>;
  struct Entry {
    Action action;
    Placement placement;
  };
  struct Settings {
    std::string name = "workload";
    Picoseconds launch = 0;     // the host's time to queue each call and compute step
    uint64_t bucket_bytes = 0;  // neighbouring AllReduces fuse up to this size
    uint64_t repeat = 1;
  };

  static constexpr uint32_t kMostStreams = 4096;

  static absl::StatusOr<Workload> Create(Rank ranks);

  absl::StatusOr<CommId> AddComm(std::string name, std::vector<Rank> members);
  // Checks all that one rank could know. Faults between ranks are found when the workload is built.
  absl::Status Add(Action action, Placement placement = {});
  Settings& settings() { return settings_; }

  const Settings& settings() const { return settings_; }
  Rank ranks() const { return static_cast<Rank>(comms_[0].members.size()); }
  const std::vector<Communicator>& comms() const { return comms_; }
  absl::StatusOr<CommId> FindComm(std::string_view name) const;
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Rank>& RanksOf(const Entry& entry) const {
    return entry.placement.ranks.empty() ? comms_[entry.placement.comm].members
                                         : entry.placement.ranks;
  }
  Rank PositionOf(CommId comm, Rank member) const { return positions_.at({comm, member}); }

 private:
  Workload() = default;

  Settings settings_;
  std::vector<Communicator> comms_;
  absl::flat_hash_map<std::string, CommId> comm_ids_;
  absl::flat_hash_map<std::pair<CommId, Rank>, Rank> positions_;
  std::vector<Entry> entries_;
};

// Whether the text's first line says that it is a workload file.
bool IsWorkloadFile(std::string_view text);
// An error names its line. Keys that mean nothing here are ignored, each with a warning.
absl::StatusOr<Workload> ReadWorkloadFile(std::string_view text,
                                          std::vector<std::string>& warnings);

}  // namespace hcclsim
