#include "tasks/descriptors/wording.h"

#include <limits>

namespace hcclsim::internal {
namespace {

using enum Style;

Wording Of(RtsNotify& notify, std::string_view notify_class, std::string_view opening) {
  return {.head = fmt::format("{}{}notify=RtsNotify[", notify_class, opening),
          .slots = {{"devUsed=", "devUsed", &notify.dev_used},
                    {", id=", "id", &notify.id},
                    {", handle=", "handle", &notify.handle, kPointer}},
          .tail = "]",
          .notify_class = notify_class};
}

Wording Of(IpcLocalNotify& notify) {
  Wording wording = Of(notify.notify, "IpcLocalNotify", "[");
  wording.tail = "]]";
  return wording;
}

Wording Of(RdmaLocalNotify& notify) {
  Wording wording = Of(notify.notify, "RdmaLocalNotify", "[");
  wording.slots.insert(wording.slots.end(), {{"], addr=", "addr", &notify.address, kHex},
                                             {", size=", "size", &notify.size}});
  return wording;
}

Wording Of(UbLocalNotify& notify) {
  Wording wording = Of(notify.notify, "UbLocalNotify", ":");
  wording.slots.insert(wording.slots.end(),
                       {{"], addr=", "addr", &notify.address, kHex},
                        {", keySize=", "keySize", &notify.key_size},
                        {", memHandle=", "memHandle", &notify.memory_handle, kHex}});
  wording.tail = "";
  return wording;
}

// A notify's wording inside "notify[...]".
Wording Around(Wording notify) {
  constexpr std::string_view kBrackets = "]]]";
  notify.head.insert(0, "notify[");
  notify.tail = kBrackets.substr(0, notify.tail.size() + 1);
  for (Slot& slot : notify.slots) slot.of_notify = true;
  return notify;
}

Wording Counting(Wording notify, const Slot& value) {
  Wording wording = Around(std::move(notify));
  wording.slots.push_back(value);
  wording.tail = "]";
  return wording;
}

template <typename Task>
Wording Moving(Task& task, std::initializer_list<Slot> more) {
  Wording wording = {.slots = {{"src[", "srcAddr", &task.src, kHex},
                               {"] dst[", "dstAddr", &task.dst, kHex},
                               {"] size[", "size", &task.size, kHex}},
                     .tail = more.size() == 0 ? "]" : ""};
  wording.slots.insert(wording.slots.end(), more);
  return wording;
}

Wording Of(TaskLocalRecord& task) { return Around(WordingOf(task.notify)); }
Wording Of(TaskRemoteRecord& task) { return Around(WordingOf(task.notify)); }
Wording Of(TaskWait& task) { return Around(WordingOf(task.notify)); }
Wording Of(TaskWaitValue& task) {
  return Counting(WordingOf(task.notify), {"]] value[", "value", &task.value});
}
Wording Of(TaskPostBits& task) {
  return Counting(WordingOf(task.notify), {"]] bitValue[", "bitValue", &task.bits});
}
Wording Of(TaskWaitBits& task) {
  return Counting(WordingOf(task.notify), {"]] bitValue[", "bitValue", &task.bits});
}
Wording Of(TaskPostValue& task) {
  return Counting(WordingOf(task.notify), {"]] value[", "value", &task.value});
}
Wording Of(TaskLocalCopy& task) {
  return Moving(task, {{"] kind MemcpyKind::", "kind", &task.kind}});
}
Wording Of(TaskP2pMemcpy& task) {
  return Moving(task, {{"] kind MemcpyKind::", "kind", &task.kind}});
}
Wording Of(TaskLocalAddrCopy& task) { return Moving(task, {}); }
Wording Of(TaskSdmaReduce& task) {
  return Moving(task, {{"] DataType::", "dataType", &task.data_type},
                       {", ReduceOp::", "reduceOp", &task.reduce_op}});
}

Wording Of(TaskLocalReduce& task) {
  return {.slots = {{"src1[", "srcAddr1", &task.src1, kHex},
                    {"] src2[", "srcAddr2", &task.src2, kHex},
                    {"] dst[", "dstAddr", &task.dst, kHex},
                    {"] size[", "size", &task.size, kHex},
                    {"] dataCount[", "dataCount", &task.size, kElements},
                    {"] DataType::", "dataType", &task.data_type},
                    {", ReduceOp::", "reduceOp", &task.reduce_op}},
          .element_type = &task.data_type};
}

Wording Of(TaskRdmaSend& task) {
  if (auto* doorbell = std::get_if<RdmaDoorbell>(&task.form)) {
    return {.slots = {{"dbIndex[", "dbIndex", &doorbell->db_index},
                      {"], dbInfo[", "dbInfo", &doorbell->db_info}},
            .tail = "]"};
  }
  auto& form = std::get<RdmaTemplate>(task.form);
  return {.slots = {{"qpn[", "qpn", &form.qpn}, {"], wqeIndex[", "wqeIndex", &form.wqe_index}},
          .tail = "]"};
}

Wording Of(TaskUbDbSend& task) {
  return {.slots = {{"jettyId[", "jettyId", &task.jetty_id, kHex},
                    {"] funcId[", "funcId", &task.func_id},
                    {"] piVal[", "piVal", &task.producer_index},
                    {"] dieId[", "dieId", &task.die_id}},
          .tail = "]"};
}

Wording Of(TaskUbDirectSend& task) {
  return {.slots = {{"jettyId[", "jettyId", &task.jetty_id, kHex},
                    {"] funcId[", "funcId", &task.func_id},
                    {"] dieId[", "dieId", &task.die_id},
                    {"] dwqeSize[", "dwqeSize", &task.dwqe}},
          .tail = "]"};
}

Wording Of(TaskWriteValue& task) {
  return {.slots = {{"dbAddr[", "dbAddr", &task.db_address, kBareHex},
                    {"] piVal[", "piVal", &task.producer_index}},
          .tail = "]"};
}

template <size_t... kIndex>
Descriptor BlankOf(size_t index, std::index_sequence<kIndex...> /*indices*/) {
  Descriptor task;
  ((index == kIndex ? void(task.emplace<kIndex>()) : void()), ...);
  return task;
}

}  // namespace

Wording WordingOf(LocalNotify& notify) {
  return std::visit([](auto& chosen) { return Of(chosen); }, notify);
}

Wording WordingOf(IpcRemoteNotify& notify) {
  return {.head = "IpcRemoteNotify[",
          .slots = {{"name=", "name", &notify.name},
                    {", handleAddr=", "handleAddr", &notify.handle_address, kHex},
                    {", id=", "id", &notify.id},
                    {", rmtPid=", "rmtPid", &notify.remote_pid},
                    {", rmtDevPhyId=", "rmtDevPhyId", &notify.remote_device},
                    {", devUsed=", "devUsed", &notify.dev_used},
                    {", handle=", "handle", &notify.handle, kPointer},
                    {", addr=", "addr", &notify.address, kHex},
                    {", size=", "size", &notify.size}},
          .tail = "]",
          .notify_class = "IpcRemoteNotify"};
}

Wording WordingOf(RtsCntNotify& notify) {
  return {.head = "RtsCntNotify[",
          .slots = {{"handle=", "handle", &notify.handle, kPointer},
                    {", id=", "id", &notify.id},
                    {", addr=", "addr", &notify.address, kHex},
                    {", size=", "size", &notify.size}},
          .tail = "]",
          .notify_class = "RtsCntNotify"};
}

Wording WordingOf(Rts1ToNCntNotify& notify) {
  return {.head = "Rts1ToNCntNotify[",
          .slots = {{"handle=", "handle", &notify.handle, kPointer},
                    {", id=", "id", &notify.id, kSigned}},
          .tail = "]",
          .notify_class = "Rts1ToNCntNotify"};
}

Wording WordingOf(Descriptor& task) {
  Wording wording = std::visit([](auto& chosen) { return Of(chosen); }, task);
  wording.head = fmt::format("Task TaskType::{}: {}", NameOf(TypeOf(task)), wording.head);
  return wording;
}

// The oddities are HCCL's: Broadcast has a reduction but no root, Send and Recv have no count, and
// the bracket of BatchSendRecv never closes.
absl::StatusOr<Wording> WordingOf(CollOpParams& params) {
  const Slot type = {", dataType=DataType::", "dataType", &params.data_type};
  const Slot reduce = {", reduceOp=ReduceOp::", "reduceOp", &params.reduce_op};
  const Slot root = {", root=", "root", &params.root};
  const Slot input = {", sendBuf=", "sendBuf", &params.send_buffer, kPointer};
  const Slot output = {", recvBuf=", "recvBuf", &params.recv_buffer, kPointer};
  const Slot send_type = {", sendType=DataType::", "sendType", &params.all_to_all.send_type};
  const Slot recv_type = {", recvType=DataType::", "recvType", &params.all_to_all.recv_type};
  const auto count = [&](std::string_view label) { return Slot{label, "count", &params.count}; };
  const auto with = [&](std::initializer_list<Slot> slots, std::string_view tail = "]") {
    return Wording{fmt::format("CollOpParams[opType=OpType::{}", NameOf(params.op_type)), slots,
                   tail};
  };
  switch (params.op_type) {
    using enum OpType;
    case kAllReduce:
      return with({type, reduce, count(", count="), input, output});
    case kReduceScatter:
    case kBroadcast:
      return with({type, reduce, count(", recvCount="), input, output});
    case kReduce:
      return with({type, reduce, count(", recvCount="), root, input, output});
    case kAllGather:
      return with({type, count(", sendCount="), input, output});
    case kScatter:
      return with({type, count(", sendCount="), input, output, root});
    case kSend:
      return with({type, input});
    case kRecv:
      return with({type, output});
    case kAllToAll:
      return with({{", sendCount=", "sendCount", &params.all_to_all.send_count},
                   {", recvCount=", "recvCount", &params.all_to_all.recv_count},
                   send_type,
                   recv_type});
    case kAllToAllV:
    case kAllToAllVC:
      return with({send_type, recv_type});
    case kBatchSendRecv:
      return with({{", itemNum=", "itemNum", &params.batch.item_count}}, "");
    case kAllGatherV:
    case kReduceScatterV:
      return with({{type.before, type.key, &params.uneven.data_type}});
    default:
      return absl::UnimplementedError(fmt::format(
          "Does not support this operator=OpType::{}, please check.", NameOf(params.op_type)));
  }
}

std::span<const std::string_view> ClassNames() {
  static constexpr std::array<std::string_view, std::variant_size_v<Descriptor>> kNames = {
      "TaskLocalRecord", "TaskRemoteRecord",  "TaskWait",         "TaskWaitValue",
      "TaskPostBits",    "TaskWaitBits",      "TaskPostValue",    "TaskLocalCopy",
      "TaskLocalReduce", "TaskP2pMemcpy",     "TaskSdmaReduce",   "TaskRdmaSend",
      "TaskUbDbSend",    "TaskLocalAddrCopy", "TaskUbDirectSend", "TaskWriteValue"};
  return kNames;
}

std::vector<Descriptor> BlankTasks(TaskType type) {
  std::vector<Descriptor> tasks = {BlankOf(
      static_cast<size_t>(type), std::make_index_sequence<std::variant_size_v<Descriptor>>())};
  if (type == TaskType::kRdmaSend) tasks.emplace_back(TaskRdmaSend{RdmaTemplate()});
  for (const LocalNotify& notify : {LocalNotify(RdmaLocalNotify()), LocalNotify(UbLocalNotify())}) {
    if (type == TaskType::kWait) tasks.emplace_back(TaskWait{notify});
    if (type == TaskType::kLocalRecord) tasks.emplace_back(TaskLocalRecord{notify});
  }
  return tasks;
}

uint64_t NumberIn(const Target& target) {
  return std::visit(
      []<typename Value>(Value* value) -> uint64_t {
        if constexpr (std::is_same_v<Value, Dwqe>) {
          return value->bytes().size();
        } else if constexpr (std::is_same_v<Value, std::string>) {
          return 0;
        } else {
          return static_cast<uint64_t>(*value);
        }
      },
      target);
}

absl::Status SetNumber(const Slot& slot, uint64_t number) {
  return std::visit(
      [&]<typename Value>(Value* value) -> absl::Status {
        if constexpr (std::is_same_v<Value, Dwqe>) {
          HCCLSIM_ASSIGN_OR_RETURN(*value, Dwqe::Zeros(number));
        } else if constexpr (std::is_integral_v<Value>) {
          constexpr uint64_t kMost = std::numeric_limits<Value>::max();
          if (number > kMost) return Invalid("{} is {}; use 0 to {}", slot.key, number, kMost);
          *value = static_cast<Value>(number);
        } else if constexpr (std::is_enum_v<Value>) {
          *value = number < EnumNames<Value>::kMembers.size() ? static_cast<Value>(number)
                                                              : Value::kInvalid;
        }
        return absl::OkStatus();
      },
      slot.target);
}

std::span<const std::string_view> NamesIn(const Target& target) {
  return std::visit(
      []<typename Value>(Value* /*value*/) -> std::span<const std::string_view> {
        if constexpr (std::is_enum_v<Value>) return EnumNames<Value>::kMembers;
        return {};
      },
      target);
}

}  // namespace hcclsim::internal
