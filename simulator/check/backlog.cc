#include "simulator/check/backlog.h"

namespace hcclsim::check {

bool Backlog::Add(StreamId id, Stretch stretch) {
  StreamStretches& stream = streams_[id];
  stretch.later = kNoId;
  if (stream.current.next == stream.current.end) {
    stream.current = stretch;
    return true;
  }
  const auto index = static_cast<uint32_t>(queued_.size());
  queued_.push_back(stretch);
  (stream.current.later == kNoId ? stream.current : queued_[stream.last]).later = index;
  stream.last = index;
  return false;
}

void Backlog::ForEachStretch(absl::FunctionRef<void(StreamId, Stretch&)> visit) {
  for (StreamId id = 0; id < streams_.size(); ++id) {
    Stretch& current = streams_[id].current;
    if (current.next == current.end) continue;
    visit(id, current);
    for (uint32_t index = current.later; index != kNoId; index = queued_[index].later) {
      visit(id, queued_[index]);
    }
  }
}

void Backlog::ForEachTask(absl::FunctionRef<void(const FedTask&)> visit) {
  ForEachStretch([&](StreamId stream, const Stretch& rest) {
    for (uint32_t index = rest.next; index < rest.end; ++index) {
      visit({rest.first_number + index, stream, rest.segment, rest.segment->tasks[index]});
    }
  });
}

void Backlog::DropFinishedStretches() {
  const Arena<Stretch> old = std::exchange(queued_, {});
  for (StreamId id = 0; id < streams_.size(); ++id) {
    uint32_t index = std::exchange(streams_[id].current.later, kNoId);
    for (; index != kNoId; index = old[index].later) Add(id, old[index]);
  }
}

}  // namespace hcclsim::check
