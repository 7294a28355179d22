#include "simulator/profile/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace hcclsim::profile {
namespace {

struct OpNames {
  OpType op;
  std::string_view type;
  std::string_view call;
};

constexpr std::array<OpNames, 14> kOpNames = {{
    {OpType::kAllReduce, "allReduce", "AllReduce"},
    {OpType::kAllGather, "allGather", "AllGather"},
    {OpType::kAllGatherV, "allGatherv", "AllGatherV"},
    {OpType::kReduceScatter, "reduceScatter", "ReduceScatter"},
    {OpType::kReduceScatterV, "reduceScatterv", "ReduceScatterV"},
    {OpType::kBroadcast, "broadcast", "Broadcast"},
    {OpType::kReduce, "reduce", "Reduce"},
    {OpType::kScatter, "scatter", "Scatter"},
    {OpType::kAllToAll, "alltoall", "AlltoAll"},
    {OpType::kAllToAllV, "alltoallv", "AlltoAllV"},
    {OpType::kAllToAllVC, "alltoallvc", "AlltoAllVC"},
    {OpType::kSend, "send", "Send"},
    {OpType::kRecv, "receive", "Recv"},
    {OpType::kBatchSendRecv, "batchSendRecv", "BatchSendRecv"},
}};

OpNames NamesOf(OpType op) {
  const auto found = std::ranges::find(kOpNames, op, &OpNames::op);
  return found != kOpNames.end() ? *found : OpNames{op, "custom", "Custom"};
}

}  // namespace

uint64_t HashId(std::string_view text) {
  uint32_t high = 0;
  uint32_t low = 0;
  for (const char letter : text) {
    high = high * 29 + static_cast<unsigned char>(letter);
    low = low * 131 + static_cast<unsigned char>(letter);
  }
  return uint64_t{high} << 32 | low;
}

std::string OpTypeName(OpType op) { return fmt::format("hcom_{}_", NamesOf(op).type); }
std::string HcclCallName(OpType op) { return fmt::format("Hccl{}", NamesOf(op).call); }

std::string OpName(const Resources& resources, const CallRecord& call) {
  return fmt::format("{}_{:03}_{}_1", OpTypeName(call.op),
                     HashId(resources.comms[call.comm].name) % 1000, call.number);
}

std::string AlgorithmName(std::string_view algorithm) {
  if (algorithm.empty()) return "N/A";
  return absl::StrReplaceAll(absl::AsciiStrToUpper(std::string(algorithm)), {{"+", "-"}});
}

std::string_view TaskName(const TaskRecord& task) {
  if (IsRequest(task.kind) || IsDoorbell(task.kind)) {
    return task.transport == Transport::kRdma ? "RDMASend" : "UBSend";
  }
  if (task.kind == Kind::kLocalReduce) return "Reduce_TBE";
  if (IsMove(task.kind)) return IsReduce(task.kind) ? "Reduce_Inline" : "Memcpy";
  return IsWait(task.kind) ? "Notify_Wait" : "Notify_Record";
}

std::string_view HardwareType(const TaskRecord& task) {
  if (task.kind == Kind::kCompute) return "AI_CORE";
  if (task.kind == Kind::kLocalReduce) return "AI_VECTOR_CORE";
  if (IsMove(task.kind)) return "SDMA";
  return IsWait(task.kind) ? "Notify Wait" : "Write Value";
}

std::string_view TransportName(const TaskRecord& task) {
  if (task.transport != Transport::kSdma) return task.transport == Transport::kRdma ? "RDMA" : "UB";
  const bool local = IsWait(task.kind) || task.kind == Kind::kLocalReduce ||
                     (!IsMove(task.kind) && task.peer == task.rank);
  return local ? "LOCAL" : "SDMA";
}

std::string_view LinkName(const TaskRecord& task) {
  if (task.transport != Transport::kSdma) return task.transport == Transport::kRdma ? "ROCE" : "UB";
  if (!IsMove(task.kind)) return "INVALID_TYPE";
  switch (task.link) {
    case LinkKind::kMemory:
      return "ON_CHIP";
    case LinkKind::kPort:
    case LinkKind::kHccs:
      return "HCCS";
    case LinkKind::kPcie:
      return "PCIE";
    case LinkKind::kSio:
      return "SIO";
    case LinkKind::kHccsSwitch:
      return "HCCS_SW";
    case LinkKind::kRoce:
      return "ROCE";
    case LinkKind::kUbMesh:
    case LinkKind::kUbClos:
      break;
  }
  return "UB";
}

std::string Micros(Nanoseconds time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); }

std::string Short(double value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string TextCell(std::string_view text) {
  std::string cell(text);
  if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",\"\r\n") == std::string::npos) return cell;
  return '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

}  // namespace hcclsim::profile
