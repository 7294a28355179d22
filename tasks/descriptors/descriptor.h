// HCCL's 16 tasks as values, under HCCL's class names. Sizes are in bytes.
//
//   const Descriptor copy = TaskLocalCopy{.dst = 0x2000, .src = 0x1000, .size = 1024};
//
// text.h prints and parses them, and to_sqe.h gives their bytes.
#pragma once

#include <array>
#include <span>
#include <variant>

#include "tasks/descriptors/notify.h"
#include "tasks/enums.h"

namespace hcclsim {

// Never printed.
struct TaskIds {
  uint32_t task = 0;
  uint32_t stream = 0;

  bool operator==(const TaskIds&) const = default;
};

struct TaskLocalRecord {
  LocalNotify notify;
  TaskIds ids;

  bool operator==(const TaskLocalRecord&) const = default;
};

struct TaskRemoteRecord {
  IpcRemoteNotify notify;
  TaskIds ids;

  bool operator==(const TaskRemoteRecord&) const = default;
};

struct TaskWait {
  LocalNotify notify;
  TaskIds ids;

  bool operator==(const TaskWait&) const = default;
};

// Blocks until the counter equals `value`, and clears it.
struct TaskWaitValue {
  RtsCntNotify notify;
  uint32_t value = 0;
  TaskIds ids;

  bool operator==(const TaskWaitValue&) const = default;
};

struct TaskPostBits {
  RtsCntNotify notify;
  uint32_t bits = 0;
  TaskIds ids;

  bool operator==(const TaskPostBits&) const = default;
};

// Blocks until all of `bits` are set, and clears them.
struct TaskWaitBits {
  Rts1ToNCntNotify notify;
  uint32_t bits = 0;
  TaskIds ids;

  bool operator==(const TaskWaitBits&) const = default;
};

struct TaskPostValue {
  Rts1ToNCntNotify notify;
  uint32_t value = 0;
  TaskIds ids;

  bool operator==(const TaskPostValue&) const = default;
};

struct TaskLocalCopy {
  uint64_t dst = 0;
  uint64_t src = 0;
  uint64_t size = 0;
  MemcpyKind kind = MemcpyKind::kD2d;
  TaskIds ids;

  bool operator==(const TaskLocalCopy&) const = default;
};

// dst = op(src1, src2)
struct TaskLocalReduce {
  uint64_t src1 = 0;
  uint64_t src2 = 0;
  uint64_t dst = 0;
  uint64_t size = 0;
  DataType data_type = DataType::kInvalid;
  ReduceOp reduce_op = ReduceOp::kInvalid;
  TaskIds ids;

  bool operator==(const TaskLocalReduce&) const = default;
};

struct TaskP2pMemcpy {
  uint64_t dst = 0;
  uint64_t src = 0;
  uint64_t size = 0;
  MemcpyKind kind = MemcpyKind::kD2d;
  TaskIds ids;

  bool operator==(const TaskP2pMemcpy&) const = default;
};

// dst = op(dst, src)
struct TaskSdmaReduce {
  uint64_t dst = 0;
  uint64_t src = 0;
  uint64_t size = 0;
  DataType data_type = DataType::kInvalid;
  ReduceOp reduce_op = ReduceOp::kInvalid;
  TaskIds ids;

  bool operator==(const TaskSdmaReduce&) const = default;
};

struct RdmaDoorbell {
  uint32_t db_index = 0;
  uint64_t db_info = 0;

  bool operator==(const RdmaDoorbell&) const = default;
};

// For the graph mode of the 910A.
struct RdmaTemplate {
  uint32_t qpn = 0;
  uint32_t wqe_index = 0;

  bool operator==(const RdmaTemplate&) const = default;
};

struct TaskRdmaSend {
  std::variant<RdmaDoorbell, RdmaTemplate> form;
  TaskIds ids;

  bool operator==(const TaskRdmaSend&) const = default;
};

struct TaskUbDbSend {
  uint32_t jetty_id = 0;
  uint32_t func_id = 0;
  uint32_t producer_index = 0;
  uint32_t die_id = 0;
  TaskIds ids;

  bool operator==(const TaskUbDbSend&) const = default;
};

// Both addresses hold pointers to the data.
struct TaskLocalAddrCopy {
  uint64_t dst = 0;
  uint64_t src = 0;
  uint64_t size = 0;
  TaskIds ids;

  bool operator==(const TaskLocalAddrCopy&) const = default;
};

// A WQE that a task carries: always 64 or 128 bytes, and at first 64 zeros.
class Dwqe {
 public:
  // Fails with HCCL's own error on any other size.
  static absl::StatusOr<Dwqe> Create(std::span<const uint8_t> bytes);
  static absl::StatusOr<Dwqe> Zeros(uint64_t size);

  std::span<const uint8_t> bytes() const { return {bytes_.data(), size_}; }

  bool operator==(const Dwqe&) const = default;

 private:
  std::array<uint8_t, 128> bytes_ = {};
  uint32_t size_ = 64;
};

struct TaskUbDirectSend {
  uint32_t func_id = 0;
  uint32_t die_id = 0;
  uint32_t jetty_id = 0;
  Dwqe dwqe;
  TaskIds ids;

  bool operator==(const TaskUbDirectSend&) const = default;
};

// Rings a UB doorbell by writing to its register.
struct TaskWriteValue {
  uint64_t db_address = 0;
  uint32_t producer_index = 0;
  TaskIds ids;

  bool operator==(const TaskWriteValue&) const = default;
};

// In the order of TaskType.
using Descriptor = std::variant<TaskLocalRecord, TaskRemoteRecord, TaskWait, TaskWaitValue,
                                TaskPostBits, TaskWaitBits, TaskPostValue, TaskLocalCopy,
                                TaskLocalReduce, TaskP2pMemcpy, TaskSdmaReduce, TaskRdmaSend,
                                TaskUbDbSend, TaskLocalAddrCopy, TaskUbDirectSend, TaskWriteValue>;

constexpr TaskType TypeOf(const Descriptor& task) { return static_cast<TaskType>(task.index()); }
TaskIds& IdsOf(Descriptor& task);
const TaskIds& IdsOf(const Descriptor& task);

}  // namespace hcclsim
