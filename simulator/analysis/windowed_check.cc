#include "simulator/analysis/windowed_check.h"

#include <algorithm>
#include <utility>

namespace hcclsim {

WindowedChecker::WindowedChecker(const Resources& resources, Cluster cluster, CheckOptions options,
                                 uint64_t window_tasks)
    : resources_(resources),
      cluster_(std::move(cluster)),
      options_(options),
      window_tasks_(window_tasks),
      checker_(std::make_unique<Checker>(resources, cluster_, options)) {}

void WindowedChecker::FeedWindow(const SegmentPtr& segment) {
  events_.resize(resources_.events);
  tasks_ += segment->tasks.size();
  const auto each_task = [&](Kind kind, const auto& visit) {
    if (events_.empty()) return;
    for (const Run& run : segment->runs) {
      for (const Task task : segment->TasksOf(run)) {
        if (task.kind == kind) visit(run.stream, task.operand);
      }
    }
  };
  const auto record = [&](StreamId /*stream*/, EventId event) {
    if (events_[event] == Event::kAwaited) --awaited_;
    events_[event] = Event::kInWindow;
    recorded_.push_back(event);
  };
  each_task(Kind::kEventRecord, record);
  // A stream that waits for an event of an earlier window records it for itself.
  const auto stand_ins = std::make_shared<Segment>();
  each_task(Kind::kEventWait, [&](StreamId stream, EventId event) {
    if (events_[event] == Event::kUnseen) {
      events_[event] = Event::kAwaited;
      ++awaited_;
    } else if (events_[event] == Event::kEarlier) {
      record(stream, event);
      stand_ins->runs.push_back({stream, static_cast<uint32_t>(stand_ins->tasks.size()), 1});
      stand_ins->tasks.push_back({.kind = Kind::kEventRecord, .operand = event});
    }
  });
  if (!stand_ins->runs.empty()) checker_->Feed(stand_ins);
  checker_->Feed(segment);
}

void WindowedChecker::EndWindow() {
  const std::vector<Finding> earlier = findings_;
  for (Finding& finding : checker_->Finish()) {
    if (std::ranges::any_of(earlier,
                            [&](const Finding& other) { return other.kind == finding.kind; })) {
      continue;
    }
    for (TaskPlace& task : finding.tasks) task.index += before_window_[{task.rank, task.stream}];
    findings_.push_back(std::move(finding));
  }
}

void WindowedChecker::Feed(const SegmentPtr& segment) {
  before_latest_.resize(resources_.streams.size());
  if (tasks_ >= window_tasks_ && awaited_ == 0 && latest_stands_alone_) {
    EndWindow();
    checker_ = std::make_unique<Checker>(resources_, cluster_, options_);
    ++windows_;
    tasks_ = 0;
    for (const EventId event : std::exchange(recorded_, {})) events_[event] = Event::kEarlier;
    for (StreamId id = 0; id < before_latest_.size(); ++id) {
      before_window_[{resources_.streams[id].rank, resources_.streams[id].number}] =
          before_latest_[id];
    }
    FeedWindow(latest_);
  }
  if (latest_ != nullptr) {
    for (const Run& run : latest_->runs) {
      before_latest_[run.stream] += static_cast<uint64_t>(
          std::ranges::count_if(latest_->TasksOf(run), IsDescriptor, &Task::kind));
    }
  }
  latest_ = segment;
  latest_stands_alone_ = awaited_ == 0;
  FeedWindow(segment);
}

std::vector<Finding> WindowedChecker::Finish() {
  EndWindow();
  std::ranges::stable_sort(findings_, {}, &Finding::severity);
  return findings_;
}

}  // namespace hcclsim
