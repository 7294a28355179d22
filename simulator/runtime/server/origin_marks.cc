#include "simulator/runtime/server/origin_marks.h"

namespace hcclsim::runtime {

// No other task of kind kMark has `complete` set.
void OriginMarks::Mark(StreamId stream, SiteId site) {
  if (stream >= marked_.size()) marked_.resize(stream + 1);
  if (std::exchange(marked_[stream], site) == site) return;
  writer_.Append(stream, {.kind = Kind::kMark, .complete = true, .operand = site});
}

SegmentPtr OriginMarks::TakeSegment() {
  // The writer has just made it, and nothing else holds it.
  const auto segment = std::const_pointer_cast<Segment>(writer_.TakeSegment());
  in_force_.resize(writer_.resources().streams.size());
  uint32_t tasks = 0;
  size_t runs = 0;
  for (const Run run : segment->runs) {
    const uint32_t first = tasks;
    SiteId& site = in_force_[run.stream];
    for (const Task task : segment->TasksOf(run)) {
      if (task.kind == Kind::kMark && task.complete) {
        site = task.operand;
        continue;
      }
      segment->tasks[tasks++] = task;
      segment->lines.push_back(sites_.OriginOf(site).line);
      segment->sources.push_back(sites_.OriginOf(site).source);
    }
    if (tasks > first) segment->runs[runs++] = {run.stream, first, tasks - first, run.mode};
  }
  segment->tasks.resize(tasks);
  segment->runs.resize(runs);
  return segment;
}

}  // namespace hcclsim::runtime
