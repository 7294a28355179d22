#include "tasks/descriptors/to_sqe.h"

#include "tasks/chip.h"
#include "tasks/encoding/doorbell.h"
#include "tasks/encoding/dwqe.h"

namespace hcclsim {
namespace {

using encoding::Sqe;
using enum encoding::SqeKind;

uint32_t IdOf(const LocalNotify& notify) {
  return std::visit([](const auto& chosen) { return chosen.notify.id; }, notify);
}

struct SqeMaker {
  using Result = absl::StatusOr<Sqe>;

  absl::Status NoLayout(std::string_view what) const {
    return absl::UnimplementedError(
        fmt::format("no SQE layout is known for {} on {}", what, NameOf(chip)));
  }

  template <typename Task>
  Sqe Sdma(const Task& task) const {
    return {.kind = kSdmaCopy,
            .src = task.src,
            .dst = task.dst,
            .size = task.size,
            .link_type = context.link_type,
            .qos = context.qos};
  }
  template <typename Task>
  Result Copy(const Task& task) const {
    if (task.kind != MemcpyKind::kD2d) {
      return NoLayout(fmt::format("a copy of kind {}", NameOf(task.kind)));
    }
    return Sdma(task);
  }

  Result operator()(const TaskLocalRecord& task) const {
    return Sqe{.kind = kNotifyRecord, .notify_id = IdOf(task.notify)};
  }
  Result operator()(const TaskWait& task) const {
    return Sqe{.kind = kNotifyWait, .notify_id = IdOf(task.notify), .timeout = context.timeout};
  }
  Result operator()(const TaskRemoteRecord& task) const {
    return Sqe{.kind = chip == Chip::k950 ? kWriteValue : kRemoteRecord,
               .address = task.notify.address,
               .value = 1};
  }
  Result operator()(const TaskWaitValue& task) const {
    return Sqe{.kind = kWaitValue, .notify_id = task.notify.id, .value = task.value};
  }
  Result operator()(const TaskPostBits& task) const {
    return Sqe{.kind = kPostBits, .notify_id = task.notify.id, .value = task.bits};
  }
  Result operator()(const TaskWaitBits& task) const {
    return Sqe{.kind = kWaitBits, .notify_id = task.notify.id, .value = task.bits};
  }
  Result operator()(const TaskPostValue& task) const {
    return Sqe{.kind = kPostValue, .notify_id = task.notify.id, .value = task.value};
  }
  Result operator()(const TaskLocalCopy& task) const { return Copy(task); }
  Result operator()(const TaskP2pMemcpy& task) const { return Copy(task); }
  Result operator()(const TaskLocalReduce& /*task*/) const { return NoLayout("local_reduce"); }
  Result operator()(const TaskLocalAddrCopy& /*task*/) const { return NoLayout("local_addr_copy"); }
  Result operator()(const TaskSdmaReduce& task) const {
    Sqe sqe = Sdma(task);
    sqe.kind = kSdmaReduce;
    sqe.data_type = task.data_type;
    sqe.reduce_op = task.reduce_op;
    return sqe;
  }
  Result operator()(const TaskRdmaSend& task) const {
    const auto* doorbell = std::get_if<RdmaDoorbell>(&task.form);
    if (doorbell == nullptr) return NoLayout("the template form of rdma_send");
    Sqe sqe = {.kind = kRdmaDoorbell,
               .address = context.doorbell_address,
               .value = doorbell->db_info,
               .size = context.request_bytes,
               .rdma_type = context.rdma_type};
    if (chip == Chip::k950) return sqe;
    HCCLSIM_ASSIGN_OR_RETURN(
        sqe.address, encoding::DoorbellAddress(chip, {context.chip_id, doorbell->db_index}));
    return sqe;
  }
  Result operator()(const TaskUbDbSend& task) const {
    return Sqe{.kind = kUbDoorbell,
               .jetty = {task.jetty_id, task.func_id, task.die_id, task.producer_index}};
  }
  Result operator()(const TaskUbDirectSend& task) const {
    return Sqe{.kind = kUbDirect,
               .dwqe_size = static_cast<uint32_t>(task.dwqe.bytes().size()),
               .jetty = {task.jetty_id, task.func_id, task.die_id}};
  }
  Result operator()(const TaskWriteValue& task) const {
    return Sqe{.kind = kWriteValue, .address = task.db_address, .value = task.producer_index};
  }

