// Merges the ranks' steps into one list. Each rank's own order is kept, and the members of a
// collective share a line where they can.
#include "hccl/job_logs/replay.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "hccl/job_logs/replay_calls.h"
#include "hccl/text/json.h"
#include "hccl/workload/workload.h"

namespace hcclsim::job_logs {
namespace {

class ReplayWriter {
 public:
  ReplayWriter(const History& history, bool keep_open_ends, Output& out)
      : history_(history), keep_open_ends_(keep_open_ends), out_(out), notes_(history.notes) {}

  absl::StatusOr<std::vector<std::string>> Write() && {
    for (const Group& group : history_.groups) HCCLSIM_RETURN_IF_ERROR(AddGroup(group));
    for (uint32_t index = 0; index < history_.logs.size(); ++index) AddRank(index);
    AssignAbsentRanks();
    WriteHeader();
    for (bool left = true; left;) {
      bool moved = false;
      left = false;
      for (uint32_t index = 0; index < ranks_.size(); ++index) {
        moved |= Advance(index);
        left |= ranks_[index].next < history_.logs[index].steps.size();
      }
      // The ranks differ in order, or one lacks a call. The file keeps that difference.
      const auto held =
          std::ranges::find_if(groups_, [](auto& group) { return !group.arrived.empty(); });
      if (!moved && held != groups_.end()) WriteCollective(*held);
    }
    if (calls_ == 0) return Invalid("it holds no call that can be replayed{}", WhyNoCalls());
    out_.Write("{\"call\":\"step\"}\n");
    notes_.insert(notes_.end(), assumptions_.begin(), assumptions_.end());
    for (const auto& [why, calls] : left_out_) {
      notes_.push_back(fmt::format("left out: {} call{} {}", calls, calls == 1 ? "" : "s", why));
    }
    for (const std::string& note : notes_) out_.Print("# {}\n", Plain(note));
    return std::move(notes_);
  }

 private:
  struct GroupState {
    const Group* group = nullptr;
    std::string name;
    std::vector<Rank> members;
    std::vector<Rank> absent;  // with no numbered calls of their own
    uint64_t end = 0;          // the number after its last collective that is written
    uint64_t absent_next = 0;  // the first that `absent` have not made
    std::vector<uint32_t> arrived;
    std::map<std::tuple<Rank, Rank, bool>, uint64_t>
        transfers;  // to come: by position, peer, receives
  };
  struct RankState {
    size_t next = 0;
    bool arrived = false;
    std::vector<Rank> ranks;        // itself, and the absent ranks that copy it
    std::vector<uint64_t> numbers;  // of each membership's next collective
    std::map<uint16_t, uint32_t> streams;
  };

  std::string WhyNoCalls() const {
    if (!left_out_.empty()) return fmt::format("; it has only calls {}", left_out_.begin()->first);
    return notes_.empty() ? "" : "; " + notes_.back();
  }

  absl::Status AddGroup(const Group& group) {
    GroupState& state = groups_.emplace_back(GroupState{&group, group.name});
    bool assumed = false;
    HCCLSIM_ASSIGN_OR_RETURN(state.members, CompleteMembers(history_, group, assumed));
    if (assumed) {
      notes_.push_back(fmt::format("the members of {} are not all stated, and are taken to be {}",
                                   Quoted(group.name), RankSetText(state.members)));
    }
    const bool is_world =
        state.members.size() == history_.ranks && std::ranges::is_sorted(state.members);
    if (SameName(state.name, "world")) state.name = is_world ? "world" : "world_group";
    std::set<Rank> absent(state.members.begin(), state.members.end());
    std::vector<uint64_t> ends;
    for (const Group::Member member : group.logged) {
      const Membership& own = history_.MembershipOf(member);
      if (own.first == 0) continue;
      absent.erase(history_.logs[member.log].rank);
      ends.push_back(own.end());
    }
    state.absent.assign(absent.begin(), absent.end());
    if (!ends.empty())
      state.end = keep_open_ends_ ? std::ranges::max(ends) : std::ranges::min(ends);
    return absl::OkStatus();
  }

  static Rank PositionIn(const GroupState& group, Rank rank) {
    return static_cast<Rank>(std::ranges::find(group.members, rank) - group.members.begin());
  }

