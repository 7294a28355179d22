// Runs the logged calls through the queue that orders a workload's, and compares those that meet.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "hccl/job_logs/causes.h"
#include "hccl/job_logs/replay_calls.h"
#include "hccl/workload/call_queue.h"

namespace hcclsim::job_logs {
namespace {

constexpr size_t kMostMismatches = 8;
// A rank has at most this many calls in the queue, unless one of its streams would run dry.
constexpr uint64_t kCallsAhead = 16;

class Comparer : CallIssuer {
 public:
  explicit Comparer(const History& history)
      : history_(history), ranks_(history.logs.size()), groups_(history.groups.size()) {
    for (uint32_t index = 0; index < ranks_.size(); ++index) PrepareRank(index);
    for (uint32_t group = 0; group < groups_.size(); ++group) PrepareGroup(group);
  }

  Comparison Run(ProgressMeter* progress) && {
    CompareWhileInOneOrder(progress);
    for (uint64_t fed = 1; fed > 0;) {
      fed = 0;
      for (uint32_t index = 0; index < ranks_.size(); ++index) fed += Feed(index);
      AdvanceQueue();
      if (progress != nullptr) progress->Advance(fed);
    }
    for (uint32_t index = 0; index < ranks_.size(); ++index) AddWaitsOf(index);
    for (Wait& wait : result_.waits) AddAwaited(wait);
    return std::move(result_);
  }

 private:
  // In the queue, a rank goes by the index of its log. A communicator holds only the members whose
  // calls have numbers, and a member's seat is its position there.
  struct Seat {
    Rank position = kEveryRank;
    uint64_t next_number = 0;
  };
  struct RankState {
    size_t next = 0;  // the step to feed
    uint64_t queued = 0;
    std::vector<bool> done;  // issued, or left out
    std::vector<Seat> seats;
    std::map<uint16_t, size_t> last_step;  // by stream
  };
  struct GroupState {
    std::vector<Group::Member> seated;
    std::map<Rank, Rank> seat_of;  // by position, for members with all of their transfers
    uint64_t number = 0;           // of its next collective
    bool compares_transfers = true;
    bool differs = false;
    absl::flat_hash_map<std::pair<Rank, Rank>, uint64_t> transfers;
  };

  void PrepareRank(uint32_t index) {
    const RankLog& log = history_.logs[index];
    RankState& rank = ranks_[index];
    rank.done.resize(log.steps.size());
    rank.seats.resize(log.memberships.size());
    std::vector<uint32_t> streams(log.memberships.size(), kNoId);
    for (size_t at = log.steps.size(); at-- > 0;) {
      const Step& step = log.steps[at];
      if (streams[step.membership] != step.stream) rank.last_step.try_emplace(step.stream, at);
      const uint32_t before = std::exchange(streams[step.membership], step.stream);
      const bool has_peers =
          step.Knows(step.op == OpType::kBatchSendRecv ? kKnowsLists : kKnowsPeer);
      if ((before != kNoId && before != step.stream) || (!step.IsCollective() && !has_peers)) {
        groups_[log.memberships[step.membership].group].compares_transfers = false;
      }
    }
  }

  void PrepareGroup(uint32_t id) {
    GroupState& group = groups_[id];
    Communicator& comm = comms_.emplace_back();
    group.number = history_.groups[id].start;
    for (const Group::Member member : history_.groups[id].logged) {
      const Membership& own = history_.MembershipOf(member);
      if (own.first == 0) continue;
      const auto seat = static_cast<Rank>(comm.members.size());
      ranks_[member.log].seats[member.membership] = {seat, own.first};
      if (own.all_transfers) group.seat_of[own.position] = seat;
      comm.members.push_back(member.log);
      group.seated.push_back(member);
    }
  }

  // The transfers whose other side is known to be in the logs, with seats as their peers.
  std::vector<PeerTransfer> ComparedTransfers(const RankLog& log, const Step& step) const {
    const Membership& own = log.memberships[step.membership];
    const GroupState& group = groups_[own.group];
    std::vector<PeerTransfer> compared;
    if (!group.compares_transfers || !own.all_transfers) return compared;
    for (PeerTransfer transfer : KnownTransfers(log, step)) {
      const auto seat = group.seat_of.find(transfer.peer);
      if (seat == group.seat_of.end() || transfer.peer == own.position) continue;
      transfer.peer = seat->second;
      compared.push_back(transfer);
    }
    return compared;
  }

  bool IsCompared(const Seat& seat, uint32_t group) const {
    return seat.position != kEveryRank && seat.next_number >= history_.groups[group].start;
  }

  // Moves past the rank's next step, which is a collective.
  void Pass(uint32_t index) {
    RankState& rank = ranks_[index];
    ++rank.seats[history_.logs[index].steps[rank.next].membership].next_number;
    rank.done[rank.next++] = true;
  }

