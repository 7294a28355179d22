// The calls of a schedule: whether their ranks agree, and whether each leaves the result it claims.
#pragma once

#include <deque>

#include "simulator/check/memory.h"

namespace hcclsim::check {

// `range` as storage, cut to its buffer.
Range StorageWithin(const Resources& resources, Range range);

// What two members' claims disagree on; empty when they agree.
std::string_view SubjectOfDispute(const Collective* one, const Collective* other);

class Calls {
 public:
  Calls(Memory& memory, Values& values, Orderings& orderings, const Resources& resources,
        FindingLog& log, bool deterministic)
      : memory_(memory),
        values_(values),
        orderings_(orderings),
        resources_(resources),
        log_(log),
        deterministic_(deterministic),
        fixed_order_calls_(resources.ranks) {}

  void Begin(StreamId stream, const Call& call, TaskNumber task, Node node);
  void End(StreamId stream, Node node);
  // For a call that its stream never reaches, which can still disagree with the others.
  void Announce(const Call& call, TaskNumber task) { Enter(call, task); }
  void ReportAbsentRanks();  // once, at the end
  void ForEachNode(NodeVisitor visit);
  void ForEachTask(TaskVisitor visit);

  // Whether an open order of reduction is an error on this rank now.
  bool DemandsFixedOrder(Rank rank) const { return deterministic_ || fixed_order_calls_[rank] > 0; }

 private:
  // The k-th calls of a communicator's members.
  struct Meeting {
    std::shared_ptr<const Collective> first_claim;
    Rank first_rank = 0;
    TaskNumber first_task = 0;
    CallId values = kNoId;
    Rank ended = 0;
    FirstTrees outputs;
  };
  struct CommState {
    std::vector<uint64_t> calls_made;  // by position
    std::deque<Meeting> meetings;      // from the oldest that some member has not ended
    uint64_t oldest = 0;
  };
  struct OpenCall {
    Call call;
    Meeting* meeting = nullptr;
    Node begin = kNoNode;
    bool proved = false;  // it has a claim, and stands in no other call that has one
  };
  // What one stretch of a user's buffer must hold.
  struct Demand {
    FindingKind kind = FindingKind::kWrongResult;
    Range range;  // as the call names it
    Value value;  // kReduced accepts any tree over all ranks
    bool untouched = false;
  };

  // A meeting whose ranks disagree, and that is the first to do so on `subjects`.
  struct Dispute {
    CommId comm = 0;
    uint64_t ordinal = 0;
    std::vector<std::string> subjects;
    std::vector<std::pair<std::shared_ptr<const Collective>, std::vector<Rank>>> unlike_first;
  };

  void AddToDispute(const Call& call, uint64_t ordinal, std::string_view subject);
  void NameOutvotedRanks(const Dispute& dispute);
  void WarnOfOddOverlap(const Call& call, TaskNumber task);
  Meeting& Enter(const Call& call, TaskNumber task);
  void Touch(Range range, Node node);
  void CheckResult(const OpenCall& open, Node end);
  void CheckUntouched(const OpenCall& open, Extent gap, Node end);
  void CheckDemand(const OpenCall& open, const Demand& demand, Node end);
  void CompareTrees(const OpenCall& open, const Piece& piece, Node end);
  void ReportValue(const OpenCall& open, const Demand& demand, Value held, Node end);
  Rank RankOf(const Call& call) const { return resources_.comms[call.comm].members[call.position]; }

  Memory& memory_;
  Values& values_;
  Orderings& orderings_;
  const Resources& resources_;
  FindingLog& log_;
  const bool deterministic_;
  std::vector<uint32_t> fixed_order_calls_;  // open on each rank
  std::deque<CommState> comms_;
  std::vector<Dispute> disputes_;
  absl::flat_hash_map<StreamId, absl::InlinedVector<OpenCall, 1>> open_;
  absl::flat_hash_set<std::string> reported_at_this_end_;
  Pieces held_;
};

}  // namespace hcclsim::check
