// Says why a schedule did not finish: a link that is missing, or who waits for what.
#include <absl/container/flat_hash_set.h>

#include "simulator/engine/core.h"

namespace hcclsim {

TaskPlace Engine::Core::PlaceOf(LaneId id) const {
  if (lanes_[id].is_queue) {
    TaskPlace place = PlaceOf(lanes_[id].doorbell_lane);
    place.text = fmt::format("has rung queue {}, at or before this task",
                             resources_.queues[lanes_[id].source].number);
    return place;
  }
  const Lane& lane = lanes_[id];
  TaskPlace place{lane.rank(), resources_.streams[lane.source].number,
                  lane.descriptors - static_cast<uint64_t>(lane.end - lane.next)};
  if (lane.next == lane.end) return place;
  const Segment& segment = *lane.segment;
  resources_.Locate(segment.OriginOf(static_cast<size_t>(lane.next - segment.tasks.data())), place);
  place.text = KindName(lane.next->kind);
  if (const std::optional<NotifyId> notify = AwaitedNotify(id)) {
    place.text += " on notify " + resources_.NotifyText(*notify);
  }
  return place;
}

void Engine::Core::ReportNoLink(LaneId id, Rank from, Rank to, std::string_view what) {
  if (!findings_.empty()) {
    ++findings_.front().count;
    return;
  }
  findings_.push_back(
      {.kind = FindingKind::kUnsupported,
       .message =
           fmt::format("no link of the cluster carries {} from rank {} to rank {}", what, from, to),
       .tasks = {PlaceOf(id)}});
}

std::optional<NotifyId> Engine::Core::AwaitedNotify(LaneId id) const {
  const Lane& lane = lanes_[id];
  if (lane.next->kind == Kind::kWait) return lane.next->operand;
  if (lane.next->kind != Kind::kWaitValue && lane.next->kind != Kind::kWaitBits) {
    return std::nullopt;
  }
  return lane.segment->counts[lane.next->operand].notify;
}

// For each notify, a blocked stream that has a signal for it still ahead.
absl::flat_hash_map<NotifyId, Engine::Core::LaneId> Engine::Core::FindSignallers() const {
  absl::flat_hash_map<NotifyId, LaneId> signallers;
  const auto add = [&](LaneId id, const Segment& segment, std::span<const Task> tasks) {
    for (const Task& task : tasks) {
      if (task.kind == Kind::kLocalRecord || task.kind == Kind::kRemoteRecord) {
        signallers.try_emplace(task.operand, id);
      } else if (task.kind == Kind::kPostBits || task.kind == Kind::kPostValue) {
        signallers.try_emplace(segment.counts[task.operand].notify, id);
      } else if (IsDoorbell(task.kind)) {
        for (const Task& request : segment.RequestsOf(segment.doorbells[task.operand])) {
          if (request.kind == Kind::kNotify) signallers.try_emplace(request.operand, id);
        }
      }
    }
  };
  for (const LaneId id : stream_lanes_) {
    const Lane& lane = lanes_[id];
    if (lane.idle()) continue;
    add(id, *lane.segment, {lane.next, lane.end});
    if (lane.last_batch == kNoId) continue;
    uint32_t at = lane.last_batch;
    do {
      at = batches_[at].next;
      add(id, *segments_[batches_[at].segment_slot].segment,
          {batches_[at].tasks, batches_[at].count});
    } while (at != lane.last_batch);
  }
  return signallers;
}

std::optional<Finding> Engine::Core::FindDeadlock() const {
  constexpr size_t kMostShown = 16;
  if (free_segment_slots_.size() == segments_.size()) return std::nullopt;
  std::vector<LaneId> blocked;
  std::ranges::copy_if(stream_lanes_, std::back_inserter(blocked),
                       [&](LaneId id) { return !lanes_[id].idle(); });
  if (blocked.empty()) return std::nullopt;
  const auto on_notify =
      std::ranges::find_if(blocked, [&](LaneId id) { return AwaitedNotify(id).has_value(); });

  // Follows each wait to the stream that owes its signal, up to a cycle or a signal that none owes.
  const absl::flat_hash_map<NotifyId, LaneId> signallers = FindSignallers();
  std::vector<LaneId> chain = {on_notify != blocked.end() ? *on_notify : blocked.front()};
  absl::flat_hash_set<LaneId> seen = {chain.front()};
  std::string ending = "which no task is left to signal";
  while (const std::optional<NotifyId> notify = AwaitedNotify(chain.back())) {
    const auto signaller = signallers.find(*notify);
    if (signaller == signallers.end()) break;
    if (!seen.insert(signaller->second).second) {
      chain.erase(chain.begin(), std::ranges::find(chain, signaller->second));
      ending = fmt::format("which rank {} would signal; {} streams wait for each other in a cycle",
                           lanes_[signaller->second].rank(), chain.size());
      break;
    }
    chain.push_back(signaller->second);
  }
  const TaskPlace last = PlaceOf(chain.back());
  if (!AwaitedNotify(chain.back())) ending = "and what it waits for never happens";
  Finding finding{.message =
                      fmt::format("rank {} stream {} is stuck at {}, {} ({} blocked in all)",
                                  last.rank, last.stream, last.text, ending, blocked.size())};
  for (const LaneId id : std::span(chain).last(std::min(chain.size(), kMostShown))) {
    finding.tasks.push_back(PlaceOf(id));
  }
  return finding;
}

}  // namespace hcclsim
