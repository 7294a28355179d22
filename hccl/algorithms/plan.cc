#include "hccl/algorithms/plan.h"

#include <algorithm>

namespace hcclsim {
namespace {

constexpr uint64_t kSlotAlignment = 128;

uint64_t AlignUp(uint64_t bytes) {
  return (bytes + kSlotAlignment - 1) / kSlotAlignment * kSlotAlignment;
}

}  // namespace

void Plan::Reset(Rank me, uint64_t vector_bytes) {
  me_ = me;
  actions_.clear();
  branch_start_ = 0;
  step_ = 0;
  overflows_ = false;
  slots_.offset = std::min(AlignUp(vector_bytes), setting_.buffsize);
  slots_.bytes = setting_.buffsize - slots_.offset;
}

Place Plan::Slot(uint32_t index, uint64_t bytes) {
  overflows_ = overflows_ || (index + uint64_t{1}) * AlignUp(bytes) > slots_.bytes;
  return {Space::kScratch, slots_.offset + index * AlignUp(bytes)};
}

void Plan::SortByStep(size_t from) {
  std::stable_sort(actions_.begin() + static_cast<ptrdiff_t>(from), actions_.end(),
                   [](const Action& a, const Action& b) { return a.step < b.step; });
}

void Plan::Concurrently(uint32_t branches, absl::FunctionRef<void(uint32_t)> branch) {
  const size_t first_action = actions_.size();
  const uint32_t first_step = step_;
  const Extent slots = slots_;
  uint32_t last_step = step_;
  for (uint32_t index = 0; index < branches; ++index) {
    const uint64_t share = slots.bytes / branches / kSlotAlignment * kSlotAlignment;
    slots_ = {slots.offset + index * share, share};
    step_ = first_step;
    branch_start_ = actions_.size();
    branch(index);
    last_step = std::max(last_step, step_);
  }
  slots_ = slots;
  step_ = last_step;
  SortByStep(first_action);
}

void Plan::Mirror(absl::FunctionRef<void()> body) {
  const size_t first_action = branch_start_ = actions_.size();
  const uint32_t first_step = step_;
  const bool was_mirroring = std::exchange(mirroring_, true);
  body();
  mirroring_ = was_mirroring;
  for (Action& action : std::span(actions_).subspan(first_action)) {
    action.step = first_step + (step_ - 1 - action.step);
    action.verb = action.verb == Verb::kSend ? Verb::kReceive : Verb::kSend;
    action.combine = Combine::kCopy;
  }
  SortByStep(first_action);
}

}  // namespace hcclsim
