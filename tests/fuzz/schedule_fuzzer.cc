// Whatever reads as a schedule can be checked, and keeps its verdict through export.
// Seeds: tests/data/schedules/*.jsonl tests/data/inputs/schedule.jsonl
#include <cstdlib>

#include "hccl/formats/schedule_file.h"
#include "simulator/check/checker.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  std::vector<std::string> warnings;
  const absl::StatusOr<Schedule> schedule =
      ReadScheduleFile({reinterpret_cast<const char*>(data), size}, warnings);
  if (!schedule.ok() || schedule->resources.ranks > 64) return 0;
  const Cluster cluster = Cluster::Ideal(schedule->resources.ranks);
  Output out;
  WriteScheduleFile(*schedule, out);
  const absl::StatusOr<Schedule> again = ReadScheduleFile(out.text(), warnings);
  if (!again.ok() || HasError(Check(*schedule, cluster)) != HasError(Check(*again, cluster))) {
    std::abort();
  }
  return 0;
}
