// The task dumps that HCCL's own checkers print into their test logs, in the dialects of hcomm (910
// family) and of hccl (950).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hccl/cluster/cluster.h"
#include "tasks/schedule.h"

namespace hcclsim {

struct TaskDump {
  struct TaskLine {
    uint32_t number = 0;
    std::string_view text;  // from the kind of task on
  };
  struct StreamLines {
    Rank rank = 0;
    uint32_t number = 0;
    std::vector<TaskLine> tasks;
  };

  std::string test;  // the name of the test that printed it, if the log gives one
  uint32_t first_line = 0;
  Rank ranks = 0;
  uint64_t tasks = 0;
  std::vector<StreamLines> streams;
  absl::Status damage;  // lines that can be seen to be missing
};

// Every dump in a log, whatever stands around them. They point into `log`.
std::vector<TaskDump> FindTaskDumps(std::string_view log);

// A dump does not state its operator. Without a `claim`, each buffer is as long as the dump needs.
// On a 950 `cluster`, moves between ranks go over UB.
absl::StatusOr<Schedule> ScheduleOfDump(const TaskDump& dump,
                                        const std::optional<Collective>& claim,
                                        const Cluster& cluster);

}  // namespace hcclsim
