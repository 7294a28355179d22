// Stream queue entries (SQEs) of the Atlas A2 and A3 ("stars_sqe") and the Ascend 950
// ("david_sqe").
//
//   const Sqe copy = {.kind = SqeKind::kSdmaCopy, .src = 0x1000, .dst = 0x2000, .size = 1024};
//   absl::StatusOr<Bytes> bytes = Encode(Chip::k950, copy);
//
// Nothing is cut to fit: a value that its field cannot hold is an error that names the field.
#pragma once

#include "tasks/encoding/layout.h"

namespace hcclsim {
namespace encoding {

inline constexpr size_t kSqeBytes = 64;

enum class SqeKind : uint8_t {
  kNotifyWait,
  kNotifyRecord,
  kRemoteRecord,
  kSdmaCopy,
  kSdmaReduce,
  kRdmaDoorbell,
  kPostValue,
  kWaitBits,
  kPostBits,
  kWaitValue,
  kWriteValue,
  kUbDoorbell,
  kUbDoorbellPair,
  kUbDirect
};

// A UB send queue.
struct Jetty {
  uint32_t id = 0;
  uint32_t func_id = 0;
  uint32_t die_id = 0;
  uint32_t producer_index = 0;

  friend bool operator==(const Jetty&, const Jetty&) = default;
};

// The inputs of every kind. A layout reads the members that it has a field for, and decoding leaves
// the others at their defaults.
struct Sqe {
  SqeKind kind = SqeKind::kNotifyWait;
  DataType data_type = DataType::kInvalid;
  ReduceOp reduce_op = ReduceOp::kInvalid;
  uint32_t stream_id = 0;
  uint32_t task_id = 0;
  uint32_t notify_id = 0;
  uint64_t address = 0;  // written to: a notify or a doorbell
  uint64_t value = 0;    // written there, or of a count notify
  uint64_t src = 0;
  uint64_t dst = 0;
  uint64_t size = 0;     // of a copy or reduce, or of the requests behind an RDMA doorbell
  uint32_t timeout = 0;  // seconds
  uint32_t part_id = 0;
  uint32_t link_type = 0;
  uint32_t qos = 0;
  uint32_t rdma_type = 0;
  uint32_t dwqe_size = 0;
  Jetty jetty;
  Jetty second_jetty;

  friend bool operator==(const Sqe&, const Sqe&) = default;
};

namespace detail {
bool TryEncode(Chip chip, const Sqe& sqe, uint8_t* entry);
bool TryDecode(Chip chip, const uint8_t* entry, Sqe& sqe);
absl::Status EncodeOrExplain(Chip chip, const Sqe& sqe, uint8_t* entry);
absl::Status DecodeOrExplain(Chip chip, ByteSpan entry, Sqe& sqe);
}  // namespace detail

// These two allocate nothing unless they fail. The DWQE of a kUbDirect follows its 64 bytes.
inline absl::Status EncodeSqe(Chip chip, const Sqe& sqe, std::span<uint8_t, kSqeBytes> entry) {
  if (detail::TryEncode(chip, sqe, entry.data())) [[likely]]
    return absl::OkStatus();
  return detail::EncodeOrExplain(chip, sqe, entry.data());
}
inline absl::Status DecodeSqe(Chip chip, std::span<const uint8_t, kSqeBytes> entry, Sqe& sqe) {
  if (detail::TryDecode(chip, entry.data(), sqe)) [[likely]]
    return absl::OkStatus();
  return detail::DecodeOrExplain(chip, entry, sqe);
}

// An SQE together with its DWQE, if it has one.
struct StreamEntry {
  Sqe sqe;
  Bytes dwqe;

  friend bool operator==(const StreamEntry&, const StreamEntry&) = default;
};

// Sqe::dwqe_size is taken from `dwqe`, whose bytes pass through unchanged.
absl::StatusOr<Bytes> Encode(Chip chip, const Sqe& sqe, ByteSpan dwqe = {});
absl::StatusOr<std::vector<StreamEntry>> DecodeStream(Chip chip, ByteSpan bytes);

// An error for a chip whose layouts are not public.
absl::StatusOr<std::span<const Layout* const>> SqeLayouts(Chip chip);

}  // namespace encoding

template <>
struct EnumNames<encoding::SqeKind> {
  static constexpr std::string_view kEnum = "SqeKind";
  static constexpr std::array<std::string_view, 14> kMembers = {
      "notify_wait",   "notify_record", "remote_record",    "sdma_copy", "sdma_reduce",
      "rdma_doorbell", "post_value",    "wait_bits",        "post_bits", "wait_value",
      "write_value",   "ub_doorbell",   "ub_doorbell_pair", "ub_direct"};
};

}  // namespace hcclsim
