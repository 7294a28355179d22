// A schedule's UB requests as WQEs, and back. A direct WQE (DWQE) is the one that a ub_direct_send
// carries inside its task.
#pragma once

#include <optional>

#include "tasks/encoding/wqe.h"
#include "tasks/schedule.h"

namespace hcclsim::encoding {

// Notifies and doorbell registers have addresses below the first buffer's.
inline constexpr Address kFirstNotifyAddress = Address{1} << 40;
inline constexpr Address kFirstDoorbellAddress = Address{1} << 41;
constexpr Address NotifyAddress(NotifyId notify) {
  return kFirstNotifyAddress + Address{notify} * 8;
}
constexpr Address QueueDoorbellAddress(QueueId queue) {
  return kFirstDoorbellAddress + Address{queue} * 64;
}
std::optional<NotifyId> NotifyAt(Address address);

struct UbMove {
  Kind verb = Kind::kWrite;  // kWrite, kWriteReduce, kRead or kReadReduce
  Address src = 0;
  Address dst = 0;
  uint64_t bytes = 0;
  DataType dtype = DataType::kInvalid;
  ReduceOp reduce = ReduceOp::kInvalid;

  friend bool operator==(const UbMove&, const UbMove&) = default;
};

// What one transfer does: its move, and then its notify.
struct UbWork {
  std::optional<UbMove> move;
  std::optional<NotifyId> notify;

  friend bool operator==(const UbWork&, const UbWork&) = default;
};

// Takes from the front of `requests`, which is not empty, what one transfer can do: a move, a
// notify, or a write that is not empty and the notify after it.
UbWork TakeWork(const Segment& segment, std::span<const Task>& requests);
Wqe WqeOf(const UbWork& work);
absl::StatusOr<UbWork> WorkOf(const Wqe& wqe);

// The 64 or 128 bytes for the requests of a ub_direct_send. It is an error if one WQE cannot hold
// them: a read with a notify, a size of 0 or above 256 MiB, or a reduce that UB has no code for.
absl::StatusOr<Bytes> EncodeDwqe(const Segment& segment, const Doorbell& doorbell);
absl::StatusOr<UbWork> DecodeDwqe(ByteSpan dwqe);

}  // namespace hcclsim::encoding
