// Gives the CCU's interpreter the record and the device memory of a running program.
#pragma once

#include "simulator/runtime/ccu/host.h"
#include "simulator/runtime/server/recorder.h"

namespace hcclsim::runtime {

class CcuHost final : public ccu::Host {
 public:
  CcuHost(Recorder& recorder, Heap& heap) : recorder_(recorder), heap_(heap) {}

  // Where the process of `rank` has the heap. A kernel's addresses are those of a process.
  void SetHeapBase(Rank rank, uint64_t base) { heap_bases_[rank] = base; }

  ScheduleBuilder& builder() override { return recorder_.builder(); }
  Thread NewThread(Rank rank) override { return recorder_.NewThread(rank); }
  EventId NewEvent() override { return recorder_.NewEvent(); }
  bool Passed(EventId event) const override { return recorder_.Passed(event); }
  void SetSite(Thread thread, SiteId site) override { recorder_.MarkSite(thread, site); }
  void ComputeInstead(Thread thread, const std::function<void()>& append,
                      std::function<void()> compute) override {
    recorder_.ComputeInstead(thread, append, std::move(compute));
  }
  absl::StatusOr<Address> Resolve(uint64_t pointer, uint64_t bytes, Rank owner, Rank user) override;
  std::byte* BytesAt(Address address) override;
  void Warn(FindingKind kind, std::string_view message, Rank rank, SiteId site) override;

  // One for each message.
  const std::vector<Finding>& warnings() const { return warnings_; }

 private:
  // The byte of a buffer that `pointer` is in the process of `rank`.
  std::optional<Address> Find(uint64_t pointer, Rank rank) const;

  Recorder& recorder_;
  Heap& heap_;
  std::map<Rank, uint64_t> heap_bases_;
  std::vector<Finding> warnings_;
};

}  // namespace hcclsim::runtime