  Chip chip;
  const SqeContext& context;
};

absl::StatusOr<Descriptor> TaskOf(Chip chip, const encoding::StreamEntry& entry) {
  const Sqe& sqe = entry.sqe;
  const auto value = static_cast<uint32_t>(sqe.value);
  switch (sqe.kind) {
    case kNotifyWait:
      return TaskWait{IpcLocalNotify{{sqe.notify_id}}};
    case kNotifyRecord:
      return TaskLocalRecord{IpcLocalNotify{{sqe.notify_id}}};
    case kWriteValue:
      if (value != 1 || !encoding::NotifyAt(sqe.address)) return TaskWriteValue{sqe.address, value};
      [[fallthrough]];
    case kRemoteRecord:
      return TaskRemoteRecord{{.address = sqe.address}};
    case kSdmaCopy:
      return TaskP2pMemcpy{sqe.dst, sqe.src, sqe.size};
    case kSdmaReduce:
      return TaskSdmaReduce{sqe.dst, sqe.src, sqe.size, sqe.data_type, sqe.reduce_op};
    case kRdmaDoorbell: {
      if (chip == Chip::k950) return TaskRdmaSend{RdmaDoorbell{0, sqe.value}};
      HCCLSIM_ASSIGN_OR_RETURN(const encoding::DoorbellPlace place,
                               encoding::DecodeDoorbellAddress(chip, sqe.address));
      return TaskRdmaSend{RdmaDoorbell{place.db_index, sqe.value}};
    }
    case kPostValue:
      return TaskPostValue{{sqe.notify_id}, value};
    case kWaitBits:
      return TaskWaitBits{{sqe.notify_id}, value};
    case kPostBits:
      return TaskPostBits{{sqe.notify_id}, value};
    case kWaitValue:
      return TaskWaitValue{{sqe.notify_id}, value};
    case kUbDoorbell:
      return TaskUbDbSend{sqe.jetty.id, sqe.jetty.func_id, sqe.jetty.producer_index,
                          sqe.jetty.die_id};
    case kUbDirect: {
      HCCLSIM_ASSIGN_OR_RETURN(const Dwqe dwqe, Dwqe::Create(entry.dwqe));
      return TaskUbDirectSend{sqe.jetty.func_id, sqe.jetty.die_id, sqe.jetty.id, dwqe};
    }
    case kUbDoorbellPair:
      break;
  }
  return Invalid("no single task makes a {}", NameOf(sqe.kind));
}

}  // namespace

absl::StatusOr<encoding::StreamEntry> ToSqe(Chip chip, const Descriptor& task,
                                            const SqeContext& context) {
  const SqeMaker maker = {chip, context};
  if (!encoding::SqeLayouts(chip).ok() || !HasTask(chip, TypeOf(task))) {
    return maker.NoLayout(LowerNameOf(TypeOf(task)));
  }
  encoding::StreamEntry entry;
  HCCLSIM_ASSIGN_OR_RETURN(entry.sqe, std::visit(maker, task));
  entry.sqe.stream_id = IdsOf(task).stream;
  entry.sqe.task_id = IdsOf(task).task;
  if (const auto* direct = std::get_if<TaskUbDirectSend>(&task)) {
    entry.dwqe.assign(direct->dwqe.bytes().begin(), direct->dwqe.bytes().end());
  }
  return entry;
}

absl::StatusOr<encoding::Bytes> Encode(Chip chip, const Descriptor& task,
                                       const SqeContext& context) {
  HCCLSIM_ASSIGN_OR_RETURN(const encoding::StreamEntry entry, ToSqe(chip, task, context));
  return encoding::Encode(chip, entry.sqe, entry.dwqe);
}

absl::StatusOr<Descriptor> FromSqe(Chip chip, const encoding::StreamEntry& entry) {
  HCCLSIM_ASSIGN_OR_RETURN(Descriptor task, TaskOf(chip, entry));
  IdsOf(task) = {entry.sqe.task_id, entry.sqe.stream_id};
  return task;
}

}  // namespace hcclsim
