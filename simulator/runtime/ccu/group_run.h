// One run of a loop group: its copies start from the mission, run side by side, and join it.
#pragma once

#include "simulator/runtime/ccu/loop_plan.h"
#include "simulator/runtime/ccu/task_writer.h"

namespace hcclsim::ccu {

// What serves the launches of one stream, one after another.
struct MissionStreams {
  Sequencer mission;
  std::deque<Sequencer> copies;
  Address stand_ins = 0;
};

class GroupRun {
 public:
  // `buffer_moves` is as in TaskWriter::Start. `site` is the group's at first, and follows the step
  // at hand.
  GroupRun(TaskWriter& writer, MissionStreams& streams, uint64_t& buffer_moves, SiteId& site,
           std::vector<Loop> loops)
      : writer_(writer),
        streams_(streams),
        buffer_moves_(buffer_moves),
        site_(site),
        loops_(std::move(loops)) {}

  absl::Status Start(bool may_summarise);
  // Runs each copy until it ends or waits. True once all have ended.
  absl::StatusOr<bool> Advance();
  // The mission waits for all copies.
  void Join();

 private:
  struct Copy {
    const LoopPlan* plan = nullptr;
    uint64_t number = 0;
    Sequencer* sequencer = nullptr;
    uint64_t turn = 0;
    size_t next_step = 0;
  };

  bool HasSetBits(const Loop& loop);
  void PlaceStandIns();
  absl::StatusOr<bool> Advance(Copy& copy);

  TaskWriter& writer_;
  MissionStreams& streams_;
  uint64_t& buffer_moves_;
  SiteId& site_;
  const SiteId group_site_ = site_;
  const std::vector<Loop> loops_;
  std::vector<LoopPlan> plans_;
  std::vector<Copy> copies_;
};

}  // namespace hcclsim::ccu
