// The tasks that were fed and are not forgotten, by one number each, so that the checker's tables
// stay small and a finding can still name its tasks. Look-ups are slow; they serve findings only.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "simulator/check/renumbering.h"
#include "tasks/finding.h"
#include "tasks/schedule.h"

namespace hcclsim::check {

using TaskNumber = uint32_t;
using TaskVisitor = absl::FunctionRef<void(TaskNumber&)>;

// A task, or one request of a doorbell, with its part in a finding.
struct Mention {
  TaskNumber task = 0;
  uint32_t request = kNoId;
  std::string part;
};

struct FedTask {
  TaskNumber number = 0;
  StreamId stream = 0;
  const Segment* segment = nullptr;
  Task task;
  bool excerpted = false;  // the tasks around it may be forgotten
};

enum class Use : uint8_t { kRead, kWrite, kReduce };

struct Access {
  Range range;
  Use use = Use::kRead;
};

// The memory that a task or request touches, writes first.
absl::InlinedVector<Access, 3> AccessesOf(const Segment& segment, const Task& task);

class History {
 public:
  explicit History(const Resources& resources) : resources_(resources) {}

  // Gives the number of the segment's first task.
  TaskNumber Add(SegmentPtr segment);
  // A segment whose tasks are all kept stays at its address. Any other is let go.
  void Forget(const Renumbering& tasks);

  TaskNumber size() const { return tasks_; }
  const Resources& resources() const { return resources_; }
  // The task or request, and its stream.
  FedTask Find(const Mention& mention) const;
  // The same without the stream, which is quick.
  FedTask Peek(const Mention& mention) const;
  TaskPlace PlaceOf(const Mention& mention) const;
  std::string WhereIs(const Mention& mention) const;  // "rank 0 stream 1", "rank 0 queue 2"
  // Visits the tasks of the streams that `wanted` accepts, each stream's in order.
  void ForEachTask(absl::FunctionRef<bool(StreamId)> wanted,
                   absl::FunctionRef<void(const FedTask&)> visit) const;
  std::vector<FedTask> TasksOf(StreamId stream) const;

 private:
  struct Feed {
    TaskNumber first = 0;
    SegmentPtr segment;
    std::vector<uint64_t> descriptors_before;  // for each run, in its stream
    bool excerpt = false;                      // it holds copies of single tasks
  };

  const Feed& FeedOf(TaskNumber task) const;

  const Resources& resources_;
  std::vector<Feed> feeds_;
  TaskNumber tasks_ = 0;
  std::vector<uint64_t> descriptors_;  // fed to each stream
};

}  // namespace hcclsim::check
