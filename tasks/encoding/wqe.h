// UB work queue entries (WQEs) of the Ascend 950, and how a transfer is cut into them.
#pragma once

#include "tasks/encoding/layout.h"

namespace hcclsim {
namespace encoding {

inline constexpr size_t kWqeBlockBytes = 64;
inline constexpr uint64_t kUbSliceBytes = uint64_t{1} << 28;
inline constexpr uint32_t kMostInlineBytes = 16;
inline constexpr uint32_t kDefaultRingBlocks = 32768;

enum class WqeKind : uint8_t {
  kWrite,
  kWriteReduce,
  kRead,
  kReadReduce,
  kInlineWrite,
  kWriteWithNotify,
  kWriteReduceWithNotify
};

constexpr bool HasNotify(WqeKind kind) {
  return kind == WqeKind::kWriteWithNotify || kind == WqeKind::kWriteReduceWithNotify;
}
constexpr bool HasReduce(WqeKind kind) {
  return kind == WqeKind::kWriteReduce || kind == WqeKind::kReadReduce ||
         kind == WqeKind::kWriteReduceWithNotify;
}
constexpr uint32_t BlocksOf(WqeKind kind) { return HasNotify(kind) ? 2 : 1; }

// One entry. A layout reads the members that it has a field for.
struct Wqe {
  WqeKind kind = WqeKind::kWrite;
  DataType data_type = DataType::kInvalid;
  ReduceOp reduce_op = ReduceOp::kInvalid;
  uint64_t local_address = 0;
  uint64_t remote_address = 0;
  uint64_t size = 0;  // of an inline write, the bytes of `data` in use
  uint64_t notify_address = 0;
  uint64_t notify_data = 0;
  std::array<uint64_t, 2> data = {};        // in memory order
  std::array<uint64_t, 2> remote_eid = {};  // low half first
  uint32_t tpn = 0;
  uint32_t local_token_id = 0;
  uint32_t remote_token_id = 0;
  uint32_t remote_token_value = 0;
  uint32_t notify_token_id = 0;
  uint32_t notify_token_value = 0;
  uint32_t place_order = 2;  // 0 none, 1 relaxed, 2 strong
  uint32_t comp_order = 1;
  uint32_t fence = 1;
  uint32_t cqe = 1;
  uint32_t owner = 0;

  friend bool operator==(const Wqe&, const Wqe&) = default;
};

absl::StatusOr<Bytes> Encode(const Wqe& wqe);
// The entry at the start of `bytes`; BlocksOf its kind says how long it is.
absl::StatusOr<Wqe> DecodeWqe(ByteSpan bytes);
absl::StatusOr<std::vector<Wqe>> DecodeWqes(ByteSpan bytes);

// A transfer of any size, as HCCL hands it to a send queue.
struct UbTransfer {
  Wqe whole;                 // its `owner` is not read
  bool user_config = false;  // every slice takes the ordering of `whole`
  uint32_t producer_index = 0;
  uint32_t ring_blocks = kDefaultRingBlocks;
};

// One WQE for each 256 MiB; none for size 0. Only the last has the notify and reports completion.
absl::StatusOr<std::vector<Wqe>> SliceTransfer(const UbTransfer& transfer);
absl::StatusOr<Bytes> Encode(const UbTransfer& transfer);
// A transfer that SliceTransfer cuts into exactly `slices`.
absl::StatusOr<UbTransfer> JoinSlices(std::span<const Wqe> slices);

std::span<const Layout* const> WqeLayouts();

}  // namespace encoding

template <>
struct EnumNames<encoding::WqeKind> {
  static constexpr std::string_view kEnum = "WqeKind";
  static constexpr std::array<std::string_view, 7> kMembers = {"write",
                                                               "write_reduce",
                                                               "read",
                                                               "read_reduce",
                                                               "inline_write",
                                                               "write_with_notify",
                                                               "write_reduce_with_notify"};
};

}  // namespace hcclsim
