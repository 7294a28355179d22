#include "tasks/chip.h"

namespace hcclsim {

uint64_t Limits::TransferBytes(Transport transport) const {
  if (transport == Transport::kSdma) return sdma_bytes;
  return transport == Transport::kRdma ? rdma_bytes : ub_bytes;
}

Limits LimitsOf(Chip chip) {
  // The SQE's length field has 32 bits, so the declared 4 GiB is one byte too many.
  constexpr uint64_t kSdmaBytes = (uint64_t{1} << 32) - 1;
  constexpr uint64_t kRdmaBytes = uint64_t{1} << 31;
  constexpr uint64_t kUbBytes = uint64_t{1} << 28;
  switch (chip) {
    case Chip::k910A:
      return {2048, 1024, kSdmaBytes, kRdmaBytes, kUbBytes, 128};
    case Chip::k300I:  // Its stream and notify counts are assumed to be those of the 910A.
      return {2048, 1024, kSdmaBytes, kRdmaBytes, kUbBytes, 2};
    case Chip::kA2:
    case Chip::kA3:
      return {1984, 8192, kSdmaBytes, kRdmaBytes, kUbBytes, 1};
    case Chip::k950:
      return {1984, 65535, kSdmaBytes, kRdmaBytes, kUbBytes, 1};
    case Chip::kIdeal:
      break;
  }
  return {};
}

bool HasTask(Chip chip, TaskType type) {
  using enum TaskType;
  const bool needs_950 = type == kWaitValue || type == kPostBits || type == kWaitBits ||
                         type == kPostValue || type == kUbSend || type == kUbDirectSend ||
                         type == kWriteValue;
  return !needs_950 || chip == Chip::k950 || chip == Chip::kIdeal;
}

bool CanReduceInline(Chip chip, Transport transport, DataType type, ReduceOp op) {
  using enum DataType;
  const bool narrow =
      type == kInt8 || type == kInt16 || type == kInt32 || type == kFp16 || type == kFp32;
  const bool the_six = narrow || type == kBfp16;
  const bool plain_op = op == ReduceOp::kSum || op == ReduceOp::kMax || op == ReduceOp::kMin;
  const bool sdma_sum = transport == Transport::kSdma && op == ReduceOp::kSum;
  switch (chip) {
    case Chip::kIdeal:
      return true;
    case Chip::k910A:
      return sdma_sum && type == kFp32;
    case Chip::k300I:
      return sdma_sum && (type == kFp32 || type == kFp16 || type == kInt16);
    case Chip::kA2:
    case Chip::kA3:
      return transport != Transport::kUb && the_six && plain_op;
    case Chip::k950:
      if (transport == Transport::kUb) {
        return plain_op && (the_six || type == kUint8 || type == kUint16 || type == kUint32 ||
                            type == kBf16Sat);
      }
      return (plain_op || op == ReduceOp::kEqual) &&
             (transport == Transport::kSdma ? the_six : narrow);
  }
  return false;
}

}  // namespace hcclsim