  void FeedStep(uint32_t index) {
    const RankLog& log = history_.logs[index];
    RankState& rank = ranks_[index];
    const size_t at = rank.next++;
    const Step& step = log.steps[at];
    const uint32_t group = log.memberships[step.membership].group;
    Seat& seat = rank.seats[step.membership];
    const RankCall* call = nullptr;
    if (step.IsCollective()) {
      if (IsCompared(seat, group)) call = &collective_;
      ++seat.next_number;
    } else if (std::vector<PeerTransfer> compared = ComparedTransfers(log, step);
               !compared.empty()) {
      call = &(transfers_[{index, at}] = {.op = step.op, .transfers = std::move(compared)});
    }
    rank.done[at] = call == nullptr;
    if (call == nullptr) return;
    ++rank.queued;
    queue_.Submit({index, step.stream, call, group, seat.position, 0, {at}});
  }

  // Gives the ranks whose transfers it closed.
  std::vector<uint32_t> AdvanceQueue() {
    queue_.Advance().IgnoreError();  // No Issue function fails.
    std::vector<uint32_t> freed;
    for (const auto& call : std::exchange(closed_, {})) {
      transfers_.erase(call);
      freed.push_back(call.first);
    }
    return freed;
  }

  // Lets each rank make one call at a time, for as long as any can. A collective is then the next
  // step of all its members and needs no queue, which is several times slower.
  void CompareWhileInOneOrder(ProgressMeter* progress) {
    std::vector<size_t> arrived(groups_.size());
    std::vector<uint32_t> ready(ranks_.size());
    std::iota(ready.rbegin(), ready.rend(), 0);
    while (!ready.empty()) {
      const uint32_t index = ready.back();
      ready.pop_back();
      const RankLog& log = history_.logs[index];
      const size_t next = ranks_[index].next;
      if (next == log.steps.size()) continue;
      if (!log.steps[next].IsCollective()) {
        FeedStep(index);
        if (ranks_[index].done[next]) ready.push_back(index);
        std::ranges::copy(AdvanceQueue(), std::back_inserter(ready));
        if (progress != nullptr) progress->Advance(1);
        continue;
      }
      const uint16_t membership = log.steps[next].membership;
      const uint32_t id = log.memberships[membership].group;
      if (!IsCompared(ranks_[index].seats[membership], id)) {
        Pass(index);
        ready.push_back(index);
        continue;
      }
      if (++arrived[id] < groups_[id].seated.size()) continue;
      arrived[id] = 0;
      parties_.clear();
      for (const Group::Member member : groups_[id].seated) {
        parties_.push_back({member, &history_.logs[member.log].steps[ranks_[member.log].next]});
        Pass(member.log);
        ready.push_back(member.log);
      }
      CompareParties(id);
      if (progress != nullptr) progress->Advance(parties_.size());
    }
  }

  bool HasIdleStream(uint32_t index) const {
    const RankState& rank = ranks_[index];
    return std::ranges::any_of(rank.last_step, [&](const auto& last) {
      return last.second >= rank.next && queue_.Idle(index, last.first);
    });
  }

  uint64_t Feed(uint32_t index) {
    const RankState& rank = ranks_[index];
    if (rank.queued >= kCallsAhead && !HasIdleStream(index)) return 0;
    const uint64_t steps = std::min(kCallsAhead, history_.logs[index].steps.size() - rank.next);
    for (uint64_t left = steps; left > 0; --left) FeedStep(index);
    return steps;
  }

  Party PartyOf(const QueuedCall& call) const {
    const Step& step = history_.logs[call.rank].steps[call.tag[0]];
    return {{call.rank, step.membership}, &step};
  }

  void Finish(const QueuedCall& call) {
    ranks_[call.rank].done[call.tag[0]] = true;
    --ranks_[call.rank].queued;
  }

  void AddMismatch(std::optional<Cause> cause) {
    if (!cause) return;
    groups_[cause->group].differs = true;
    if (result_.mismatches.size() < kMostMismatches)
      result_.mismatches.push_back(*std::move(cause));
  }

  // As the group's next collective.
  void CompareParties(uint32_t id) {
    const uint64_t number = groups_[id].number++;
    result_.any_compared |= parties_.size() > 1;
    if (!groups_[id].differs) AddMismatch(MismatchOf(history_, id, number, parties_));
  }

  void IssueLocal(const QueuedCall& /*work*/) override {}
  void OpenTransfers(const QueuedCall& /*call*/) override {}

  absl::Status IssueCollective(std::span<const QueuedCall> by_position) override {
    parties_.clear();
    for (const QueuedCall& call : by_position) {
      parties_.push_back(PartyOf(call));
      Finish(call);
    }
    CompareParties(by_position[0].comm);
    return absl::OkStatus();
  }

