// What an algorithm sees: some ranks, numbered from 0, and a vector cut into one slice for each.
//
// An algorithm runs once for each member and says what that member sends and receives in each
// step. It knows nothing of links, handshakes, staging or the level of the hierarchy that it is on.
#pragma once

#include <span>

#include "hccl/algorithms/plan.h"

namespace hcclsim {

// Part `index` of `range` cut into `parts`, as HCCL cuts: aligned, and filled from the front.
Extent PartOf(Extent range, uint32_t index, uint32_t parts, uint64_t alignment = 128);

// How the members of a group sit in the cluster, in member order.
struct Seating {
  uint32_t per_server = 1;  // every run of this many members shares a server
  uint32_t per_pod = 1;     // and every run of this many a super-pod
  std::span<const uint32_t>
      islands;  // where each super-pod, or else each server, starts; then size()
};

// A view: the spans that it is given must outlive it. Members and slices are numbered modulo
// size().
class Group {
 public:
  Group(Plan& plan, std::span<const Rank> members, uint32_t me, Extent whole, Seating seating = {});

  int size() const { return size_; }
  int me() const { return me_; }
  int root() const { return root_; }
  int Wrap(int index) const {
    if (index < 0) index += size_;
    if (index >= size_) index -= size_;
    return index >= 0 && index < size_ ? index : (index % size_ + size_) % size_;
  }
  Rank member(int index) const { return members_[static_cast<size_t>(Wrap(index))]; }
  Extent whole() const { return whole_; }
  Extent Slice(int index) const {
    return slices_.empty() ? EvenRun(Wrap(index), 1) : slices_[static_cast<size_t>(Wrap(index))];
  }
  const Seating& seating() const { return seating_; }
  Plan& plan() const { return *plan_; }

  Group WithRoot(int root) const;
  Group WithSlices(std::span<const Extent> slices) const;
  // The same members on another range, cut evenly into `parts`, or else into size().
  Group On(Extent range, int parts = 0) const;
  // Members first, first + stride, ... of this group, which must include me(), on `range`.
  // `storage` holds them.
  Group Every(int first, int stride, int count, Extent range, std::vector<Rank>& storage) const;

  // kReduce combines into the receiver's copy. No two peers may do so to one range in a step.
  void Send(int to, Extent range, Combine combine) const {
    Transfer(Verb::kSend, to, range, combine);
  }
  void Receive(int from, Extent range, Combine combine) const {
    Transfer(Verb::kReceive, from, range, combine);
  }
  // `count` slices from `first`, as few transfers as they allow.
  void SendSlices(int to, int first, int count, Combine combine) const {
    TransferSlices(Verb::kSend, to, first, count, combine);
  }
  void ReceiveSlices(int from, int first, int count, Combine combine) const {
    TransferSlices(Verb::kReceive, from, first, count, combine);
  }
  // For several peers that reduce into one range in a step, each with its own `slot`. Where that
  // cannot be atomic, or must be deterministic, they land apart and are added in the order listed.
  void SendToReduce(int to, Extent range, int slot) const {
    Contribute(Verb::kSend, to, range, slot);
  }
  void ReceiveAndReduce(int from, Extent range, int slot) const {
    Contribute(Verb::kReceive, from, range, slot);
  }
  void EndStep(int steps = 1) const { plan_->EndStep(static_cast<uint32_t>(steps)); }

 private:
  Extent EvenRun(int first, int count) const {
    const uint64_t begin = std::min(whole_.bytes, slice_bytes_ * static_cast<uint64_t>(first));
    const uint64_t end =
        std::min(whole_.bytes, slice_bytes_ * static_cast<uint64_t>(first + count));
    return {whole_.offset + begin, end - begin};
  }
  void Transfer(Verb verb, int peer, Extent range, Combine combine) const {
    const Place place{Space::kWork, range.offset};
    if (combine == Combine::kCopy || plan_->mirroring() || plan_->ReducesInline(member(peer))) {
      plan_->Add(verb, member(peer), place, place, range.bytes, combine);
    } else {
      plan_->UseScratch(range.end());
      Land(verb, peer, range, {Space::kScratch, range.offset});
    }
  }
  void TransferSlices(Verb verb, int peer, int first, int count, Combine combine) const;
  void Contribute(Verb verb, int peer, Extent range, int slot) const;
  void Land(Verb verb, int peer, Extent range, Place landing) const;

  Plan* plan_;
  std::span<const Rank> members_;
  int size_;
  int me_;
  int root_ = 0;
  Extent whole_;
  uint64_t slice_bytes_ = 0;
  std::span<const Extent> slices_;  // empty: `whole_` is cut evenly
  Seating seating_;
};

}  // namespace hcclsim
