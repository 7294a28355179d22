// The phases that the 950's algorithms are made of: ReduceScatter, AllGather and Scatter over a
// team of members, by mesh or by NHR. A phase starts and ends on its team's main thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>

#include "hccl/algorithms/whole_call/thread_plan.h"

namespace hcclsim::whole_call {

inline constexpr uint64_t kMostUbBytes = uint64_t{256} << 20;  // in one transfer

// Members first_seat, first_seat + stride, ..., numbered from 0 and modulo `size`.
struct Team {
  ThreadPlan& plan;
  uint32_t first_seat = 0;
  uint32_t stride = 1;
  uint32_t size = 1;
  uint32_t me = 0;
  uint32_t main_thread = 0;  // It uses the threads from this one on.
  bool over_switch = false;
  bool both_layers = false;  // A mesh phase sends half of each slice over the switch.

  Rank PositionOf(uint32_t member) const {
    return plan.call().seats[first_seat + member % size * stride];
  }
  Peer PeerOf(uint32_t member) const { return {PositionOf(member), over_switch}; }
};

Team Everyone(ThreadPlan& plan);
// The same for NHR, which keeps to the Clos as soon as there are several servers.
Team EveryoneForNhr(ThreadPlan& plan);

// `bytes` cut into parts of whole elements. They are equal, but the last ones may be shorter.
class EvenCut {
 public:
  EvenCut(uint64_t bytes, uint64_t parts, uint64_t element)
      : bytes_(bytes), part_((bytes / element + parts - 1) / parts * element) {}

  uint64_t largest() const { return part_; }
  uint64_t Offset(uint64_t index) const { return std::min(bytes_, index * part_); }
  uint64_t Bytes(uint64_t index) const { return Offset(index + 1) - Offset(index); }

 private:
  uint64_t bytes_;
  uint64_t part_;
};

// Where member i's slice lies, in each of a phase's rows.
using Placement = std::function<Place(uint32_t member, uint32_t row)>;
Placement CutAt(Place start, EvenCut cut);
Placement SlotsAt(Place start, uint64_t member_stride, uint64_t row_stride = 0);

// What a phase works on: `rows` vectors at once, each with one slice for every member.
struct Slices {
  std::function<uint64_t(uint32_t member)> bytes;
  Placement source;
  Placement staged;  // in the CCL buffer, the same on all members
  Placement target;
  uint32_t rows = 1;
};
std::function<uint64_t(uint32_t)> BytesOf(EvenCut cut);
std::function<uint64_t(uint32_t)> BytesOf(uint64_t each);

// Operands land in `staged(0, row)` to `staged(size - 2, row)` of their owner, which adds them.
void MeshReduceScatter(const Team& team, const Slices& slices, bool main_thread_sends = false);
void MeshAllGather(const Team& team, const Slices& slices);
void MeshScatter(const Team& team, uint32_t root, const Slices& slices);

void NhrReduceScatter(const Team& team, const Slices& slices);
void NhrAllGather(const Team& team, const Slices& slices);
void NhrScatter(const Team& team, uint32_t root, const Slices& slices);
// NhrAllGather within `staged`, with no second thread and no local copy.
void NhrAllGatherInPlace(const Team& team, const Slices& slices);

// Calls `pass` with the offset and size of each piece of `bytes`, all but the last of which have
// `most` bytes, rounded down to 128 if that leaves any.
void InPasses(ThreadPlan& plan, uint64_t bytes, uint64_t most,
              absl::FunctionRef<void(uint64_t offset, uint64_t bytes)> pass);
// What a pass of `most` bytes at `offset` takes of a block that may end before it.
inline uint64_t BytesInPass(uint64_t block, uint64_t offset, uint64_t most) {
  return std::min(most, block - std::min(block, offset));
}

}  // namespace hcclsim::whole_call
