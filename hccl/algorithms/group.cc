#include "hccl/algorithms/group.h"

#include <algorithm>

namespace hcclsim {
namespace {

uint64_t PartBytes(uint64_t bytes, uint64_t parts, uint64_t alignment) {
  const uint64_t even = (bytes + parts - 1) / parts;
  // A wide alignment would leave small slices lopsided.
  if (even < 4 * alignment || alignment % 128 != 0) alignment = 128;
  return (even + alignment - 1) / alignment * alignment;
}

}  // namespace

Extent PartOf(Extent range, uint32_t index, uint32_t parts, uint64_t alignment) {
  const uint64_t bytes = PartBytes(range.bytes, parts, alignment);
  const uint64_t begin = std::min(range.bytes, index * bytes);
  return {range.offset + begin, std::min(bytes, range.bytes - begin)};
}

Group::Group(Plan& plan, std::span<const Rank> members, uint32_t me, Extent whole, Seating seating)
    : plan_(&plan),
      members_(members),
      size_(static_cast<int>(members.size())),
      me_(static_cast<int>(me)),
      whole_(whole),
      slice_bytes_(PartBytes(whole.bytes, members.size(), plan.setting().alignment)),
      seating_(seating) {}

Group Group::WithRoot(int root) const {
  Group group = *this;
  group.root_ = root;
  return group;
}

Group Group::WithSlices(std::span<const Extent> slices) const {
  Group group = *this;
  group.slices_ = slices;
  return group;
}

Group Group::On(Extent range, int parts) const {
  Group group = WithSlices({});
  group.whole_ = range;
  group.slice_bytes_ = PartBytes(range.bytes, static_cast<uint64_t>(parts > 0 ? parts : size_),
                                 plan_->setting().alignment);
  return group;
}

Group Group::Every(int first, int stride, int count, Extent range,
                   std::vector<Rank>& storage) const {
  storage.clear();
  for (int index = 0; index < count; ++index) storage.push_back(member(first + index * stride));
  return {*plan_, storage, static_cast<uint32_t>((me_ - first) / stride), range};
}

void Group::TransferSlices(Verb verb, int peer, int first, int count, Combine combine) const {
  if (!slices_.empty()) {
    for (int index = first; index < first + count; ++index) {
      Transfer(verb, peer, Slice(index), combine);
    }
    return;
  }
  first = Wrap(first);
  const int before_wrap = std::min(count, size_ - first);
  Transfer(verb, peer, EvenRun(first, before_wrap), combine);
  Transfer(verb, peer, EvenRun(0, count - before_wrap), combine);
}

void Group::Contribute(Verb verb, int peer, Extent range, int slot) const {
  if (plan_->mirroring() ||
      (!plan_->setting().deterministic && plan_->ReducesInline(member(peer)))) {
    Transfer(verb, peer, range, Combine::kReduce);
  } else {
    Land(verb, peer, range, plan_->Slot(static_cast<uint32_t>(slot), range.bytes));
  }
}

void Group::Land(Verb verb, int peer, Extent range, Place landing) const {
  const Place place{Space::kWork, range.offset};
  plan_->Add(verb, member(peer), landing, place, range.bytes);
  if (verb == Verb::kReceive) {
    plan_->Add(Verb::kLocalAfter, plan_->me(), place, landing, range.bytes, Combine::kReduce);
  }
}

}  // namespace hcclsim