  void AddRank(uint32_t index) {
    const RankLog& log = history_.logs[index];
    RankState& rank = ranks_.emplace_back(RankState{.ranks = {log.rank}});
    for (const Membership& own : log.memberships) rank.numbers.push_back(own.first);
    for (const Step& step : log.steps) {
      rank.streams[step.stream] = step.stream;
      if (step.kind == StepKind::kStreamWait)
        rank.streams[static_cast<uint16_t>(step.peer)] = step.peer;
      const Membership* own =
          step.kind == StepKind::kCall ? &log.memberships[step.membership] : nullptr;
      if (own == nullptr || step.IsCollective() || !own->all_transfers) continue;
      GroupState& group = groups_[own->group];
      for (const PeerTransfer& transfer : KnownTransfers(log, step)) {
        ++group.transfers[{PositionIn(group, log.rank), transfer.peer, transfer.receives}];
      }
    }
    if (rank.streams.empty() || rank.streams.rbegin()->first < kSpareStream) return;
    uint32_t next = 0;
    for (auto& [id, number] : rank.streams) number = next++ % kSpareStream;
  }

  // An absent rank copies the recorded rank that shares most communicators with it.
  void AssignAbsentRanks() {
    std::map<Rank, std::map<uint32_t, uint32_t>> shared;
    for (const GroupState& group : groups_) {
      for (const Rank rank : group.absent) {
        for (const Group::Member member : group.group->logged) ++shared[rank][member.log];
      }
    }
    for (const RankLog& log : history_.logs) shared.erase(log.rank);
    std::vector<Rank> absent;
    for (const auto& [rank, counts] : shared) {
      const auto model =
          std::ranges::max_element(counts, {}, [](auto& count) { return count.second; });
      ranks_[model->first].ranks.push_back(rank);
      absent.push_back(rank);
    }
    if (absent.empty()) return;
    std::vector<Rank> models;
    for (const RankState& rank : ranks_) {
      if (rank.ranks.size() > 1) models.push_back(rank.ranks[0]);
    }
    notes_.push_back(fmt::format(
        "{}: not captured, so given the timeline of {}. This hides late ranks, and no communicator "
        "is added that no captured rank is in",
        RanksText(absent), RanksText(models)));
  }

  void WriteHeader() {
    std::vector<std::string> comms;
    comms.reserve(groups_.size());
    for (const GroupState& group : groups_) {
      comms.push_back(
          fmt::format("{}:[{}]", JsonString(group.name), absl::StrJoin(group.members, ",")));
    }
    out_.Print(
        R"({{"format":"hccl-workload","version":1,"ranks":{},"name":"replay","comms":{{{}}}}})",
        history_.ranks, absl::StrJoin(comms, ","));
    out_.Write("\n");
  }

  void WriteLine(std::string_view keys, const GroupState* group, std::vector<Rank> ranks,
                 uint32_t stream) {
    out_.Print("{{{}", keys);
    if (group != nullptr) out_.Print(R"(,"comm":{})", JsonString(group->name));
    if (ranks.size() < (group != nullptr ? group->members.size() : history_.ranks)) {
      std::ranges::sort(ranks);
      out_.Print(R"(,"ranks":[{}])", absl::StrJoin(ranks, ","));
    }
    out_.Print(",\"stream\":{}}}\n", stream);
    calls_ += group != nullptr ? 1 : 0;
  }

  // Writes the rank's steps up to its next collective. False if there were none.
  bool Advance(uint32_t index) {
    const RankLog& log = history_.logs[index];
    RankState& rank = ranks_[index];
    bool moved = false;
    while (!rank.arrived && rank.next < log.steps.size()) {
      moved = true;
      const Step& step = log.steps[rank.next];
      const uint32_t stream = rank.streams[step.stream];
      if (step.IsCollective()) {
        Arrive(index, step);
        continue;
      }
      ++rank.next;
      if (step.kind == StepKind::kCompute) {
        WriteLine(
            fmt::format(R"("call":"compute","name":{},"time_us":{}.{:03})",
                        JsonString(log.names[step.extra]), step.count / 1000, step.count % 1000),
            nullptr, rank.ranks, stream);
      } else if (step.kind == StepKind::kStreamWait) {
        WriteLine(fmt::format(R"("call":"wait","for":{})",
                              rank.streams[static_cast<uint16_t>(step.peer)]),
                  nullptr, rank.ranks, stream);
      } else {
        WriteTransfers(log, step, stream);
      }
    }
    return moved;
  }

  void Arrive(uint32_t index, const Step& step) {
    RankState& rank = ranks_[index];
    const Membership& own = history_.logs[index].memberships[step.membership];
    GroupState& group = groups_[own.group];
    const uint64_t number = rank.numbers[step.membership];
    if (own.first == 0 || number < group.group->start || number >= group.end) {
      ++left_out_["that the history of some other rank lacks"];
      ++rank.numbers[step.membership];
      ++rank.next;
      return;
    }
    rank.arrived = true;
    group.arrived.push_back(index);
    if (group.arrived.size() + group.absent.size() == group.members.size()) WriteCollective(group);
  }

