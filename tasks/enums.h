// HCCL's enums, with HCCL's numbers and names.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tasks/status.h"

namespace hcclsim {

enum class TaskType : uint8_t {
  kLocalRecord,
  kRemoteRecord,
  kWait,
  kWaitValue,
  kPostBits,
  kWaitBits,
  kPostValue,
  kLocalCopy,
  kLocalReduce,
  kP2pMemcpy,
  kSdmaReduce,
  kRdmaSend,
  kUbSend,
  kLocalAddrCopy,
  kUbDirectSend,
  kWriteValue,
  kInvalid = 17
};

enum class MemcpyKind : uint8_t { kD2d, kH2d, kD2h, kH2h, kAddrD2d, kInvalid = 6 };

enum class ReduceOp : uint8_t { kSum, kProd, kMax, kMin, kEqual, kInvalid = 6 };

enum class DataType : uint8_t {
  kInt8,
  kInt16,
  kInt32,
  kFp16,
  kFp32,
  kInt64,
  kUint64,
  kUint8,
  kUint16,
  kUint32,
  kFp64,
  kBfp16,
  kInt128,
  kBf16Sat,
  kHif8,
  kFp8e4m3,
  kFp8e5m2,
  kFp8e8m0,
  kInvalid = 19
};

enum class OpType : uint8_t {
  kAllReduce,
  kBroadcast,
  kAllGather,
  kReduceScatter,
  kSend,
  kRecv,
  kBarrier,
  kAllToAll,
  kReduce,
  kGather,
  kScatter,
  kAllToAllV,
  kAllToAllVC,
  kHalfAllToAllV,
  kBatchSendRecv,
  kBatchGet,
  kBatchPut,
  kAllGatherV,
  kReduceScatterV,
  kDebugCase,
  kHcclGroupOp,
  kOpTypeInvalid,
  kInvalid = 23
};

enum class WqeMode : uint8_t { kDbSend, kDwqe, kWriteValue, kInvalid = 4 };

// kIdeal is the textbook machine: every task is allowed and nothing is limited.
enum class Chip : uint8_t { kIdeal, k910A, kA2, kA3, k950, k300I };

// Who turns a call into tasks: the host, the device's AI CPU, its vector cores, or the 950's CCU,
// which moves data from memory to memory (kCcuSched) or through its own buffers (kCcuMs).
enum class ExpansionMode : uint8_t { kHost, kAiCpu, kAiv, kCcuSched, kCcuMs };
inline constexpr size_t kExpansionModes = 5;

constexpr bool IsCcu(ExpansionMode mode) { return mode >= ExpansionMode::kCcuSched; }

// The engine that carries data between two ranks.
enum class Transport : uint8_t { kSdma, kRdma, kUb };

// The names of an enum's members, in order from 0.
template <typename Enum>
struct EnumNames;
template <>
struct EnumNames<TaskType> {
  static constexpr std::string_view kEnum = "TaskType";
  static constexpr std::array<std::string_view, 16> kMembers = {
      "LOCAL_RECORD", "REMOTE_RECORD",   "WAIT",           "WAIT_VALUE", "POST_BITS",   "WAIT_BITS",
      "POST_VALUE",   "LOCAL_COPY",      "LOCAL_REDUCE",   "P2P_MEMCPY", "SDMA_REDUCE", "RDMA_SEND",
      "UB_SEND",      "LOCAL_ADDR_COPY", "UB_DIRECT_SEND", "WRITE_VALUE"};
};
template <>
struct EnumNames<MemcpyKind> {
  static constexpr std::string_view kEnum = "MemcpyKind";
  static constexpr std::array<std::string_view, 5> kMembers = {"D2D", "H2D", "D2H", "H2H",
                                                               "ADDR_D2D"};
};
template <>
struct EnumNames<ReduceOp> {
  static constexpr std::string_view kEnum = "ReduceOp";
  static constexpr std::array<std::string_view, 5> kMembers = {"SUM", "PROD", "MAX", "MIN",
                                                               "EQUAL"};
};
template <>
struct EnumNames<DataType> {
  static constexpr std::string_view kEnum = "DataType";
  static constexpr std::array<std::string_view, 18> kMembers = {
      "INT8",   "INT16", "INT32", "FP16",   "FP32",     "INT64", "UINT64",  "UINT8",   "UINT16",
      "UINT32", "FP64",  "BFP16", "INT128", "BF16_SAT", "HIF8",  "FP8E4M3", "FP8E5M2", "FP8E8M0"};
};
template <>
struct EnumNames<OpType> {
  static constexpr std::string_view kEnum = "OpType";
  static constexpr std::array<std::string_view, 22> kMembers = {
      "ALLREDUCE",      "BROADCAST",     "ALLGATHER",     "REDUCESCATTER", "SEND",     "RECV",
      "BARRIER",        "ALLTOALL",      "REDUCE",        "GATHER",        "SCATTER",  "ALLTOALLV",
      "ALLTOALLVC",     "HALFALLTOALLV", "BATCHSENDRECV", "BATCHGET",      "BATCHPUT", "ALLGATHERV",
      "REDUCESCATTERV", "DEBUGCASE",     "HCCLGROUPOP",   "OPTYPEINVALID"};
};
template <>
struct EnumNames<WqeMode> {
  static constexpr std::string_view kEnum = "WqeMode";
  static constexpr std::array<std::string_view, 3> kMembers = {"DB_SEND", "DWQE", "WRITE_VALUE"};
};
template <>
struct EnumNames<Chip> {
  static constexpr std::string_view kEnum = "Chip";
  static constexpr std::array<std::string_view, 6> kMembers = {"ideal", "910a", "a2",
                                                               "a3",    "950",  "300i"};
};
template <>
struct EnumNames<ExpansionMode> {
  static constexpr std::string_view kEnum = "ExpansionMode";
  static constexpr std::array<std::string_view, kExpansionModes> kMembers = {"host", "aicpu", "aiv",
                                                                             "ccu_sched", "ccu_ms"};
};
template <>
struct EnumNames<Transport> {
  static constexpr std::string_view kEnum = "Transport";
  static constexpr std::array<std::string_view, 3> kMembers = {"sdma", "rdma", "ub"};
};

// "FP32", or "Invalid" for a value that is not a member.
template <typename Enum>
constexpr std::string_view NameOf(Enum value) {
  const auto index = static_cast<size_t>(value);
  constexpr auto& kMembers = EnumNames<Enum>::kMembers;
  return index < kMembers.size() ? kMembers[index] : "Invalid";
}

std::string Lowered(std::string_view text);

// "fp32": the spelling of files and flags.
template <typename Enum>
std::string LowerNameOf(Enum value) {
  return Lowered(NameOf(value));
}

// Whether two names are equal, letter case, '_' and '-' apart.
bool SameName(std::string_view a, std::string_view b);

// The position of `text` among `names` by SameName, or an error that lists them.
absl::StatusOr<size_t> ParseChoice(std::string_view text, std::span<const std::string_view> names);

template <typename Enum>
absl::StatusOr<Enum> ParseEnum(std::string_view text) {
  HCCLSIM_ASSIGN_OR_RETURN(const size_t index, ParseChoice(text, EnumNames<Enum>::kMembers));
  return static_cast<Enum>(index);
}

// Bytes in one element; 0 for an invalid type.
constexpr uint32_t SizeOf(DataType type) {
  constexpr std::array<uint8_t, 18> kSizes = {1, 2, 4, 2,  4, 8, 8, 1, 2,
                                              4, 8, 2, 16, 2, 1, 1, 1, 1};
  const auto index = static_cast<size_t>(type);
  return index < kSizes.size() ? kSizes[index] : 0;
}

constexpr bool IsFloatingPoint(DataType type) {
  return type == DataType::kFp16 || type == DataType::kFp32 || type == DataType::kFp64 ||
         type == DataType::kBfp16 || (type >= DataType::kBf16Sat && type <= DataType::kFp8e8m0);
}

}  // namespace hcclsim
