// A ScheduleWriter for readers of files, which know streams, notifies and queues by their numbers.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "tasks/schedule_writer.h"

namespace hcclsim {

// Each resource is added when it is first named.
class NamedResources {
 public:
  explicit NamedResources(ScheduleWriter& writer) : writer_(writer) {}

  StreamId StreamOf(Rank rank, uint32_t number, StreamRole role = StreamRole::kUser) {
    const auto [entry, added] = streams_.try_emplace({rank, number});
    if (added) entry->second = writer_.AddStream(rank, number, role);
    return entry->second;
  }
  // As on the device, count notifies are numbered apart from binary ones.
  NotifyId NotifyOf(Rank owner, uint64_t number, bool counting = false) {
    const auto [entry, added] = notifies_.try_emplace({owner, number, counting});
    if (added) entry->second = writer_.AddNotify(owner, number);
    return entry->second;
  }
  // A queue that is already known keeps its first peer and transport.
  QueueId QueueOf(const Queue& queue) {
    const auto [entry, added] = queues_.try_emplace({queue.rank, queue.number});
    if (added) entry->second = writer_.AddQueue(queue);
    return entry->second;
  }

 private:
  ScheduleWriter& writer_;
  absl::flat_hash_map<std::pair<Rank, uint32_t>, StreamId> streams_;
  absl::flat_hash_map<std::tuple<Rank, uint64_t, bool>, NotifyId> notifies_;
  absl::flat_hash_map<std::pair<Rank, uint32_t>, QueueId> queues_;
};

}  // namespace hcclsim
