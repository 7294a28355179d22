// How HCCL words each task, notify and operator, as data. The same wording prints a value, parses
// it back, and reads and writes it as JSON. Not public API.
#pragma once

#include <absl/container/inlined_vector.h>

#include "tasks/descriptors/descriptor.h"
#include "tasks/descriptors/op_params.h"

namespace hcclsim::internal {

enum class Style : uint8_t {
  kDecimal,
  kSigned,    // 32 bits
  kHex,       // with "0x"
  kBareHex,   // without
  kPointer,   // as kHex, but zero is "(nil)"
  kElements,  // a size, shown as a hex count of elements of Wording::element_type
};

using Target = std::variant<uint64_t*, uint32_t*, bool*, std::string*, Dwqe*, DataType*, ReduceOp*,
                            MemcpyKind*>;

// Fixed text and the value that follows it.
struct Slot {
  std::string_view before;
  std::string_view key;  // HCCL's name for the member
  Target target;
  Style style = Style::kDecimal;
  bool of_notify = false;
};

// Points into the value that it was made from.
struct Wording {
  std::string head;
  absl::InlinedVector<Slot, 10> slots;
  std::string_view tail;
  std::string_view notify_class;
  const DataType* element_type = nullptr;
};

Wording WordingOf(Descriptor& task);
Wording WordingOf(LocalNotify& notify);
Wording WordingOf(IpcRemoteNotify& notify);
Wording WordingOf(RtsCntNotify& notify);
Wording WordingOf(Rts1ToNCntNotify& notify);
absl::StatusOr<Wording> WordingOf(CollOpParams& params);

// "TaskLocalCopy"
std::span<const std::string_view> ClassNames();

// A blank task for each wording of `type`: one for each kind of notify, or form of RDMA send.
std::vector<Descriptor> BlankTasks(TaskType type);

// Numbers, flags and enums; of a DWQE, its size.
uint64_t NumberIn(const Target& target);
absl::Status SetNumber(const Slot& slot, uint64_t number);
// The members of an enum; empty for any other target.
std::span<const std::string_view> NamesIn(const Target& target);

}  // namespace hcclsim::internal