  absl::Status IssueTransfer(Side sender, Side receiver) override {
    const uint32_t id = sender.call.comm;
    result_.any_compared = true;
    const uint64_t number = ++groups_[id].transfers[{sender.call.rank, receiver.call.rank}];
    const PeerTransfer& sent = sender.call.call->transfers[sender.transfer];
    const PeerTransfer& received = receiver.call.call->transfers[receiver.transfer];
    const std::array parties = {PartyOf(sender.call), PartyOf(receiver.call)};
    const bool stated = std::ranges::all_of(parties, [](const Party& party) {
      return party.step->Knows(kKnowsLists) || party.step->Knows(kKnowsType);
    });
    if (groups_[id].differs || !stated ||
        (sent.count == received.count && sent.dtype == received.dtype)) {
      return absl::OkStatus();
    }
    const RankLog& from = history_.logs[sender.call.rank];
    const RankLog& to = history_.logs[receiver.call.rank];
    const std::string transfer = fmt::format("transfer {} from rank {} to rank {} on {}", number,
                                             from.rank, to.rank, Quoted(history_.groups[id].name));
    AddMismatch(Cause{
        .sentence = fmt::format("{} sent {} as {}, where {} received {} ({})", RankText(from),
                                TransferText(sent), transfer, RankText(to), TransferText(received),
                                PlaceText(from, *parties[0].step)),
        .finding = {.kind = FindingKind::kMismatch,
                    .message = fmt::format("{} does not match: {} is sent, and {} received",
                                           transfer, TransferText(sent), TransferText(received)),
                    .tasks = {PlaceOf(history_, parties[0], number),
                              PlaceOf(history_, parties[1], number)},
                    .ranks = {std::min(from.rank, to.rank), std::max(from.rank, to.rank)}},
        .group = id});
    return absl::OkStatus();
  }

  void CloseTransfers(const QueuedCall& call) override {
    Finish(call);
    closed_.emplace_back(call.rank, call.tag[0]);
  }

  // A rank waits in each call that is first both on its stream and on its communicator.
  void AddWaitsOf(uint32_t index) {
    const RankLog& log = history_.logs[index];
    std::set<uint16_t> streams;
    std::set<uint16_t> memberships;
    for (size_t at = 0; at < ranks_[index].next; ++at) {
      const Step& step = log.steps[at];
      if (ranks_[index].done[at]) continue;
      const bool first_on_stream = streams.insert(step.stream).second;
      if (!memberships.insert(step.membership).second || !first_on_stream) continue;
      const uint32_t group = log.memberships[step.membership].group;
      size_t wait = result_.waits.size();
      if (step.IsCollective()) wait = collective_waits_.try_emplace(group, wait).first->second;
      if (wait == result_.waits.size()) {
        result_.waits.push_back({group, step.IsCollective() ? groups_[group].number : 0});
      }
      result_.waits[wait].waiters.push_back({{index, step.membership}, &step});
    }
  }

  // The member's first call on its communicator that is still to come and that `fits`.
  template <typename Fits>
  Party Upcoming(Group::Member member, Fits fits) const {
    const std::vector<Step>& steps = history_.logs[member.log].steps;
    for (size_t at = 0; at < steps.size(); ++at) {
      if (!ranks_[member.log].done[at] && steps[at].membership == member.membership &&
          fits(steps[at])) {
        return {member, &steps[at]};
      }
    }
    return {member};
  }

  void AddAwaited(Wait& wait) const {
    const GroupState& group = groups_[wait.group];
    const Party& waiter = wait.waiters[0];
    if (waiter.step->IsCollective()) {
      std::set<uint32_t> there;
      for (const Party& party : wait.waiters) there.insert(party.member.log);
      for (const Group::Member member : group.seated) {
        if (there.contains(member.log)) continue;
        wait.awaited.push_back(Upcoming(member, std::mem_fn(&Step::IsCollective)));
      }
      return;
    }
    const std::vector<Rank> awaited = queue_.AwaitedBy(waiter.member.log);
    const Rank own = ranks_[waiter.member.log].seats[waiter.member.membership].position;
    for (const PeerTransfer& mine :
         ComparedTransfers(history_.logs[waiter.member.log], *waiter.step)) {
      const Group::Member peer = group.seated[mine.peer];
      if (std::ranges::count(awaited, peer.log) == 0) continue;
      wait.awaited.push_back(Upcoming(peer, [&](const Step& step) {
        return !step.IsCollective() &&
               std::ranges::any_of(ComparedTransfers(history_.logs[peer.log], step),
                                   [&](auto& theirs) {
                                     return theirs.peer == own && theirs.receives != mine.receives;
                                   });
      }));
    }
  }

  const History& history_;
  std::vector<RankState> ranks_;
  std::vector<GroupState> groups_;
  std::vector<Communicator> comms_;
  CallQueue queue_{comms_, *this};
  const RankCall collective_;  // The queue does not look at a collective's arguments.
  std::map<std::pair<uint32_t, size_t>, RankCall> transfers_;  // by log and step
  std::vector<std::pair<uint32_t, size_t>> closed_;            // since the queue last stopped
  std::map<uint32_t, size_t> collective_waits_;
  std::vector<Party> parties_;
  Comparison result_;
};

}  // namespace

Comparison CompareCalls(const History& history, ProgressMeter* progress) {
  return Comparer(history).Run(progress);
}

}  // namespace hcclsim::job_logs
