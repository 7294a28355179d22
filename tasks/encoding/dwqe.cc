#include "tasks/encoding/dwqe.h"

namespace hcclsim::encoding {
namespace {

// A binary notify is set by writing the 32-bit value 1 to it.
constexpr uint64_t kSignal = 1;
constexpr uint64_t kSignalBytes = 4;

constexpr bool IsRead(Kind verb) { return verb == Kind::kRead || verb == Kind::kReadReduce; }

}  // namespace

std::optional<NotifyId> NotifyAt(Address address) {
  const auto notify = static_cast<NotifyId>((address - kFirstNotifyAddress) / 8);
  return NotifyAddress(notify) == address ? std::optional(notify) : std::nullopt;
}

UbWork TakeWork(const Segment& segment, std::span<const Task>& requests) {
  UbWork work;
  if (const Task first = requests.front(); IsMove(first.kind)) {
    const Move& move = segment.moves[first.operand];
    work.move = UbMove{first.kind, move.src, move.dst, move.bytes};
    if (IsReduce(first.kind)) {
      std::tie(work.move->dtype, work.move->reduce) = std::pair(first.dtype, first.reduce);
    }
    requests = requests.subspan(1);
    if (requests.empty() || IsMove(requests.front().kind) || IsRead(first.kind) ||
        move.bytes == 0) {
      return work;
    }
  }
  work.notify = requests.front().operand;
  requests = requests.subspan(1);
  return work;
}

Wqe WqeOf(const UbWork& work) {
  using enum WqeKind;
  const Address notify = work.notify ? NotifyAddress(*work.notify) : 0;
  if (!work.move) {
    return {
        .kind = kInlineWrite, .remote_address = notify, .size = kSignalBytes, .data = {kSignal, 0}};
  }
  const UbMove& move = *work.move;
  const bool reduces = IsReduce(move.verb);
  Wqe wqe = {.data_type = move.dtype,
             .reduce_op = move.reduce,
             .local_address = move.src,
             .remote_address = move.dst,
             .size = move.bytes};
  if (IsRead(move.verb)) {
    wqe.kind = reduces ? kReadReduce : kRead;
    std::swap(wqe.local_address, wqe.remote_address);
  } else if (work.notify) {
    wqe.kind = reduces ? kWriteReduceWithNotify : kWriteWithNotify;
    wqe.notify_address = notify;
    wqe.notify_data = kSignal;
  } else {
    wqe.kind = reduces ? kWriteReduce : kWrite;
  }
  return wqe;
}

absl::StatusOr<UbWork> WorkOf(const Wqe& wqe) {
  UbWork work;
  const bool is_inline = wqe.kind == WqeKind::kInlineWrite;
  if (is_inline || HasNotify(wqe.kind)) {
    const Address address = is_inline ? wqe.remote_address : wqe.notify_address;
    const uint64_t value = is_inline ? wqe.data[0] : wqe.notify_data;
    work.notify = NotifyAt(address);
    if (!work.notify || value != kSignal) {
      return Invalid("the WQE writes {} to {:#x}; a signal is 1, written to a notify", value,
                     address);
    }
  }
  if (is_inline) return work;
  const bool reduces = HasReduce(wqe.kind);
  work.move = UbMove{reduces ? Kind::kWriteReduce : Kind::kWrite,
                     wqe.local_address,
                     wqe.remote_address,
                     wqe.size,
                     wqe.data_type,
                     wqe.reduce_op};
  if (wqe.kind == WqeKind::kRead || wqe.kind == WqeKind::kReadReduce) {
    work.move->verb = reduces ? Kind::kReadReduce : Kind::kRead;
    std::swap(work.move->src, work.move->dst);
  }
  return work;
}

absl::StatusOr<Bytes> EncodeDwqe(const Segment& segment, const Doorbell& doorbell) {
  std::span<const Task> requests = segment.RequestsOf(doorbell);
  if (!requests.empty()) {
    const UbWork work = TakeWork(segment, requests);
    if (requests.empty()) return Encode(WqeOf(work));
  }
  return Invalid(
      "a dwqe cannot hold these {} requests; it holds one move, one notify, or a write and its "
      "notify",
      doorbell.requests);
}

absl::StatusOr<UbWork> DecodeDwqe(ByteSpan dwqe) {
  HCCLSIM_ASSIGN_OR_RETURN(const Wqe wqe, DecodeWqe(dwqe));
  if (const size_t bytes = BlocksOf(wqe.kind) * kWqeBlockBytes; dwqe.size() != bytes) {
    return Invalid("the dwqe has {} bytes; a {} has {}", dwqe.size(), NameOf(wqe.kind), bytes);
  }
  return WorkOf(wqe);
}

}  // namespace hcclsim::encoding
