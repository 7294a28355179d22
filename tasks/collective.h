// One collective as all of its ranks agree on it, and the result that it must leave.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "tasks/enums.h"

namespace hcclsim {

using Rank = uint32_t;
inline constexpr Rank kEveryRank = UINT32_MAX;

struct PairCount {
  Rank sender = 0;
  Rank receiver = 0;
  uint64_t count = 0;

  friend auto operator<=>(const PairCount&, const PairCount&) = default;
};

// Ranks here are positions in the communicator; counts and displacements are in elements.
struct Collective {
  OpType op = OpType::kAllReduce;
  DataType dtype = DataType::kFp32;
  ReduceOp reduce = ReduceOp::kSum;
  uint64_t count = 0;  // as the HCCL call counts; for each peer in AlltoAll
  Rank root = 0;
  // AllGatherV and ReduceScatterV: one for each rank. The operators of HasMatrix: ranks x ranks,
  // row = sender.
  std::vector<uint64_t> counts;
  // Where each block of `counts` starts; empty means packed. With a matrix, `displs` is in the
  // sender's input (row = sender) and `recv_displs` in the receiver's output (row = receiver).
  std::vector<uint64_t> displs;
  std::vector<uint64_t> recv_displs;
  bool in_place = false;
  bool zero_copy = false;  // peers may touch input and output
  bool deterministic = false;
  // A matrix in its sparse form, in place of `counts`: sorted by sender and then by receiver, and
  // with packed blocks. A pair that is not listed exchanges nothing.
  std::vector<PairCount> pair_counts;

  friend bool operator==(const Collective&, const Collective&) = default;
};

// One of the 14 operators by name, letter case and '_' apart.
absl::StatusOr<OpType> ParseOperator(std::string_view text);
std::span<const OpType> AllOperators();

bool Reduces(OpType op);
bool HasRoot(OpType op);
bool HasBlockCounts(OpType op);  // AllGatherV, ReduceScatterV
bool HasMatrix(OpType op);       // AlltoAllV, AlltoAllVC, Send, Recv, BatchSendRecv

// The elements that one rank sends to another, in AlltoAll or in either form of a matrix.
uint64_t CountBetween(const Collective& collective, Rank ranks, Rank sender, Rank receiver);
// The matrix in its dense form, whichever form it is held in.
std::vector<uint64_t> DenseCounts(const Collective& collective, Rank ranks);

// Checks the root, the shape of the counts, and that every buffer has a legal size. All that
// follows needs a collective that passes.
absl::Status Validate(const Collective& collective, Rank ranks);

uint64_t InputBytes(const Collective& collective, Rank ranks, Rank rank);
uint64_t OutputBytes(const Collective& collective, Rank ranks, Rank rank);

// Whether input and output share memory. Broadcast's always do.
bool Aliased(const Collective& collective);

// When they do, where each of the two starts in that memory.
struct Aliasing {
  uint64_t input_offset = 0;
  uint64_t output_offset = 0;
};
Aliasing AliasingOf(const Collective& collective, Rank ranks, Rank rank);

// A stretch of output and the input that it must hold.
struct OutputPiece {
  uint64_t output_offset = 0;
  uint64_t bytes = 0;
  Rank source = 0;  // kEveryRank: the reduction over all ranks
  uint64_t input_offset = 0;
};

// The postcondition of `rank`, without empty pieces. Output outside them must stay unwritten.
std::vector<OutputPiece> ExpectedOutput(const Collective& collective, Rank ranks, Rank rank);

// The byte ranges of the blocks that an operator is made of.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  uint64_t end() const { return offset + bytes; }
};

// Rank i's block in the gathered or scattered vector.
std::vector<Extent> BlocksOf(const Collective& collective, Rank ranks);
// For AlltoAll and the operators of HasMatrix: what `rank` sends to, or receives from, each peer.
std::vector<Extent> SentBlocks(const Collective& collective, Rank ranks, Rank rank);
std::vector<Extent> ReceivedBlocks(const Collective& collective, Rank ranks, Rank rank);

struct PeerBlock {
  Rank peer = 0;
  Extent extent;
};

// The same without the empty blocks, in order of peer. Their cost follows a sparse matrix's size.
std::vector<PeerBlock> NonEmptySentBlocks(const Collective& collective, Rank ranks, Rank rank);
std::vector<PeerBlock> NonEmptyReceivedBlocks(const Collective& collective, Rank ranks, Rank rank);

}  // namespace hcclsim
