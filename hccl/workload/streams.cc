#include "hccl/workload/streams.h"

#include <algorithm>

namespace hcclsim::internal {

using Entry = Workload::Entry;

bool WorkloadStreams::HasHost() const {
  return workload_.settings().launch > 0 ||
         std::ranges::any_of(workload_.entries(), [](const Entry& entry) {
           const auto* compute = std::get_if<Compute>(&entry.action);
           return entry.placement.launch > 0 || (compute != nullptr && compute->on_host);
         });
}

void WorkloadStreams::Walk(const std::function<void(const QueuedCall&)>& visit,
                           const std::function<bool()>& go_on) {
  const bool has_host = HasHost();
  uint64_t events = 0;
  for (uint64_t round = 0; round < workload_.settings().repeat; ++round) {
    absl::flat_hash_map<std::pair<CommId, Rank>, uint32_t> collectives;
    for (size_t index = 0; index < workload_.entries().size(); ++index) {
      const Entry& entry = workload_.entries()[index];
      const Placement& placement = entry.placement;
      const auto* compute = std::get_if<Compute>(&entry.action);
      for (const Rank rank : workload_.RanksOf(entry)) {
        QueuedCall work = {rank,
                           placement.stream,
                           std::get_if<RankCall>(&entry.action),
                           placement.comm,
                           workload_.PositionOf(placement.comm, rank),
                           placement.line,
                           {index, kNoId}};
        if (work.call != nullptr && !IsPointToPoint(work.call->op) && !buckets_.of_call.empty()) {
          if (const auto bucket =
                  buckets_.of_call.find({work.comm, collectives[{work.comm, rank}]++});
              bucket != buckets_.of_call.end()) {
            if (bucket->second == nullptr) continue;
            work.call = &bucket->second->fused;
            bucket_of_[work.call] = bucket->second.get();
          }
        }
        if (const auto* wait = std::get_if<StreamWait>(&entry.action)) {
          if (wait->stream == work.stream) continue;
          work.tag[1] = events++;
          visit({.rank = rank, .stream = wait->stream, .tag = work.tag});
        } else if (compute != nullptr && compute->on_host) {
          work.stream = kHostStream;
        } else if (has_host && (work.call != nullptr || compute != nullptr)) {
          work.tag[1] = events++;
        }
        visit(work);
      }
      if (!go_on()) return;
    }
  }
}

// A host never waits for its device, so all of its steps go into the first segment.
void WorkloadStreams::AppendHostStep(const QueuedCall& work, StreamId& host) {
  const Entry& entry = EntryOf(work);
  if (host == kNoId) {
    host = writer_.AddStream(work.rank, kHostStream, StreamRole::kHost);
    writer_.Close(host);
  }
  const bool launches = EventOf(work) != kNoId;
  const Activity step =
      launches ? Activity{"launch", entry.placement.launch.value_or(workload_.settings().launch)}
               : Activity{entry.placement.name, std::get<Compute>(entry.action).time};
  writer_.Append(host, writer_.ActivityTask(Kind::kCompute, step));
  if (launches) writer_.Append(host, ScheduleWriter::EventTask(Kind::kEventRecord, EventOf(work)));
}

void WorkloadStreams::Prepare() {
  std::vector<StreamId> hosts(workload_.ranks(), kNoId);
  std::vector<std::pair<Rank, uint32_t>> in_order_of_use;
  const auto prepare = [&](const QueuedCall& work) {
    const Entry& entry = EntryOf(work);
    const bool has_event = EventOf(work) != kNoId;
    const bool is_wait = std::holds_alternative<StreamWait>(entry.action);
    if (has_event && EventOf(work) == writer_.resources().events) writer_.AddEvent();
    if (work.stream == kHostStream || (has_event && !is_wait)) {
      AppendHostStep(work, hosts[work.rank]);
    }
    if (work.stream == kHostStream) return;
    Lane& lane = lanes_[{work.rank, work.stream}];
    if (lane.thread == kNoId) {
      lane.thread = builder_.UserThread(work.rank, work.stream);
      in_order_of_use.emplace_back(work.rank, work.stream);
    }
    if (is_wait) {
      const Kind kind =
          work.stream == entry.placement.stream ? Kind::kEventWait : Kind::kEventRecord;
      return lane.event_steps.push_back(
          {lane.work, ScheduleWriter::EventTask(kind, EventOf(work))});
    }
    ++lane.work;
    if (work.call == nullptr) return;
    Member& member = members_[{work.comm, work.rank}];
    member.changes_stream |=
        std::exchange(member.stream, work.stream).value_or(work.stream) != work.stream;
  };
  Walk(prepare, [] { return true; });
  for (const auto& place : in_order_of_use) AppendEventSteps(lanes_.at(place));
}

// These follow the stream's work at once, however much later the workload lists them. The engine
// can pass a stream that waits, but holds every later segment for one that has run out of tasks.
void WorkloadStreams::AppendEventSteps(Lane& lane) {
  for (; !lane.event_steps.empty() && lane.event_steps.front().work_before == lane.issued;
       lane.event_steps.pop_front()) {
    const Task task = lane.event_steps.front().task;
    writer_.Append(lane.thread, task);
    if (half_appended_.insert(task.operand).second) continue;
    half_appended_.erase(task.operand);
    writer_.CloseEvent(task.operand);
  }
  if (lane.issued == lane.work) writer_.Close(lane.thread);
}

const Bucket* WorkloadStreams::BucketOf(const RankCall* call) const {
  const auto found = bucket_of_.find(call);
  return found == bucket_of_.end() ? nullptr : found->second;
}

void WorkloadStreams::Before(const QueuedCall& work) {
  const auto wait = [&](EventId event) {
    if (event != kNoId) {
      writer_.Append(ThreadOf(work), ScheduleWriter::EventTask(Kind::kEventWait, event));
    }
  };
  if (work.call != nullptr) {
    Member& member = members_[{work.comm, work.rank}];
    if (std::exchange(member.stream, work.stream) != work.stream) wait(member.latest_end);
  }
  wait(EventOf(work));
  if (EventOf(work) != kNoId) writer_.CloseEvent(EventOf(work));
}

void WorkloadStreams::After(const QueuedCall& work) {
  Lane& lane = lanes_[{work.rank, work.stream}];
  if (Member* member = work.call != nullptr ? &members_[{work.comm, work.rank}] : nullptr;
      member != nullptr && member->changes_stream) {
    if (member->latest_end != kNoId) writer_.CloseEvent(member->latest_end);
    member->latest_end = writer_.AddEvent();
    writer_.Append(lane.thread, ScheduleWriter::EventTask(Kind::kEventRecord, member->latest_end));
  }
  ++lane.issued;
  AppendEventSteps(lane);
}

}  // namespace hcclsim::internal
