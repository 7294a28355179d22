// The chain of tasks that decides a run's time, and what that time is spent on.
#pragma once

#include <array>
#include <vector>

#include "simulator/engine/engine.h"

namespace hcclsim {

// kWire is a transfer's latency and its bytes alone on their links; kContention is what sharing
// them adds. kReduce is local: an inline reduce counts as wire.
enum class Expense : uint8_t {
  kLaunch,
  kHandshake,
  kWire,
  kContention,
  kLocalCopy,
  kReduce,
  kCompute
};

template <>
struct EnumNames<Expense> {
  static constexpr std::string_view kEnum = "Expense";
  static constexpr std::array<std::string_view, 7> kMembers = {
      "launch", "handshake", "wire", "contention", "local_copy", "reduce", "compute"};
};

struct CriticalPath {
  std::array<Picoseconds, 7> expenses = {};  // by Expense; they sum to the run's time
  std::vector<uint64_t> spans;               // TaskSpan::id, in order of time
  uint64_t transfers = 0;                    // among them
  std::vector<Rank> ranks;                   // in the order in which the path first visits them
};

// Give it to the engine as an observer.
class CriticalPathFinder : public Observer {
 public:
  explicit CriticalPathFinder(const Resources& resources) : resources_(resources) {}

  void OnSpan(const TaskSpan& span) override;
  CriticalPath Find() const;

 private:
  struct Node {
    Picoseconds end;
    Picoseconds contention;
    uint64_t cause;
    Rank rank;
    Expense expense;
  };

  const Resources& resources_;
  Arena<Node> nodes_;  // by span id
  uint64_t last_ = kNoSpan;
};

}  // namespace hcclsim
