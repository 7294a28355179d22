#include "simulator/runtime/server/ccu_host.h"

namespace hcclsim::runtime {

std::optional<Address> CcuHost::Find(uint64_t pointer, Rank rank) const {
  const auto base = heap_bases_.find(rank);
  if (base == heap_bases_.end()) return std::nullopt;
  const uint64_t offset = pointer - base->second;
  const Heap::Block* block = heap_.Near(offset);
  if (block == nullptr ||
      offset - block->offset >= recorder_.resources().buffers[block->buffer].bytes) {
    return std::nullopt;
  }
  return BaseOf(block->buffer) + (offset - block->offset);
}

absl::StatusOr<Address> CcuHost::Resolve(uint64_t pointer, uint64_t bytes, Rank owner, Rank user) {
  const Resources& resources = recorder_.resources();
  // The address of a peer's HCCL buffer is one of the user's own process.
  for (const Rank rank : {owner, user}) {
    const std::optional<Address> address = Find(pointer, rank);
    if (!address || resources.BufferAt(*address).rank != owner) continue;
    const uint64_t size = resources.BufferAt(*address).bytes;
    if (BytesAt(*address) == nullptr) {
      return Invalid("is {}, which has been freed", resources.AddressText(*address));
    }
    if (bytes > size - OffsetOf(*address)) {
      return Invalid("spans {} bytes from {} and leaves its buffer, which has {} bytes", bytes,
                     resources.AddressText(*address), size);
    }
    if (owner != user) recorder_.OpenToPeers(BufferOf(*address));
    return *address;
  }
  for (const auto& [rank, base] : heap_bases_) {
    if (const std::optional<Address> address = Find(pointer, rank)) {
      return Invalid("is {}, and must be on rank {}, {}", resources.AddressText(*address), owner,
                     owner == user ? "the kernel's own" : "the channel's peer");
    }
  }
  return Invalid("is {:#x}, which lies in no buffer of rank {}", pointer, owner);
}

std::byte* CcuHost::BytesAt(Address address) {
  const Heap::Block* block =
      heap_.Place(BufferOf(address), recorder_.resources().BufferAt(address).bytes);
  return block == nullptr || block->freed ? nullptr : heap_.BytesOf(*block) + OffsetOf(address);
}

void CcuHost::Warn(FindingKind kind, std::string_view message, Rank rank, SiteId site) {
  const auto alike = std::ranges::find(warnings_, message, &Finding::message);
  if (alike != warnings_.end()) {
    ++alike->count;
    return;
  }
  const CallSites& sites = recorder_.sites();
  warnings_.push_back({kind,
                       Severity::kWarning,
                       std::string(message),
                       {sites.PlaceOf(site, rank, sites.CalleeOf(site))}});
}

}  // namespace hcclsim::runtime
