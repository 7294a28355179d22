// One rank's arguments to an HCCL call, and whether the ranks of a communicator agree on them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tasks/collective.h"

namespace hcclsim {

// One send or receive.
struct PeerTransfer {
  bool receives = false;
  Rank peer = 0;
  uint64_t count = 0;
  DataType dtype = DataType::kFp32;
};

// Ranks are positions in the communicator; counts and displacements are in elements.
struct RankCall {
  OpType op = OpType::kAllReduce;
  uint64_t count = 0;
  DataType dtype = DataType::kFp32;
  ReduceOp reduce = ReduceOp::kSum;
  Rank root = 0;
  // AllGatherV and ReduceScatterV: each rank's block. AlltoAllV: what goes to each peer.
  // AlltoAllVC: the whole matrix. Empty displacements mean packed.
  std::vector<uint64_t> counts;
  std::vector<uint64_t> displs;
  std::vector<uint64_t> recv_counts;  // AlltoAllV
  std::vector<uint64_t> recv_displs;
  std::vector<PeerTransfer> transfers;  // one for Send and Recv; any number for BatchSendRecv
  bool in_place = false;
};

constexpr bool IsPointToPoint(OpType op) {
  return op == OpType::kSend || op == OpType::kRecv || op == OpType::kBatchSendRecv;
}

// Checks what one rank can know: ranges, and the lengths of lists.
absl::Status Validate(const RankCall& call, Rank ranks);

// What the ranks must agree on: "allreduce of 4096 bfp16, sum".
std::string CallText(const RankCall& call);
std::string TransferText(const PeerTransfer& transfer);     // "1024 fp16"
std::string RanksText(std::span<const Rank> sorted_ranks);  // "rank 3", "ranks 0-2, 5"

struct Disagreement {
  std::string text;  // with the ranks grouped by what they called, the largest group first
  std::vector<Rank> witnesses;  // a position from each group
};

// `calls` has each member's call, or null where it makes none. `members` are their world ranks.
std::optional<Disagreement> FindDisagreement(std::span<const RankCall* const> calls,
                                             std::span<const Rank> members);

// The collective of calls that agree. It is in place only if all of them are, and the blocks of
// an AllGatherV or ReduceScatterV lie as on the first rank.
Collective AgreedCollective(std::span<const RankCall* const> calls);

}  // namespace hcclsim
