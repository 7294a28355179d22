// What the ranks of a real job did, as far as its logs, dumps or profile show. Every reader makes a
// History. The diagnosis and the replay read one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hccl/workload/rank_call.h"
#include "tasks/schedule.h"

namespace hcclsim::job_logs {

// The arguments of a call that its source states, as bits.
enum Known : uint8_t {
  kKnowsOp = 1,
  kKnowsCount = 2,
  kKnowsType = 4,
  kKnowsReduce = 8,
  kKnowsPeer = 16,   // or the root
  kKnowsLists = 32,  // the counts of an uneven operator, or the items of a batch
};

enum class StepKind : uint8_t { kCall, kCompute, kStreamWait };

// One thing that a rank queued. An argument that is not known holds the value that a replay uses.
struct Step {
  int64_t time_us = 0;     // of a call's log line
  uint64_t count = 0;      // elements; of compute, nanoseconds
  uint32_t line = 0;       // 0 in a dump or a profile
  uint32_t extra = kNoId;  // indexes RankLog::lists; of compute and of a dump's call, ::names
  Rank peer = 0;           // or the root; of a stream wait, the awaited stream
  uint16_t file = 0;
  uint16_t membership = 0;
  uint16_t stream = 0;
  StepKind kind = StepKind::kCall;
  OpType op = OpType::kAllReduce;
  DataType dtype = DataType::kFp32;
  ReduceOp reduce = ReduceOp::kSum;
  uint8_t known = 0;

  bool Knows(Known what) const { return (known & what) != 0; }
  bool IsCollective() const { return kind == StepKind::kCall && !IsPointToPoint(op); }
};
static_assert(sizeof(Step) == 40);

struct Lists {
  std::vector<uint64_t> counts;
  std::vector<uint64_t> recv_counts;
  std::vector<PeerTransfer> transfers;
};

// A call that a rank's device did not finish.
struct StuckCall {
  Step call;                  // `time_us` is when it was issued; 0 if that is not stated
  uint64_t number = 0;        // among the communicator's collectives, from 1; 0 if it is not stated
  Rank awaited = kEveryRank;  // the peer that it waited for, if stated
  std::string failed_task;    // set if a task other than a wait failed
  bool timed_out = true;      // in a dump, it may only have been running
};

// One rank's part in one communicator.
struct Membership {
  std::string name;
  Rank position = kEveryRank;  // kEveryRank: not known
  Rank size = 0;               // 0: not known
  std::vector<Rank> members;   // world ranks, where the source lists them
  Rank stride = 0;             // between the world ranks of its members, where links suggest one
  int64_t created_us = INT64_MAX;
  uint64_t collectives = 0;  // in `steps`
  // The number of the first of those, and of the first from which no line is known to be missing.
  // Both are 0 if the calls cannot be numbered.
  uint64_t first = 0;
  uint64_t trusted_from = 0;
  bool all_transfers = false;  // `steps` has every send and receive since its creation
  std::optional<StuckCall> stuck;
  uint32_t group = 0;  // indexes History::groups

  uint64_t end() const { return first + collectives; }  // the number after its last
};

struct RankLog {
  Rank rank = 0;  // in the world
  std::string host;
  std::optional<uint32_t> device;
  std::optional<uint64_t> process;
  std::vector<std::string> files;
  std::vector<Membership> memberships;
  std::vector<Step> steps;
  std::vector<Lists> lists;
  std::vector<std::string> names;
  bool cut_off = false;    // it ends in the middle of a line
  bool destroyed = false;  // it destroyed a communicator after its last call
};

struct Group {
  struct Member {
    uint32_t log = 0;
    uint32_t membership = 0;
  };

  std::string name;
  std::vector<Rank> members;   // world ranks by position; kEveryRank where not known
  std::vector<Member> logged;  // by position
  uint64_t start = 1;          // the first number that all members with numbered calls have
};

// An error line that is about no single call of its own rank.
struct Report {
  enum class Kind : uint8_t { kHeartbeat, kArgumentCheck, kConsoleTimeout };

  Kind kind = Kind::kHeartbeat;
  Rank rank = kEveryRank;  // that it blames, if known
  std::string text;
  std::string file;
  uint32_t line = 0;
};

enum class Source : uint8_t { kPlog, kRecorder, kProfile };

struct History {
  Source source = Source::kPlog;
  Rank ranks = 0;
  std::vector<RankLog> logs;  // by rank
  std::vector<Group> groups;
  std::vector<Report> reports;
  std::vector<std::string> notes;  // what the source does not show

  const Membership& MembershipOf(Group::Member member) const {
    return logs[member.log].memberships[member.membership];
  }
  uint64_t CountCalls() const;
};

// Sorts the logs, and makes the groups from their memberships. Notes missing ranks, and calls that
// cannot be numbered.
absl::Status JoinGroups(History& history);

// Only what is known: "allreduce of 4096 fp32, sum", or "a collective of 4096 fp32".
std::string StepText(const RankLog& log, const Step& step);
// "rank 7 (host 192.0.2.11, device 7, process 75057)"
std::string RankText(const RankLog& log);
// RanksText of ranks in any order, and with repeats.
std::string RankSetText(std::vector<Rank> ranks);
// `text` without control bytes, for the name of a host or a file.
std::string Plain(std::string_view text);

}  // namespace hcclsim::job_logs
