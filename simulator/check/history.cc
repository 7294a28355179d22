#include "simulator/check/history.h"

#include <new>

#include "simulator/check/wording.h"

namespace hcclsim::check {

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
  feeds_.push_back({first, std::move(segment)});
  return first;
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
  return {mention.task, kNoId, &segment, task};
}

FedTask History::Find(const Mention& mention) const {
  FedTask found = Peek(mention);
  const uint32_t index = mention.task - FeedOf(mention.task).first;
  found.stream = std::ranges::find_if(found.segment->runs, [&](const Run& run) {
                   return index - run.first_task < run.tasks;
                 })->stream;
  return found;
}

TaskPlace History::PlaceOf(const Mention& mention) const {
  const FedTask found = Find(mention);
  const Stream& stream = resources_.streams[found.stream];
  TaskPlace place{.rank = stream.rank, .stream = stream.number};
  bool reached = false;
  ForEachTask([&](StreamId id) { return id == found.stream && !reached; },
              [&](const FedTask& task) {
                reached = reached || task.number == mention.task;
                if (!reached && IsDescriptor(task.task.kind)) ++place.index;
              });
  resources_.Locate(found.segment->OriginOf(mention.task - FeedOf(mention.task).first), place);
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
        visit({feed.first + index, run.stream, feed.segment.get(), feed.segment->tasks[index]});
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
