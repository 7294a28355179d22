#include "tasks/collective.h"

#include <algorithm>
#include <numeric>

#include "tasks/address.h"

namespace hcclsim {
namespace {

using enum OpType;

constexpr std::array kOperators = {kAllReduce,  kReduceScatter, kReduceScatterV, kAllGather,
                                   kAllGatherV, kAllToAll,      kAllToAllV,      kAllToAllVC,
                                   kBroadcast,  kReduce,        kScatter,        kSend,
                                   kRecv,       kBatchSendRecv};

bool IsSparse(const Collective& collective) { return !collective.pair_counts.empty(); }

std::span<const PairCount> PairsFrom(const Collective& collective, Rank sender) {
  return std::ranges::equal_range(collective.pair_counts, sender, {}, &PairCount::sender);
}

// `ranks` blocks, with the count that `count_of` gives for each.
template <typename CountOf>
std::vector<Extent> LayOut(const Collective& collective, Rank ranks, const uint64_t* displs,
                           CountOf count_of) {
  const uint64_t element = SizeOf(collective.dtype);
  std::vector<Extent> blocks(ranks);
  uint64_t packed = 0;
  for (Rank peer = 0; peer < ranks; ++peer) {
    const uint64_t bytes = count_of(peer) * element;
    blocks[peer] = {displs != nullptr ? displs[peer] * element : packed, bytes};
    packed += bytes;
  }
  return blocks;
}

std::vector<PeerBlock> NonEmpty(const std::vector<Extent>& blocks) {
  std::vector<PeerBlock> kept;
  for (Rank peer = 0; peer < blocks.size(); ++peer) {
    if (blocks[peer].bytes > 0) kept.push_back({peer, blocks[peer]});
  }
  return kept;
}

void AppendPacked(std::vector<PeerBlock>& blocks, Rank peer, uint64_t bytes) {
  if (bytes > 0) blocks.push_back({peer, {blocks.empty() ? 0 : blocks.back().extent.end(), bytes}});
}

uint64_t EndOf(const std::vector<PeerBlock>& packed) {
  return packed.empty() ? 0 : packed.back().extent.end();
}

// In elements: where the block for `receiver` starts in the input of `sender`.
uint64_t SendDisplacement(const Collective& collective, Rank ranks, Rank sender, Rank receiver) {
  const size_t row = size_t{sender} * ranks;
  if (!collective.displs.empty()) return collective.displs[row + receiver];
  if (!collective.counts.empty()) {
    return std::reduce(&collective.counts[row], &collective.counts[row + receiver]);
  }
  if (!IsSparse(collective)) return receiver * collective.count;
  uint64_t before = 0;
  for (const PairCount& pair : PairsFrom(collective, sender)) {
    if (pair.receiver < receiver) before += pair.count;
  }
  return before;
}

const uint64_t* RowOf(const std::vector<uint64_t>& displs, size_t first) {
  return displs.empty() ? nullptr : &displs[first];
}

uint64_t EndOf(const std::vector<Extent>& blocks) {
  uint64_t end = 0;
  for (const Extent& block : blocks) {
    if (block.bytes > 0) end = std::max(end, block.end());
  }
  return end;
}

Extent BlockOf(const Collective& collective, Rank ranks, Rank rank) {
  if (HasBlockCounts(collective.op)) return BlocksOf(collective, ranks)[rank];
  const uint64_t bytes = collective.count * SizeOf(collective.dtype);
  return {rank * bytes, bytes};
}

uint64_t VectorBytes(const Collective& collective, Rank ranks) {
  if (HasBlockCounts(collective.op)) return EndOf(BlocksOf(collective, ranks));
  return collective.count * SizeOf(collective.dtype) * ranks;
}

bool Gathers(OpType op) { return op == kAllGather || op == kAllGatherV; }
bool Scatters(OpType op) { return op == kReduceScatter || op == kReduceScatterV || op == kScatter; }

absl::Status ValidateList(std::string_view name, const std::vector<uint64_t>& list, size_t wanted,
                          const Collective& collective, Rank ranks) {
  if (list.size() != wanted) {
    return Invalid("{} has {} entries; {} on {} ranks takes {}", name, list.size(),
                   LowerNameOf(collective.op), ranks, wanted);
  }
  const uint64_t most = kMaxBufferBytes / SizeOf(collective.dtype);
  for (size_t index = 0; index < list.size(); ++index) {
    if (list[index] > most) {
      return Invalid("{}[{}] is {}; the most is {}", name, index, list[index], most);
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateDisjoint(std::vector<Extent> blocks, std::string_view name) {
  std::erase_if(blocks, [](const Extent& block) { return block.bytes == 0; });
  std::ranges::sort(blocks, {}, &Extent::offset);
  for (size_t index = 1; index < blocks.size(); ++index) {
    if (blocks[index].offset < blocks[index - 1].end()) {
      return Invalid("{} makes two output blocks share byte {}; they must not overlap", name,
                     blocks[index].offset);
    }
  }
  return absl::OkStatus();
}

absl::Status ValidatePairs(const Collective& collective, Rank ranks) {
  if (!HasMatrix(collective.op) || !collective.counts.empty() || !collective.displs.empty() ||
      !collective.recv_displs.empty()) {
    return Invalid(
        "pair_counts is given with {}; use it alone, for an operator with a count for each pair",
        HasMatrix(collective.op) ? "counts or displacements" : LowerNameOf(collective.op));
  }
  const std::vector<PairCount>& pairs = collective.pair_counts;
  const uint64_t most = kMaxBufferBytes / SizeOf(collective.dtype);
  for (size_t index = 0; index < pairs.size(); ++index) {
    const auto [sender, receiver, count] = pairs[index];
    if (std::max(sender, receiver) >= ranks) {
      return Invalid("pair_counts[{}] names rank {}; use 0 to {}", index,
                     std::max(sender, receiver), ranks - 1);
    }
    if (count > most) return Invalid("pair_counts[{}] is {}; the most is {}", index, count, most);
    if (index > 0 && std::pair(pairs[index - 1].sender, pairs[index - 1].receiver) >=
                         std::pair(sender, receiver)) {
      return Invalid(
          "pair_counts[{}] is from {} to {}; list each pair once, by sender and then by receiver",
          index, sender, receiver);
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateTables(const Collective& collective, Rank ranks) {
  const bool matrix = HasMatrix(collective.op);
  const size_t entries =
      matrix ? size_t{ranks} * ranks : (HasBlockCounts(collective.op) ? ranks : 0);
  HCCLSIM_RETURN_IF_ERROR(ValidateList("counts", collective.counts, entries, collective, ranks));
  if (!collective.displs.empty()) {
    HCCLSIM_RETURN_IF_ERROR(ValidateList("displs", collective.displs, entries, collective, ranks));
    if (collective.op == kAllGatherV) {
      HCCLSIM_RETURN_IF_ERROR(ValidateDisjoint(BlocksOf(collective, ranks), "displs"));
    }
  }
  if (!collective.recv_displs.empty()) {
    HCCLSIM_RETURN_IF_ERROR(ValidateList("recv_displs", collective.recv_displs,
                                         matrix ? entries : 0, collective, ranks));
    for (Rank rank = 0; rank < ranks; ++rank) {
      HCCLSIM_RETURN_IF_ERROR(
          ValidateDisjoint(ReceivedBlocks(collective, ranks, rank), "recv_displs"));
    }
  }
  return absl::OkStatus();
}

bool IsEvenAllToAllV(const Collective& collective) {
  return (collective.op == kAllToAllV || collective.op == kAllToAllVC) && collective.count > 0 &&
         collective.counts.empty() && !IsSparse(collective) && collective.displs.empty() &&
         collective.recv_displs.empty();
}

}  // namespace

std::span<const OpType> AllOperators() { return kOperators; }

absl::StatusOr<OpType> ParseOperator(std::string_view text) {
  std::array<std::string_view, kOperators.size()> names;
  std::ranges::transform(kOperators, names.begin(), NameOf<OpType>);
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ParseChoice(text, names));
  return kOperators[index];
}

bool Reduces(OpType op) {
  return op == kAllReduce || op == kReduce || op == kReduceScatter || op == kReduceScatterV;
}
bool HasRoot(OpType op) { return op == kBroadcast || op == kReduce || op == kScatter; }
bool HasBlockCounts(OpType op) { return op == kAllGatherV || op == kReduceScatterV; }
bool HasMatrix(OpType op) {
  return op == kAllToAllV || op == kAllToAllVC || op == kSend || op == kRecv ||
         op == kBatchSendRecv;
}
bool Aliased(const Collective& collective) {
  return collective.in_place || collective.op == kBroadcast;
}

absl::Status Validate(const Collective& collective, Rank ranks) {
  HCCLSIM_RETURN_IF_ERROR(At("op", ParseOperator(NameOf(collective.op)).status()));
  HCCLSIM_RETURN_IF_ERROR(At("dtype", ParseEnum<DataType>(NameOf(collective.dtype)).status()));
  if (ranks == 0 || ranks > kMaxRanks) return Invalid("ranks is {}; use 1 to {}", ranks, kMaxRanks);
  if (Reduces(collective.op) && collective.reduce > ReduceOp::kMin) {
    return Invalid("reduce is {}; use sum, prod, max or min", LowerNameOf(collective.reduce));
  }
  if (collective.root >= ranks) {
    return Invalid("root is {}; use 0 to {}", collective.root, ranks - 1);
  }
  const bool matrix = HasMatrix(collective.op);
  const bool uneven = matrix || HasBlockCounts(collective.op);
  const bool whole =
      collective.op == kAllReduce || collective.op == kReduce || collective.op == kBroadcast;
  const uint64_t most = kMaxBufferBytes / SizeOf(collective.dtype) / (whole ? 1 : ranks);
  if (collective.count > most) {
    return Invalid("count is {}; the most is {}, as a buffer holds at most 2 TiB", collective.count,
                   most);
  }
  if (IsEvenAllToAllV(collective)) return absl::OkStatus();
  HCCLSIM_RETURN_IF_ERROR(IsSparse(collective) ? ValidatePairs(collective, ranks)
                                               : ValidateTables(collective, ranks));
  for (Rank rank = 0; uneven && rank < (matrix ? ranks : 1); ++rank) {
    const uint64_t bytes =
        std::max(InputBytes(collective, ranks, rank), OutputBytes(collective, ranks, rank));
    if (bytes > kMaxBufferBytes) {
      return Invalid("counts give rank {} a buffer of {} bytes; the most is 2 TiB", rank, bytes);
    }
  }
  return absl::OkStatus();
}

uint64_t CountBetween(const Collective& collective, Rank ranks, Rank sender, Rank receiver) {
  if (!collective.counts.empty()) return collective.counts[size_t{sender} * ranks + receiver];
  if (!IsSparse(collective)) return collective.count;
  const std::span<const PairCount> row = PairsFrom(collective, sender);
  const auto pair = std::ranges::lower_bound(row, receiver, {}, &PairCount::receiver);
  return pair != row.end() && pair->receiver == receiver ? pair->count : 0;
}

std::vector<uint64_t> DenseCounts(const Collective& collective, Rank ranks) {
  if (!collective.counts.empty()) return collective.counts;
  std::vector<uint64_t> counts(size_t{ranks} * ranks, IsSparse(collective) ? 0 : collective.count);
  for (const PairCount& pair : collective.pair_counts) {
    counts[size_t{pair.sender} * ranks + pair.receiver] = pair.count;
  }
  return counts;
}

std::vector<Extent> BlocksOf(const Collective& collective, Rank ranks) {
  return LayOut(collective, ranks, RowOf(collective.displs, 0), [&](Rank peer) {
    return collective.counts.empty() ? collective.count : collective.counts[peer];
  });
}

std::vector<Extent> SentBlocks(const Collective& collective, Rank ranks, Rank rank) {
  return LayOut(collective, ranks, RowOf(collective.displs, size_t{rank} * ranks),
                [&](Rank peer) { return CountBetween(collective, ranks, rank, peer); });
}

std::vector<Extent> ReceivedBlocks(const Collective& collective, Rank ranks, Rank rank) {
  return LayOut(collective, ranks, RowOf(collective.recv_displs, size_t{rank} * ranks),
                [&](Rank peer) { return CountBetween(collective, ranks, peer, rank); });
}

std::vector<PeerBlock> NonEmptySentBlocks(const Collective& collective, Rank ranks, Rank rank) {
  if (!IsSparse(collective)) return NonEmpty(SentBlocks(collective, ranks, rank));
  std::vector<PeerBlock> blocks;
  for (const PairCount& pair : PairsFrom(collective, rank)) {
    AppendPacked(blocks, pair.receiver, pair.count * SizeOf(collective.dtype));
  }
  return blocks;
}

std::vector<PeerBlock> NonEmptyReceivedBlocks(const Collective& collective, Rank ranks, Rank rank) {
  if (!IsSparse(collective)) return NonEmpty(ReceivedBlocks(collective, ranks, rank));
  std::vector<PeerBlock> blocks;
  for (const PairCount& pair : collective.pair_counts) {
    if (pair.receiver != rank) continue;
    AppendPacked(blocks, pair.sender, pair.count * SizeOf(collective.dtype));
  }
  return blocks;
}

uint64_t InputBytes(const Collective& collective, Rank ranks, Rank rank) {
  if (IsSparse(collective)) return EndOf(NonEmptySentBlocks(collective, ranks, rank));
  if (collective.op == kAllToAll || IsEvenAllToAllV(collective) || Scatters(collective.op)) {
    return VectorBytes(collective, ranks);
  }
  if (HasMatrix(collective.op)) return EndOf(SentBlocks(collective, ranks, rank));
  return BlockOf(collective, ranks, rank).bytes;
}

uint64_t OutputBytes(const Collective& collective, Rank ranks, Rank rank) {
  if (IsSparse(collective)) return EndOf(NonEmptyReceivedBlocks(collective, ranks, rank));
  if (collective.op == kAllToAll || IsEvenAllToAllV(collective) || Gathers(collective.op)) {
    return VectorBytes(collective, ranks);
  }
  if (HasMatrix(collective.op)) return EndOf(ReceivedBlocks(collective, ranks, rank));
  return BlockOf(collective, ranks, rank).bytes;
}

Aliasing AliasingOf(const Collective& collective, Rank ranks, Rank rank) {
  if (!Gathers(collective.op) && !Scatters(collective.op)) return {};
  const Extent block = BlockOf(collective, ranks, rank);
  const uint64_t offset = block.bytes > 0 ? block.offset : 0;
  return Gathers(collective.op) ? Aliasing{offset, 0} : Aliasing{0, offset};
}

std::vector<OutputPiece> ExpectedOutput(const Collective& collective, Rank ranks, Rank rank) {
  const OpType op = collective.op;
  const Rank source = Reduces(op) ? kEveryRank : collective.root;
  std::vector<OutputPiece> pieces;
  if (Gathers(op)) {
    const std::vector<Extent> blocks = BlocksOf(collective, ranks);
    for (Rank peer = 0; peer < ranks; ++peer) {
      pieces.push_back({blocks[peer].offset, blocks[peer].bytes, peer, 0});
    }
  } else if (op == kAllToAll || HasMatrix(op)) {
    const uint64_t element = SizeOf(collective.dtype);
    for (const auto& [peer, block] : NonEmptyReceivedBlocks(collective, ranks, rank)) {
      pieces.push_back({block.offset, block.bytes, peer,
                        SendDisplacement(collective, ranks, peer, rank) * element});
    }
  } else if (op != kReduce || rank == collective.root) {
    const Extent block = BlockOf(collective, ranks, rank);
    pieces.push_back({0, block.bytes, source, Scatters(op) ? block.offset : 0});
  }
  std::erase_if(pieces, [](const OutputPiece& piece) { return piece.bytes == 0; });
  return pieces;
}

}  // namespace hcclsim