  void WriteCollective(GroupState& group) {
    const auto size = static_cast<Rank>(group.members.size());
    const auto step_of = [&](uint32_t index) -> const Step& {
      return history_.logs[index].steps[ranks_[index].next];
    };
    std::ranges::sort(group.arrived);
    const uint32_t leader = group.arrived[0];
    const bool even =
        !group.absent.empty() || std::ranges::any_of(group.arrived, [&](uint32_t index) {
          return !step_of(index).Knows(kKnowsLists);
        });
    const uint64_t number = ranks_[leader].numbers[step_of(leader).membership];
    std::set<Rank> absent;
    if (number >= group.absent_next) absent.insert(group.absent.begin(), group.absent.end());
    group.absent_next = std::max(group.absent_next, number + 1);
    // An estimate differs from rank to rank, so all take the largest.
    uint32_t largest = leader;
    for (const uint32_t index : group.arrived) {
      if (step_of(index).count > step_of(largest).count) largest = index;
    }
    std::map<std::pair<std::string, uint32_t>, std::vector<Rank>> lines;
    std::vector<Rank>* first_line = nullptr;
    for (const uint32_t index : group.arrived) {
      const Step& own = step_of(index);
      const bool exact = own.Knows(kKnowsCount) || own.op == OpType::kBarrier || !even;
      const uint32_t model = exact ? index : largest;
      std::vector<Rank>& ranks =
          lines[{CollectiveKeys(history_.logs[model], step_of(model), size, even, assumptions_),
                 ranks_[index].streams[own.stream]}];
      if (first_line == nullptr) first_line = &ranks;
      for (const Rank rank : ranks_[index].ranks) {
        if (rank == history_.logs[index].rank || absent.erase(rank) > 0) ranks.push_back(rank);
      }
    }
    first_line->insert(first_line->end(), absent.begin(), absent.end());
    for (auto& [line, ranks] : lines) {
      if (line.first.empty()) {
        ++left_out_["whose size is not recorded"];
      } else {
        WriteLine(line.first, &group, std::move(ranks), line.second);
      }
    }
    for (const uint32_t index : std::exchange(group.arrived, {})) {
      ++ranks_[index].numbers[step_of(index).membership];
      ++ranks_[index].next;
      ranks_[index].arrived = false;
    }
  }

  // A peer with no record of its transfers gets the other side at once, on a stream of its own.
  void WriteTransfers(const RankLog& log, const Step& step, uint32_t stream) {
    const Membership& own = log.memberships[step.membership];
    GroupState& group = groups_[own.group];
    const Rank position = PositionIn(group, log.rank);
    std::vector<PeerTransfer> kept;
    std::vector<PeerTransfer> unanswered;
    for (const PeerTransfer& transfer : KnownTransfers(log, step)) {
      if (!own.all_transfers || transfer.peer >= group.members.size() || transfer.peer == position)
        continue;
      uint64_t& answers = group.transfers[{transfer.peer, position, !transfer.receives}];
      const bool recorded = std::ranges::any_of(group.group->logged, [&](Group::Member member) {
        return history_.logs[member.log].rank == group.members[transfer.peer] &&
               history_.MembershipOf(member).all_transfers;
      });
      if (recorded && answers == 0 && !keep_open_ends_) continue;
      answers -= answers > 0 ? 1 : 0;
      kept.push_back(transfer);
      if (!recorded) unanswered.push_back(transfer);
    }
    if (kept.empty()) {
      ++left_out_["to or from a peer that is not known, or that has no such call"];
      return;
    }
    WriteLine(TransferKeys(kept), &group, {log.rank}, stream);
    for (const auto& [receives, peer, count, dtype] : unanswered) {
      assumptions_.insert("a rank that was not captured is always ready for a send or receive");
      const PeerTransfer answer = {!receives, position, count, dtype};
      WriteLine(TransferKeys({&answer, 1}), &group, {group.members[peer]}, kSpareStream);
    }
  }

  static constexpr uint32_t kSpareStream = Workload::kMostStreams - 1;

  const History& history_;
  const bool keep_open_ends_;
  Output& out_;
  std::vector<std::string> notes_;
  Assumptions assumptions_;
  std::map<std::string_view, uint64_t> left_out_;
  std::vector<GroupState> groups_;
  std::vector<RankState> ranks_;
  uint64_t calls_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> WriteReplay(const History& history, bool keep_open_ends,
                                                     Output& out) {
  return ReplayWriter(history, keep_open_ends, out).Write();
}

}  // namespace hcclsim::job_logs
