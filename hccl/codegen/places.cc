#include "hccl/codegen/places.h"

#include <algorithm>
#include <numeric>

namespace hcclsim::codegen {
namespace {

using enum OpType;

bool Exchanges(OpType op) { return op == kAllToAll || HasMatrix(op); }
bool Gathers(OpType op) { return op == kAllGather || op == kAllGatherV; }
bool HasOneBlock(OpType op) { return op == kAllReduce || op == kBroadcast || op == kReduce; }

template <typename Visit>
void ForEachPlace(Program& program, Visit visit) {
  for (RankProgram& rank : program.ranks) {
    for (Primitive& primitive : rank.primitives) {
      if (primitive.bytes == 0) continue;
      visit(primitive.dst, primitive.bytes);
      visit(primitive.src, primitive.bytes);
    }
  }
}

}  // namespace

UserBlocks::UserBlocks(const Resources& resources, const Call& call) : resources_(&resources) {
  const Collective& collective = *call.claim;
  const OpType op = collective.op;
  for (const bool is_input : {false, true}) {
    const Range whole = is_input ? call.input : call.output;
    std::vector<Extent> extents = {{0, whole.bytes}};
    if (Exchanges(op)) {
      extents =
          (is_input ? SentBlocks : ReceivedBlocks)(collective, resources.ranks, call.position);
    } else if (!HasOneBlock(op) && is_input != Gathers(op)) {
      extents = BlocksOf(collective, resources.ranks);
    }
    for (const Extent extent : whole.bytes > 0 ? extents : std::vector<Extent>()) {
      blocks_[is_input ? 1 : 0].push_back(
          {resources.StorageOf(whole.address) + extent.offset, extent.bytes});
    }
  }
}

absl::StatusOr<Place> UserBlocks::PlaceOf(Address address, uint64_t& bytes) const {
  const Address storage = resources_->StorageOf(address);
  for (const Space space : {Space::kOutput, Space::kInput}) {
    const std::vector<Range>& blocks = blocks_[space == Space::kInput ? 1 : 0];
    const auto block = std::ranges::find_if(
        blocks, [&](Range range) { return storage - range.address < range.bytes; });
    if (block == blocks.end()) continue;
    bytes = std::min(bytes, block->address + block->bytes - storage);
    return Place{space, static_cast<uint32_t>(block - blocks.begin()), storage - block->address};
  }
  return Invalid("{} is in no block of the call's input or output",
                 resources_->AddressText(address));
}

std::vector<uint64_t> BlockBytesOf(const Collective& collective, Rank ranks) {
  if (HasOneBlock(collective.op)) return {collective.count * SizeOf(collective.dtype)};
  std::vector<uint64_t> bytes;
  for (Rank rank = 0; rank < (Exchanges(collective.op) ? ranks : 1); ++rank) {
    for (const Extent block : Exchanges(collective.op) ? SentBlocks(collective, ranks, rank)
                                                       : BlocksOf(collective, ranks)) {
      bytes.push_back(block.bytes);
    }
  }
  return bytes;
}

void SetCells(Program& program) {
  constexpr uint64_t kAlignment = 16384;  // that a part keeps, since transfer rates depend on it
  std::vector<Extent> used;
  ForEachPlace(program, [&](const Place& place, uint64_t bytes) {
    if (place.space == Space::kCcl) used.push_back({place.offset, bytes});
  });
  std::ranges::sort(used, {}, &Extent::offset);
  std::map<uint64_t, uint64_t> shifts = {{0, 0}};  // from each offset on
  uint64_t end = 0;
  for (const Extent extent : used) {
    if (extent.offset >= end + kAlignment) {
      const uint64_t before = shifts.rbegin()->second;
      shifts[extent.offset] = before + (extent.offset - end) / kAlignment * kAlignment;
    }
    end = std::max(end, extent.end());
  }
  program.ccl_bytes = end - shifts.rbegin()->second;

  uint64_t& cell = program.cell_bytes;
  for (const uint64_t bytes : program.block_bytes) cell = std::gcd(cell, bytes);
  ForEachPlace(program, [&](Place& place, uint64_t bytes) {
    if (place.space == Space::kCcl)
      place.offset -= std::prev(shifts.upper_bound(place.offset))->second;
    cell = std::gcd(cell, std::gcd(place.offset, bytes));
  });
}

}  // namespace hcclsim::codegen
