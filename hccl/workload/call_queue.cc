#include "hccl/workload/call_queue.h"

#include <algorithm>
#include <map>
#include <set>

namespace hcclsim {

void CallQueue::Submit(const QueuedCall& call) {
  Lane& lane = lanes_[{call.rank, call.stream}];
  if (lane.calls.empty()) changed_.push_back(&lane);
  lane.calls.push_back(call);
  if (call.call != nullptr) turns_[{call.comm, call.rank}].push_back(&lane);
}

bool CallQueue::Idle(Rank rank, uint32_t stream) const {
  const auto lane = lanes_.find({rank, stream});
  return lane == lanes_.end() || lane->second.calls.empty();
}

void CallQueue::Pop(Lane& lane) {
  std::deque<Lane*>& turns = turns_[{lane.calls.front().comm, lane.calls.front().rank}];
  turns.pop_front();
  lane.calls.pop_front();
  lane.reached = false;
  if (!lane.calls.empty()) changed_.push_back(&lane);
  if (!turns.empty() && turns.front() != &lane) changed_.push_back(turns.front());
}

absl::Status CallQueue::Post(Lane& lane) {
  const QueuedCall call = lane.calls.front();
  const std::vector<PeerTransfer>& transfers = call.call->transfers;
  lane.open_transfers = transfers.size();
  issuer_.OpenTransfers(call);
  for (size_t index = 0; index < transfers.size(); ++index) {
    const auto [receives, peer, count, dtype] = transfers[index];
    std::deque<Posted>& posted = posted_[receives ? Pair(call.comm, peer, call.position)
                                                  : Pair(call.comm, call.position, peer)];
    if (posted.empty() ||
        posted.front().lane->calls.front().call->transfers[posted.front().transfer].receives ==
            receives) {
      posted.push_back({&lane, index});
      continue;
    }
    const Posted other = posted.front();
    posted.pop_front();
    const CallIssuer::Side mine = {call, index};
    const CallIssuer::Side theirs = {other.lane->calls.front(), other.transfer};
    HCCLSIM_RETURN_IF_ERROR(receives ? issuer_.IssueTransfer(theirs, mine)
                                     : issuer_.IssueTransfer(mine, theirs));
    for (Lane* side : {other.lane, &lane}) {
      if (--side->open_transfers > 0) continue;
      issuer_.CloseTransfers(side->calls.front());
      Pop(*side);
    }
  }
  return absl::OkStatus();
}

absl::Status CallQueue::Examine(Lane& lane) {
  for (; !lane.calls.empty() && lane.calls.front().call == nullptr; lane.calls.pop_front()) {
    issuer_.IssueLocal(lane.calls.front());
  }
  if (lane.calls.empty() || lane.reached) return absl::OkStatus();
  const QueuedCall& call = lane.calls.front();
  if (turns_[{call.comm, call.rank}].front() != &lane) return absl::OkStatus();
  lane.reached = true;
  if (IsPointToPoint(call.call->op)) return Post(lane);
  std::vector<Lane*>& gathered = gathered_[call.comm];
  gathered.push_back(&lane);
  if (gathered.size() < comms_[call.comm].members.size()) return absl::OkStatus();
  std::vector<QueuedCall> by_position(gathered.size());
  for (Lane* member : gathered) {
    by_position[member->calls.front().position] = member->calls.front();
    Pop(*member);
  }
  gathered.clear();
  return issuer_.IssueCollective(by_position);
}

absl::Status CallQueue::Advance() {
  for (; !changed_.empty(); changed_.pop_front()) {
    HCCLSIM_RETURN_IF_ERROR(Examine(*changed_.front()));
  }
  return absl::OkStatus();
}

std::vector<Rank> CallQueue::Awaited(const Lane& lane) const {
  const QueuedCall& call = lane.calls.front();
  const std::vector<Rank>& members = comms_[call.comm].members;
  std::set<Rank> awaited;
  if (!IsPointToPoint(call.call->op)) {
    awaited.insert(members.begin(), members.end());
    for (const Lane* member : gathered_.at(call.comm)) awaited.erase(member->calls.front().rank);
  }
  for (const auto& [receives, peer, count, dtype] : call.call->transfers) {
    const std::deque<Posted>& posted = posted_.at(receives ? Pair(call.comm, peer, call.position)
                                                           : Pair(call.comm, call.position, peer));
    if (std::ranges::find(posted, &lane, &Posted::lane) != posted.end()) {
      awaited.insert(members[peer]);
    }
  }
  return {awaited.begin(), awaited.end()};
}

std::vector<Rank> CallQueue::AwaitedBy(Rank rank) const {
  std::vector<Rank> awaited;
  for (const auto& [place, lane] : lanes_) {
    if (place.first == rank && lane.reached) {
      std::ranges::copy(Awaited(lane), std::back_inserter(awaited));
    }
  }
  return awaited;
}

std::optional<Finding> CallQueue::Stuck() const {
  constexpr size_t kMostGroups = 8;
  std::map<std::pair<Rank, uint32_t>, const Lane*> waiting;
  for (const auto& [place, lane] : lanes_) {
    if (lane.reached) waiting[place] = &lane;
  }
  if (waiting.empty()) return std::nullopt;
  Finding finding = {.kind = FindingKind::kDeadlock, .message = "these calls wait for each other"};
  // The members that have reached a collective wait together.
  std::set<CommId> told;
  for (const auto& [place, lane] : waiting) {
    const QueuedCall& call = lane->calls.front();
    std::vector<Rank> ranks = {call.rank};
    if (!IsPointToPoint(call.call->op)) {
      if (!told.insert(call.comm).second) continue;
      ranks.clear();
      for (const Lane* member : gathered_.at(call.comm)) {
        ranks.push_back(member->calls.front().rank);
      }
      std::ranges::sort(ranks);
    }
    if (finding.tasks.size() == kMostGroups) {
      finding.message += "; and more";
      break;
    }
    const std::string what =
        fmt::format("{} on {}", CallText(*call.call), Quoted(comms_[call.comm].name));
    finding.message += fmt::format("{} {} in {}, for {}", finding.tasks.empty() ? ":" : ";",
                                   RanksText(ranks), what, RanksText(Awaited(*lane)));
    finding.tasks.push_back({call.rank, call.stream, 0, call.line, what});
  }
  return finding;
}

}  // namespace hcclsim
