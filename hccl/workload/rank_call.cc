#include "hccl/workload/rank_call.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "hccl/workload/agreement.h"

namespace hcclsim {
namespace {

constexpr size_t kMostGroups = 8;

bool HasOneCount(OpType op) { return !HasBlockCounts(op) && !HasMatrix(op); }

// Compares what a call's peers must repeat.
bool Same(const RankCall* a, const RankCall* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  const OpType op = a->op;
  return op == b->op && a->dtype == b->dtype && (!HasOneCount(op) || a->count == b->count) &&
         (!Reduces(op) || a->reduce == b->reduce) && (!HasRoot(op) || a->root == b->root) &&
         (op == OpType::kAllToAllV || a->counts == b->counts);
}

std::string ListText(std::span<const uint64_t> list) {
  constexpr size_t kShown = 16;
  return fmt::format("[{}{}]", absl::StrJoin(list.first(std::min(kShown, list.size())), ", "),
                     list.size() > kShown ? ", ..." : "");
}

absl::Status CheckLength(std::string_view name, const std::vector<uint64_t>& list, size_t length,
                         bool optional) {
  if (list.size() == length || (optional && list.empty())) return absl::OkStatus();
  return Invalid("{} has {} numbers; this call takes {}", name, list.size(), length);
}

std::optional<Disagreement> FindUnequalPairs(std::span<const RankCall* const> calls,
                                             std::span<const Rank> members) {
  Disagreement found;
  uint64_t pairs = 0;
  for (Rank sender = 0; sender < calls.size(); ++sender) {
    for (Rank receiver = 0; receiver < calls.size(); ++receiver) {
      const uint64_t sent = calls[sender]->counts[receiver];
      const uint64_t expected = calls[receiver]->recv_counts[sender];
      if (sent == expected || pairs++ >= kMostGroups) continue;
      found.text += fmt::format("{}rank {} sends {} to rank {}, which expects {}",
                                pairs > 1 ? "; " : "in alltoallv, ", members[sender], sent,
                                members[receiver], expected);
      if (pairs == 1) found.witnesses = {sender, receiver};
    }
  }
  if (pairs > kMostGroups) found.text += fmt::format("; and {} more pairs", pairs - kMostGroups);
  return pairs > 0 ? std::optional(found) : std::nullopt;
}

std::vector<Rank> SortedRanksAt(std::vector<Rank> positions, std::span<const Rank> members) {
  for (Rank& position : positions) position = members[position];
  std::ranges::sort(positions);
  return positions;
}

// One row of each call's displacements; empty if all are packed.
std::vector<uint64_t> DisplacementMatrix(std::span<const RankCall* const> calls, bool received) {
  std::vector<uint64_t> matrix;
  bool given = false;
  for (const RankCall* call : calls) {
    const std::vector<uint64_t>& displs = received ? call->recv_displs : call->displs;
    given |= !displs.empty();
    uint64_t packed = 0;
    for (size_t peer = 0; peer < calls.size(); ++peer) {
      matrix.push_back(displs.empty() ? packed : displs[peer]);
      packed += (received ? call->recv_counts : call->counts)[peer];
    }
  }
  return given ? matrix : std::vector<uint64_t>();
}

}  // namespace

absl::Status Validate(const RankCall& call, Rank ranks) {
  if (std::ranges::find(AllOperators(), call.op) == AllOperators().end()) {
    return ParseOperator(NameOf(call.op)).status();
  }
  const bool single = call.op == OpType::kSend || call.op == OpType::kRecv;
  if (single
          ? call.transfers.size() != 1 || call.transfers[0].receives != (call.op == OpType::kRecv)
          : call.transfers.empty() == IsPointToPoint(call.op)) {
    return Invalid(
        "{} has {} sends and receives; a send or recv has its one, a batch at least one, and other "
        "calls none",
        LowerNameOf(call.op), call.transfers.size());
  }
  for (const PeerTransfer& transfer : call.transfers) {
    if (transfer.peer >= ranks) {
      return Invalid("peer is {}; use 0 to {}, a rank within the communicator", transfer.peer,
                     ranks - 1);
    }
    HCCLSIM_RETURN_IF_ERROR(Validate(
        Collective{.op = OpType::kBroadcast, .dtype = transfer.dtype, .count = transfer.count}, 1));
  }
  if (IsPointToPoint(call.op)) return absl::OkStatus();
  if (call.op != OpType::kAllToAllV) {
    return Validate(Collective{call.op, call.dtype, call.reduce, call.count, call.root, call.counts,
                               call.displs, call.recv_displs, call.in_place},
                    ranks);
  }
  constexpr Rank kMostMatrixRanks = 8192;
  if (ranks > kMostMatrixRanks) {
    return Invalid("alltoallv has a count for each pair, so it takes at most {} ranks, not {}",
                   kMostMatrixRanks, ranks);
  }
  HCCLSIM_RETURN_IF_ERROR(CheckLength("send_counts", call.counts, ranks, /*optional=*/false));
  HCCLSIM_RETURN_IF_ERROR(CheckLength("recv_counts", call.recv_counts, ranks, /*optional=*/false));
  HCCLSIM_RETURN_IF_ERROR(CheckLength("send_displs", call.displs, ranks, /*optional=*/true));
  return CheckLength("recv_displs", call.recv_displs, ranks, /*optional=*/true);
}

std::string TransferText(const PeerTransfer& transfer) {
  return fmt::format("{} {}", transfer.count, LowerNameOf(transfer.dtype));
}

std::string CallText(const RankCall& call) {
  std::string text = LowerNameOf(call.op);
  if (call.op == OpType::kBatchSendRecv) {
    return fmt::format("{} of {} transfers", text, call.transfers.size());
  }
  if (IsPointToPoint(call.op)) {
    return fmt::format("{} of {}", text, TransferText(call.transfers[0]));
  }
  text += " of ";
  if (call.op != OpType::kAllToAllV) {
    text += (HasOneCount(call.op) ? std::to_string(call.count) : ListText(call.counts)) + " ";
  }
  text += LowerNameOf(call.dtype);

  if (Reduces(call.op)) text += ", " + LowerNameOf(call.reduce);
  if (HasRoot(call.op)) text += fmt::format(", root {}", call.root);
  return text;
}

std::string RanksText(std::span<const Rank> sorted_ranks) {
  constexpr size_t kMostRuns = 12;
  std::string text = sorted_ranks.size() == 1 ? "rank " : "ranks ";
  for (size_t first = 0, runs = 0; first < sorted_ranks.size(); ++runs) {
    if (runs == kMostRuns) return fmt::format("{} and {} more", text, sorted_ranks.size() - first);
    size_t last = first;
    while (last + 1 < sorted_ranks.size() && sorted_ranks[last + 1] == sorted_ranks[last] + 1) {
      ++last;
    }
    text += fmt::format("{}{}", runs == 0 ? "" : ", ", sorted_ranks[first]);
    if (last > first) text += fmt::format("-{}", sorted_ranks[last]);
    first = last + 1;
  }
  return text;
}

std::vector<std::vector<Rank>> AgreeingGroups(std::span<const RankCall* const> calls) {
  std::vector<std::vector<Rank>> groups;
  for (Rank position = 0; position < calls.size(); ++position) {
    const auto group = std::ranges::find_if(
        groups, [&](const auto& each) { return Same(calls[each[0]], calls[position]); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(position);
  }
  std::ranges::stable_sort(groups, std::greater(), &std::vector<Rank>::size);
  return groups;
}

std::vector<Rank> DisagreeingRanks(std::span<const RankCall* const> calls,
                                   std::span<const Rank> members) {
  const std::vector<std::vector<Rank>> groups = AgreeingGroups(calls);
  std::vector<Rank> positions;
  for (const std::vector<Rank>& group : std::span(groups).subspan(1)) {
    positions.insert(positions.end(), group.begin(), group.end());
  }
  if (positions.empty() && calls[0] != nullptr && calls[0]->op == OpType::kAllToAllV) {
    std::vector<uint64_t> unequal(calls.size());
    for (Rank sender = 0; sender < calls.size(); ++sender) {
      for (Rank receiver = 0; receiver < calls.size(); ++receiver) {
        if (calls[sender]->counts[receiver] == calls[receiver]->recv_counts[sender]) continue;
        ++unequal[sender];
        ++unequal[receiver];
      }
    }
    const uint64_t most = std::ranges::max(unequal);
    for (Rank position = 0; position < calls.size(); ++position) {
      if (most > 0 && unequal[position] == most) positions.push_back(position);
    }
  }
  return SortedRanksAt(std::move(positions), members);
}

std::optional<Disagreement> FindDisagreement(std::span<const RankCall* const> calls,
                                             std::span<const Rank> members) {
  if (std::ranges::all_of(calls, [&](const RankCall* call) { return Same(call, calls[0]); })) {
    return calls[0] != nullptr && calls[0]->op == OpType::kAllToAllV
               ? FindUnequalPairs(calls, members)
               : std::nullopt;
  }
  const std::vector<std::vector<Rank>> groups = AgreeingGroups(calls);
  Disagreement found;
  for (const auto& group : std::span(groups).first(std::min(kMostGroups, groups.size()))) {
    const RankCall* call = calls[group[0]];
    found.text += fmt::format("{}{}: {}", found.text.empty() ? "" : "; ",
                              RanksText(SortedRanksAt(group, members)),
                              call != nullptr ? CallText(*call) : "no such call");
    found.witnesses.push_back(group[0]);
  }
  if (groups.size() > kMostGroups) {
    found.text += fmt::format("; and {} more groups", groups.size() - kMostGroups);
  }
  return found;
}

Collective AgreedCollective(std::span<const RankCall* const> calls) {
  const RankCall& first = *calls[0];
  Collective collective = {first.op,   first.dtype,  first.reduce, first.count,
                           first.root, first.counts, first.displs};
  collective.in_place = std::ranges::all_of(calls, &RankCall::in_place);
  if (first.op != OpType::kAllToAllV) return collective;
  collective.counts.clear();
  for (const RankCall* call : calls) {
    collective.counts.insert(collective.counts.end(), call->counts.begin(), call->counts.end());
  }
  collective.displs = DisplacementMatrix(calls, /*received=*/false);
  collective.recv_displs = DisplacementMatrix(calls, /*received=*/true);
  return collective;
}

}  // namespace hcclsim
