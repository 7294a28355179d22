// Memory for every buffer of a schedule. Private to this package.
#pragma once

#include <span>
#include <vector>

#include "simulator/data/data_plane.h"
#include "tasks/progress_meter.h"

namespace hcclsim {

// Fails if a run of `schedule` would touch more than half of this machine's memory.
absl::Status CheckMemoryFor(const Schedule& schedule);

// Pages are mapped lazily, so a CCL buffer costs only what is written.
class BufferMemory : public DataHost {
 public:
  // Every look-up of a buffer lets `progress` interrupt the run.
  BufferMemory(const Resources& resources, ProgressMeter* progress)
      : resources_(resources), progress_(progress) {}
  BufferMemory(const BufferMemory&) = delete;
  BufferMemory& operator=(const BufferMemory&) = delete;
  ~BufferMemory() override;

  // Call it once, before all else.
  absl::Status Map();
  std::byte* BytesOf(BufferId buffer) final;

 protected:
  // Empty if `range` leaves its buffer.
  std::span<std::byte> SpanOf(Range range);

  const Resources& resources_;
  ProgressMeter* const progress_;

 private:
  std::byte* memory_ = nullptr;
  uint64_t mapped_ = 0;
  std::vector<uint64_t> offsets_;
};

}  // namespace hcclsim
