// What the CCU needs of the simulator around it, and how it reports a fault of a kernel.
#pragma once

#include <functional>

#include "hccl/builder/builder.h"

namespace hcclsim::ccu {

using SiteId = uint32_t;  // a place in the program

class Host {
 public:
  virtual ~Host() = default;

  virtual ScheduleBuilder& builder() = 0;
  virtual Thread NewThread(Rank rank) = 0;
  virtual EventId NewEvent() = 0;
  // Whether the real bytes have come as far as the record of `event`.
  virtual bool Passed(EventId event) const = 0;
  // The tasks that `thread` gets from here on come from `site`.
  virtual void SetSite(Thread thread, SiteId site) = 0;
  // The moves that `append` gives `thread` are proved and timed, but `compute` makes their bytes.
  virtual void ComputeInstead(Thread thread, const std::function<void()>& append,
                              std::function<void()> compute) = 0;

  // The `bytes` at `pointer`, which a kernel of `user` takes for memory of `owner`. An error
  // continues a sentence about the pointer.
  virtual absl::StatusOr<Address> Resolve(uint64_t pointer, uint64_t bytes, Rank owner,
                                          Rank user) = 0;
  // Null if that memory has been freed.
  virtual std::byte* BytesAt(Address address) = 0;

  // Of a doubtful instruction, after which the kernel goes on.
  virtual void Warn(FindingKind kind, std::string_view message, Rank rank, SiteId site) = 0;
};

// A status carries the kind of its finding as its code.
template <typename... Args>
absl::Status Fault(FindingKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return {static_cast<absl::StatusCode>(static_cast<int>(kind) + 1),
          fmt::vformat(format, fmt::make_format_args(args...))};
}
inline FindingKind KindOf(const absl::Status& fault) {
  return static_cast<FindingKind>(static_cast<int>(fault.code()) - 1);
}

}  // namespace hcclsim::ccu
