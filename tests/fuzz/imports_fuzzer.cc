// Whatever reads as MSCCL XML or as a checker dump can be checked.
// Seeds: tests/data/imports/*.xml tests/data/imports/*.log
// Seeds: ../shared/data/taskdumps/*2x2.txt ../shared/data/msccl/*4r*.xml
#include "hccl/formats/msccl.h"
#include "hccl/formats/task_dump.h"
#include "simulator/check/checker.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hcclsim;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Cluster cluster = Cluster::Ideal(64);
  const auto check = [&](const absl::StatusOr<Schedule>& schedule) {
    if (schedule.ok()) Check(*schedule, cluster);
  };
  if (const absl::StatusOr<MscclProgram> program = ReadMsccl(text); program.ok()) {
    check(ScheduleOfMsccl(*program, {.count = program->ChunksInCount()}, cluster));
  }
  for (const TaskDump& dump : FindTaskDumps(text)) {
    if (dump.ranks > cluster.ranks()) continue;
    check(ScheduleOfDump(dump, std::nullopt, cluster));
    check(ScheduleOfDump(dump, Collective{.op = OpType::kAllGather, .count = 4}, cluster));
  }
  return 0;
}
