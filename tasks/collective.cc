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

// `ranks` blocks whose counts lie `stride` apart from `first`.
std::vector<Extent> LayOut(const Collective& collective, Rank ranks, size_t first, size_t stride,
                           const uint64_t* displs) {
  const uint64_t element = SizeOf(collective.dtype);
  std::vector<Extent> blocks(ranks);
  uint64_t packed = 0;
  for (Rank peer = 0; peer < ranks; ++peer) {
    const uint64_t count =
        collective.counts.empty() ? collective.count : collective.counts[first + peer * stride];
    blocks[peer] = {displs != nullptr ? displs[peer] * element : packed, count * element};
    packed += count * element;
  }
  return blocks;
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
  const size_t entries = uneven ? size_t{ranks} * (matrix ? ranks : 1) : 0;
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
  for (Rank rank = 0; uneven && rank < (matrix ? ranks : 1); ++rank) {
    const uint64_t bytes =
        std::max(InputBytes(collective, ranks, rank), OutputBytes(collective, ranks, rank));
    if (bytes > kMaxBufferBytes) {
      return Invalid("counts give rank {} a buffer of {} bytes; the most is 2 TiB", rank, bytes);
    }
  }
  return absl::OkStatus();
}

std::vector<Extent> BlocksOf(const Collective& collective, Rank ranks) {
  return LayOut(collective, ranks, 0, 1, RowOf(collective.displs, 0));
}

std::vector<Extent> SentBlocks(const Collective& collective, Rank ranks, Rank rank) {
  const size_t row = size_t{rank} * ranks;
  return LayOut(collective, ranks, row, 1, RowOf(collective.displs, row));
}

std::vector<Extent> ReceivedBlocks(const Collective& collective, Rank ranks, Rank rank) {
  return LayOut(collective, ranks, rank, ranks,
                RowOf(collective.recv_displs, size_t{rank} * ranks));
}

uint64_t InputBytes(const Collective& collective, Rank ranks, Rank rank) {
  if (HasMatrix(collective.op)) return EndOf(SentBlocks(collective, ranks, rank));
  if (collective.op == kAllToAll || Scatters(collective.op)) return VectorBytes(collective, ranks);
  return BlockOf(collective, ranks, rank).bytes;
}

uint64_t OutputBytes(const Collective& collective, Rank ranks, Rank rank) {
  if (HasMatrix(collective.op)) return EndOf(ReceivedBlocks(collective, ranks, rank));
  if (collective.op == kAllToAll || Gathers(collective.op)) return VectorBytes(collective, ranks);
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
    const std::vector<Extent> blocks = ReceivedBlocks(collective, ranks, rank);
    for (Rank peer = 0; peer < ranks; ++peer) {
      if (blocks[peer].bytes == 0) continue;
      const size_t row = size_t{peer} * ranks;
      uint64_t first = rank * collective.count;
      if (!collective.displs.empty()) {
        first = collective.displs[row + rank];
      } else if (HasMatrix(op)) {
        first = std::reduce(&collective.counts[row], &collective.counts[row + rank]);
      }
      pieces.push_back({blocks[peer].offset, blocks[peer].bytes, peer, first * element});
    }
  } else if (op != kReduce || rank == collective.root) {
    const Extent block = BlockOf(collective, ranks, rank);
    pieces.push_back({0, block.bytes, source, Scatters(op) ? block.offset : 0});
  }
  std::erase_if(pieces, [](const OutputPiece& piece) { return piece.bytes == 0; });
  return pieces;
}

}  // namespace hcclsim
