// What is wrong with a schedule or workload.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tasks/collective.h"

namespace hcclsim {

// In the order of the stages that find them.
enum class FindingKind : uint8_t {
  kMismatch,
  kOutOfBounds,
  kOverlap,
  kUnsupported,
  kLimit,
  kDeadlock,
  kLostSignal,
  kUnconsumedSignal,
  kRace,
  kWrongResult,
  kInputClobbered,
  kUnorderedReduce,
};

template <>
struct EnumNames<FindingKind> {
  static constexpr std::string_view kEnum = "FindingKind";
  static constexpr std::array<std::string_view, 12> kMembers = {
      "mismatch", "out_of_bounds", "overlap",         "unsupported",
      "limit",    "deadlock",      "lost_signal",     "unconsumed_signal",
      "race",     "wrong_result",  "input_clobbered", "unordered_reduce"};
};

enum class Severity : uint8_t { kError, kWarning };

// A line of a program, and the function that holds it.
struct SourceFrame {
  std::string file;
  uint32_t line = 0;
  std::string function;
};

// A task as users see it. A request goes by its doorbell.
struct TaskPlace {
  Rank rank = 0;
  uint32_t stream = 0;  // Stream::number
  uint64_t index = 0;   // among the stream's descriptors, from 0
  uint32_t line = 0;    // in the file; 0 when there is none
  std::string text;     // what the task does, and its part in the finding
  std::string file;     // empty when it is not known
  // Of the call that issued the task, in a program; else 0.
  uint64_t return_address = 0;
  std::string function;              // that holds `line`, in a program built with -g
  std::vector<SourceFrame> callers;  // of that function, the nearest first
};

struct Finding {
  FindingKind kind = FindingKind::kDeadlock;
  Severity severity = Severity::kError;
  std::string message;
  std::vector<TaskPlace> tasks;
  uint64_t count = 1;  // of places with this same fault
  // Of a mismatch: the world ranks outside the largest group that agrees.
  std::vector<Rank> ranks;
};

inline bool HasError(std::span<const Finding> findings) {
  return std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.severity == Severity::kError; });
}

}  // namespace hcclsim
