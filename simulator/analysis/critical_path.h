// The chain of tasks that decides a run's time, and what that time is spent on.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <string>
#include <vector>

#include "simulator/engine/engine.h"

namespace hcclsim {

// kWire is a transfer's latency and its bytes alone on their links; kContention is what sharing
// them adds, and kAlignment what unaligned addresses add. kReduce is local: an inline reduce
// counts as wire.
enum class Expense : uint8_t {
  kLaunch,
  kHandshake,
  kWire,
  kContention,
  kLocalCopy,
  kReduce,
  kCompute,
  kAlignment
};

template <>
struct EnumNames<Expense> {
  static constexpr std::string_view kEnum = "Expense";
  static constexpr std::array<std::string_view, 8> kMembers = {
      "launch", "handshake", "wire", "contention", "local_copy", "reduce", "compute", "alignment"};
};

struct CriticalPath {
  std::array<Picoseconds, 8> expenses = {};  // by Expense; they sum to the run's time
  std::vector<uint64_t> spans;               // TaskSpan::id, in order of time
  uint64_t transfers = 0;                    // among them
  std::vector<Rank> ranks;                   // in the order in which the path first visits them
};

// Give it to the engine as an observer. It keeps only the spans that can still hold up a later one,
// and their chains of causes.
class CriticalPathFinder : public Observer {
 public:
  // It drops the others no sooner than after `drop_every` spans.
  explicit CriticalPathFinder(const Resources& resources, uint64_t drop_every = 1 << 18)
      : resources_(resources), drop_every_(drop_every), drop_at_(drop_every) {}

  void OnSpan(const TaskSpan& span) override;
  CriticalPath Find() const;

 private:
  struct Node {
    Picoseconds end;
    Picoseconds contention;
    uint64_t cause;
    Rank rank;
    Expense expense;
    Picoseconds misalignment;
  };
  // Older spans, each the cause of the next. Only the last can be the cause of any other.
  struct Chain {
    uint64_t last = kNoSpan;
    uint64_t cause = kNoSpan;  // of the first
    std::string packed;        // from the last to the first
  };
  struct RungDoorbell {
    uint64_t span;
    Picoseconds end;
  };
  struct QueueState {
    uint64_t latest = kNoSpan;
    Picoseconds latest_start = 0;
    std::vector<RungDoorbell>
        doorbells;  // those from `latest_start` on may yet find the queue idle
  };

  bool IsRecent(uint64_t span) const { return span - first_recent_ < recent_.size(); }
  const Chain* ChainEndingIn(uint64_t span) const;  // null if there is none
  void NotePossibleCause(const TaskSpan& span);
  std::vector<uint64_t> PossibleCauses();
  void DropUnreachable();
  Chain Pack(uint64_t last, const std::vector<uint8_t>& uses) const;
  // Visits the spans of the critical path, from the last to the first.
  template <typename Visit>
  void WalkBack(Visit visit) const;

  const Resources& resources_;
  const uint64_t drop_every_;
  uint64_t drop_at_;             // a size of `recent_`
  uint64_t drop_chains_at_ = 0;  // a span
  Arena<Node> recent_;
  uint64_t first_recent_ = 0;
  std::vector<Chain> chains_;  // in order of their last spans
  uint64_t last_ = kNoSpan;
  Picoseconds last_end_ = 0;

  // The latest span of each stream, and the latest record of each notify and event.
  Arena<uint64_t> streams_;
  Arena<uint64_t> notifies_;
  Arena<uint64_t> events_;
  absl::flat_hash_map<std::pair<NotifyId, uint32_t>, uint64_t> posts_;  // by notify and value
  std::vector<QueueState> queues_;
};

}  // namespace hcclsim
