#include "hccl/workload/matching.h"

#include <algorithm>
#include <map>
#include <utility>

#include "hccl/workload/agreement.h"

namespace hcclsim::internal {
namespace {

using Entry = Workload::Entry;

const RankCall* CollectiveIn(const Entry& entry) {
  const auto* call = std::get_if<RankCall>(&entry.action);
  return call != nullptr && !IsPointToPoint(call->op) ? call : nullptr;
}

TaskPlace PlaceOf(const Entry& entry, Rank rank, size_t number) {
  return {rank, entry.placement.stream, number, entry.placement.line,
          CallText(std::get<RankCall>(entry.action))};
}

// Entries, by a member's position and then in its order.
using CommCalls = std::vector<std::vector<uint32_t>>;

std::vector<CommCalls> CollectivesByComm(const Workload& workload) {
  std::vector<CommCalls> comms(workload.comms().size());
  for (uint32_t index = 0; index < workload.entries().size(); ++index) {
    const Entry& entry = workload.entries()[index];
    if (CollectiveIn(entry) == nullptr) continue;
    const CommId comm = entry.placement.comm;
    comms[comm].resize(workload.comms()[comm].members.size());
    for (const Rank rank : workload.RanksOf(entry)) {
      comms[comm][workload.PositionOf(comm, rank)].push_back(index);
    }
  }
  return comms;
}

std::optional<Finding> FirstMismatch(const Workload& workload, const Communicator& comm,
                                     const CommCalls& members) {
  std::vector<const RankCall*> calls(members.size());
  for (size_t number = 0;; ++number) {
    for (size_t position = 0; position < members.size(); ++position) {
      calls[position] = number < members[position].size()
                            ? CollectiveIn(workload.entries()[members[position][number]])
                            : nullptr;
    }
    if (std::ranges::none_of(calls, std::identity())) return std::nullopt;
    const std::optional<Disagreement> found = FindDisagreement(calls, comm.members);
    if (!found) continue;
    Finding finding = {
        .kind = FindingKind::kMismatch,
        .message = fmt::format("the ranks of {} disagree on its collective number {}: {}",
                               Quoted(comm.name), number + 1, found->text),
        .ranks = DisagreeingRanks(calls, comm.members)};
    for (const Rank position : found->witnesses) {
      if (calls[position] != nullptr) {
        finding.tasks.push_back(
            PlaceOf(workload.entries()[members[position][number]], comm.members[position], number));
      }
    }
    return finding;
  }
}

void AddTransferMismatches(const Workload& workload, std::vector<Finding>& findings) {
  using Posted = std::pair<const Entry*, const PeerTransfer*>;
  std::map<std::tuple<CommId, Rank, Rank>, std::array<std::vector<Posted>, 2>>
      pairs;  // sends, receives
  for (const Entry& entry : workload.entries()) {
    const auto* call = std::get_if<RankCall>(&entry.action);
    if (call == nullptr) continue;
    const CommId comm = entry.placement.comm;
    for (const PeerTransfer& transfer : call->transfers) {
      const Rank peer = workload.comms()[comm].members[transfer.peer];
      for (const Rank rank : workload.RanksOf(entry)) {
        pairs[{comm, transfer.receives ? peer : rank, transfer.receives ? rank : peer}]
             [transfer.receives ? 1 : 0]
                 .emplace_back(&entry, &transfer);
      }
    }
  }
  CommId reported = kNoId;
  for (const auto& [pair, sides] : pairs) {
    const auto [comm, sender, receiver] = pair;
    const auto [send, receive] =
        std::ranges::mismatch(sides[0], sides[1], [](const Posted& a, const Posted& b) {
          return a.second->count == b.second->count && a.second->dtype == b.second->dtype;
        });
    const bool sends = send != sides[0].end();
    const bool receives = receive != sides[1].end();
    if (!sends && !receives) continue;
    if (std::exchange(reported, comm) == comm) {
      ++findings.back().count;
      continue;
    }
    const auto number = static_cast<size_t>(send - sides[0].begin());
    Finding& finding = findings.emplace_back(Finding{.kind = FindingKind::kMismatch});
    finding.message = fmt::format(
        "transfer number {} from rank {} to rank {} on {} does not match: rank {} sends {}, and "
        "rank {} receives {}",
        number + 1, sender, receiver, Quoted(workload.comms()[comm].name), sender,
        sends ? TransferText(*send->second) : "nothing", receiver,
        receives ? TransferText(*receive->second) : "nothing");
    // Neither side of a pair outnumbers the other, unless one of them makes no call.
    if (!sends || receives) finding.ranks.push_back(sender);
    if (!receives || sends) finding.ranks.push_back(receiver);
    std::ranges::sort(finding.ranks);
    if (sender == receiver) finding.ranks = {sender};
    if (sends) finding.tasks.push_back(PlaceOf(*send->first, sender, number));
    if (receives) finding.tasks.push_back(PlaceOf(*receive->first, receiver, number));
  }
}

// For each communicator, whether some member has anything but compute and marks between a
// collective and the one before, or changes its stream.
std::vector<std::vector<bool>> Breaks(const Workload& workload) {
  std::vector<std::vector<bool>> breaks(workload.comms().size());
  std::vector<const Entry*> previous(workload.ranks());
  absl::flat_hash_map<std::pair<CommId, Rank>, size_t> made;
  for (const Entry& entry : workload.entries()) {
    const auto* mark = std::get_if<Mark>(&entry.action);
    const auto* wait = std::get_if<StreamWait>(&entry.action);
    if (std::holds_alternative<Compute>(entry.action) || (mark != nullptr && !mark->ends_step)) {
      continue;
    }
    const Placement& placement = entry.placement;
    for (const Rank rank : workload.RanksOf(entry)) {
      const Entry* before = previous[rank];
      // Only a wait for the bucket's own stream needs its result.
      if (wait != nullptr && before != nullptr && wait->stream != before->placement.stream) {
        continue;
      }
      previous[rank] = CollectiveIn(entry) != nullptr ? &entry : nullptr;
      if (previous[rank] == nullptr) continue;
      const size_t number = made[{placement.comm, rank}]++;
      if (number == breaks[placement.comm].size()) breaks[placement.comm].push_back(false);
      if (before == nullptr || before->placement.comm != placement.comm ||
          before->placement.stream != placement.stream) {
        breaks[placement.comm][number] = true;
      }
    }
  }
  return breaks;
}

}  // namespace

std::vector<Finding> FindMismatches(const Workload& workload) {
  std::vector<Finding> findings;
  const std::vector<CommCalls> comms = CollectivesByComm(workload);
  for (CommId comm = 0; comm < comms.size(); ++comm) {
    if (std::optional<Finding> finding =
            FirstMismatch(workload, workload.comms()[comm], comms[comm])) {
      findings.push_back(*std::move(finding));
    }
  }
  AddTransferMismatches(workload, findings);
  return findings;
}

Buckets FillBuckets(const Workload& workload) {
  Buckets buckets;
  const uint64_t capacity = std::min(workload.settings().bucket_bytes, kMaxBufferBytes);
  if (capacity == 0) return buckets;
  const std::vector<CommCalls> comms = CollectivesByComm(workload);
  const std::vector<std::vector<bool>> breaks = Breaks(workload);
  for (CommId comm = 0; comm < comms.size(); ++comm) {
    std::shared_ptr<Bucket> open;
    for (uint32_t number = 0; number < breaks[comm].size(); ++number) {
      const Entry& entry = workload.entries()[comms[comm][0][number]];
      const RankCall& call = *CollectiveIn(entry);
      if (call.op != OpType::kAllReduce) {
        open = nullptr;
        continue;
      }
      const bool joins = open != nullptr && !breaks[comm][number] &&
                         entry.placement.algorithm ==
                             workload.entries()[comms[comm][0][number - 1]].placement.algorithm &&
                         call.dtype == open->fused.dtype && call.reduce == open->fused.reduce &&
                         (open->fused.count + call.count) * SizeOf(call.dtype) <= capacity;
      if (joins) {
        open->fused.count += call.count;
        buckets.of_call[{comm, number - 1}] = nullptr;
        buckets.of_call[{comm, number}] = open;
      } else {
        open = std::make_shared<Bucket>(Bucket{call});
      }
      open->names.push_back(entry.placement.name.empty() ? fmt::format("allreduce_{}", number)
                                                         : entry.placement.name);
    }
  }
  return buckets;
}

}  // namespace hcclsim::internal
