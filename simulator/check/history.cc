#include "simulator/check/history.h"

#include <new>

#include "simulator/check/wording.h"
#include "tasks/schedule_writer.h"

namespace hcclsim::check {
namespace {

uint64_t DescriptorsIn(std::span<const Task> tasks) {
  uint32_t count = 0;
  for (const Task& task : tasks) count += IsDescriptor(task.kind) ? 1U : 0U;
  return count;
}

const Run* RunOf(const Segment& segment, uint32_t task) {
  return std::ranges::find_if(segment.runs,
                              [&](const Run& run) { return task - run.first_task < run.tasks; });
}

}  // namespace

absl::InlinedVector<Access, 3> AccessesOf(const Segment& segment, const Task& task) {
  if (IsMove(task.kind)) {
    const Move& move = segment.moves[task.operand];
    absl::InlinedVector<Access, 3> accesses = {
        {{move.dst, move.bytes}, IsAtomicReduce(task.kind) ? Use::kReduce : Use::kWrite},
        {{move.src, move.bytes}, Use::kRead}};
    if (task.kind == Kind::kLocalReduce) {
      accesses.push_back({{segment.second_sources[move.second_source], move.bytes}, Use::kRead});
    }
    return accesses;
  }
  if (task.kind == Kind::kCallBegin || task.kind == Kind::kCallEnd) {
    const Call& call = segment.calls[task.operand];
    return {{call.output, Use::kWrite}, {call.input, Use::kWrite}};
  }
  if (task.kind == Kind::kHostRead) return {{segment.accesses[task.operand], Use::kRead}};
  if (task.kind == Kind::kHostWrite) return {{segment.accesses[task.operand], Use::kWrite}};
  return {};
}

TaskNumber History::Add(SegmentPtr segment) {
  const TaskNumber first = tasks_;
  if (segment->tasks.size() >= kNoId - first) throw std::bad_alloc();
  tasks_ += static_cast<TaskNumber>(segment->tasks.size());
  descriptors_.resize(resources_.streams.size());
  Feed& feed = feeds_.emplace_back(Feed{first, std::move(segment)});
  feed.descriptors_before.reserve(feed.segment->runs.size());
  for (const Run& run : feed.segment->runs) {
    feed.descriptors_before.push_back(descriptors_[run.stream]);
    descriptors_[run.stream] += DescriptorsIn(feed.segment->TasksOf(run));
  }
  return first;
}

void History::Forget(const Renumbering& tasks) {
  ScheduleWriter writer(resources_.ranks);
  for (const Stream& stream : resources_.streams) {
    writer.AddStream(stream.rank, stream.number, stream.role);
  }
  Feed excerpt;
  const auto end_excerpt = [&] {
    if (!excerpt.excerpt) return;
    excerpt.segment = writer.TakeSegment();
    feeds_.push_back(std::exchange(excerpt, {}));
  };
  const auto copy_kept_tasks = [&](const Feed& feed, const Run& run, uint64_t descriptors) {
    const Segment& segment = *feed.segment;
    for (uint32_t index = run.first_task; index < run.first_task + run.tasks; ++index) {
      const Task task = segment.tasks[index];
      if (tasks.Keeps(feed.first + index)) {
        if (!excerpt.excerpt) excerpt = {.first = tasks[feed.first + index], .excerpt = true};
        excerpt.descriptors_before.push_back(descriptors);
        writer.Append(run.stream, writer.CopyTask(segment, task), segment.OriginOf(index));
        writer.Flush();  // A run for each task.
      }
      descriptors += IsDescriptor(task.kind) ? 1U : 0U;
    }
  };
  for (Feed& feed : std::exchange(feeds_, {})) {
    const auto count = static_cast<TaskNumber>(feed.segment->tasks.size());
    const TaskNumber kept = tasks[feed.first + count] - tasks[feed.first];
    if (kept == 0) continue;
    if (kept == count) {
      end_excerpt();
      feed.first = tasks[feed.first];
      feeds_.push_back(std::move(feed));
      continue;
    }
    for (size_t run = 0; run < feed.segment->runs.size(); ++run) {
      copy_kept_tasks(feed, feed.segment->runs[run], feed.descriptors_before[run]);
    }
  }
  end_excerpt();
  tasks_ = tasks.kept();
}

const History::Feed& History::FeedOf(TaskNumber task) const {
  return *std::prev(std::ranges::upper_bound(feeds_, task, {}, &Feed::first));
}

FedTask History::Peek(const Mention& mention) const {
  const Feed& feed = FeedOf(mention.task);
  const Segment& segment = *feed.segment;
  Task task = segment.tasks[mention.task - feed.first];
  if (mention.request != kNoId) {
    task = segment.RequestsOf(segment.doorbells[task.operand])[mention.request];
  }
  return {mention.task, kNoId, &segment, task, feed.excerpt};
}

FedTask History::Find(const Mention& mention) const {
  FedTask found = Peek(mention);
  found.stream = RunOf(*found.segment, mention.task - FeedOf(mention.task).first)->stream;
  return found;
}

TaskPlace History::PlaceOf(const Mention& mention) const {
  const FedTask found = Peek(mention);
  const Feed& feed = FeedOf(mention.task);
  const Segment& segment = *feed.segment;
  const uint32_t index = mention.task - feed.first;
  const Run* run = RunOf(segment, index);
  const Stream& stream = resources_.streams[run->stream];
  TaskPlace place{.rank = stream.rank,
                  .stream = stream.number,
                  .index = feed.descriptors_before[static_cast<size_t>(run - segment.runs.data())] +
                           DescriptorsIn(segment.TasksOf(*run).first(index - run->first_task))};
  resources_.Locate(segment.OriginOf(index), place);
  place.text = TaskText(resources_, *found.segment, found.task);
  if (mention.request != kNoId) {
    place.text = fmt::format("{} request {}: {}", KindName(Peek({mention.task}).task.kind),
                             mention.request, place.text);
  }
  if (!mention.part.empty()) place.text += fmt::format(" ({})", mention.part);
  place.text = Printable(place.text);
  return place;
}

std::string History::WhereIs(const Mention& mention) const {
  const FedTask found = Find({mention.task});
  const Stream& stream = resources_.streams[found.stream];
  if (stream.role == StreamRole::kHost) return fmt::format("the host of rank {}", stream.rank);
  if (mention.request == kNoId) return fmt::format("rank {} stream {}", stream.rank, stream.number);
  return fmt::format("rank {} queue {}", stream.rank,
                     resources_.queues[found.segment->doorbells[found.task.operand].queue].number);
}

void History::ForEachTask(absl::FunctionRef<bool(StreamId)> wanted,
                          absl::FunctionRef<void(const FedTask&)> visit) const {
  for (const Feed& feed : feeds_) {
    for (const Run& run : feed.segment->runs) {
      if (!wanted(run.stream)) continue;
      for (uint32_t index = run.first_task; index < run.first_task + run.tasks; ++index) {
        visit({feed.first + index, run.stream, feed.segment.get(), feed.segment->tasks[index],
               feed.excerpt});
      }
    }
  }
}

std::vector<FedTask> History::TasksOf(StreamId stream) const {
  std::vector<FedTask> tasks;
  ForEachTask([&](StreamId id) { return id == stream; },
              [&](const FedTask& task) { tasks.push_back(task); });
  return tasks;
}

}  // namespace hcclsim::check
