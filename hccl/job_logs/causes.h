// What the parts of the diagnosis share. Private to this package.
#pragma once

#include <span>

#include "hccl/job_logs/diagnosis.h"

namespace hcclsim::job_logs {

// One rank's part in a call. `step` is null if its log has no such call.
struct Party {
  Group::Member member;
  const Step* step = nullptr;
};

// A call that some ranks are in, and that cannot end until other ranks reach it.
struct Wait {
  uint32_t group = 0;
  uint64_t number = 0;  // of a collective; 0 for a send or receive, or if no line states it
  std::vector<Party> waiters;
  std::vector<Party> awaited;
};

struct Cause {
  std::string sentence;
  Finding finding;
  std::vector<Rank> waited;
  uint32_t group = 0;
  uint64_t number = 0;
  bool names_operator = true;  // of a mismatch: every party's record does
};

// The calls of all ranks, lined up and run through a CallQueue.
struct Comparison {
  std::vector<Cause> mismatches;  // the first of each communicator, in the order reached
  std::vector<Wait> waits;        // when no call can go on
  bool any_compared = false;
};
Comparison CompareCalls(const History& history, ProgressMeter* progress);

// Compares the arguments that the parties' logs state, for collective `number` of `group`.
std::optional<Cause> MismatchOf(const History& history, uint32_t group, uint64_t number,
                                std::span<const Party> parties);

// The waits that failure lines, or the states in dumps, show.
std::vector<Wait> WaitsOfStuckCalls(const History& history);
// A rank that never reaches a call, or ranks that wait for each other.
std::optional<Cause> CauseOfWaits(const History& history, std::span<const Wait> waits);
// For a wait that timed out though no rank is seen to hold it up.
Cause UnexplainedWait(const History& history, const Wait& wait);

std::vector<Rank> RanksOf(const History& history, std::span<const Party> parties);
// "collective 6 of "world""
std::string CallName(const History& history, uint32_t group, uint64_t number);
// "FILE:LINE"; of a dump, "FILE, called at train.py:118".
std::string PlaceText(const RankLog& log, const Step& step);
TaskPlace PlaceOf(const History& history, const Party& party, uint64_t number);
// RankText of the first of `parties`, and the numbers of the others.
std::string SubjectText(const History& history, std::span<const Party> parties);

}  // namespace hcclsim::job_logs
