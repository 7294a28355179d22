#include "tasks/descriptors/descriptor.h"

#include <algorithm>

namespace hcclsim {

static_assert(std::variant_size_v<Descriptor> == EnumNames<TaskType>::kMembers.size());

absl::StatusOr<Dwqe> Dwqe::Zeros(uint64_t size) {
  if (size != 64 && size != 128) {
    return absl::InternalError(fmt::format("Invalid dwqe size, dwqeSize=[{}]", size));
  }
  Dwqe dwqe;
  dwqe.size_ = static_cast<uint32_t>(size);
  return dwqe;
}

absl::StatusOr<Dwqe> Dwqe::Create(std::span<const uint8_t> bytes) {
  HCCLSIM_ASSIGN_OR_RETURN(Dwqe dwqe, Zeros(bytes.size()));
  std::ranges::copy(bytes, dwqe.bytes_.begin());
  return dwqe;
}

TaskIds& IdsOf(Descriptor& task) {
  return std::visit([](auto& chosen) -> TaskIds& { return chosen.ids; }, task);
}

const TaskIds& IdsOf(const Descriptor& task) {
  return std::visit([](const auto& chosen) -> const TaskIds& { return chosen.ids; }, task);
}

}  // namespace hcclsim
