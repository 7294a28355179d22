// Faults that are no tasks: calls that were refused, crashes, and queues that are full.
#include <cstring>

#include "simulator/check/finding_text.h"
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {

// Those of one kind at one line are one finding, which shows the lowest rank.
void Machine::NoteFault(FindingKind kind, const std::string& message, Rank rank, SiteId site) {
  const std::string& callee = recorder_.sites().CalleeOf(site);
  const TaskPlace place = recorder_.sites().PlaceOf(site, rank, callee);
  const auto alike = std::ranges::find_if(refusals_, [&](const Finding& earlier) {
    const TaskPlace& other = earlier.tasks[0];
    return earlier.kind == kind && std::tie(other.file, other.line, other.text) ==
                                       std::tie(place.file, place.line, place.text);
  });
  if (alike == refusals_.end()) {
    refusals_.push_back({.kind = kind, .message = message, .tasks = {place}});
    return;
  }
  ++alike->count;
  if (rank < alike->tasks[0].rank)
    std::tie(alike->message, alike->tasks[0]) = std::tie(message, place);
}

absl::Status Machine::OutOfBounds(const std::string& message) {
  NoteFault(FindingKind::kOutOfBounds, message, asking_->rank, asking_->site);
  asking_->noted_refusal = message;
  return absl::OutOfRangeError(message);
}

Machine::Answer Machine::NoteRefusal(Session& session, Message& request) {
  const bool bad_pointer = static_cast<wire::Outcome>(request.Take()) == wire::Outcome::kBadPointer;
  const std::string reason = request.TakeText();
  if (std::exchange(session.noted_refusal, "") != reason) {
    NoteFault(bad_pointer ? FindingKind::kOutOfBounds : FindingKind::kUnsupported,
              fmt::format("{} is refused and queues nothing: {}",
                          recorder_.sites().CalleeOf(session.site), reason),
              session.rank, session.site);
  }
  return Message();
}

// The ranks that crash in the same way are named together. Any other crash follows from the first.
Machine::Answer Machine::NoteSignal(Session& session, Message& request) {
  const auto signal = static_cast<int>(request.Take());
  const bool host_memory = request.Take() != 0;
  std::string cause =
      signal == 0 ? request.TakeText() : fmt::format("signal {} ({})", signal, strsignal(signal));
  if (host_memory) {
    NoteFault(FindingKind::kOutOfBounds,
              "a kernel follows a pointer of its arguments into host memory, which the AI CPU "
              "cannot reach; pass the value itself, or put it in a context of the AICPU engine",
              session.rank, session.site);
  }
  const TaskPlace place = recorder_.sites().PlaceOf(session.site, session.rank, "");
  if (place.line != 0) cause += " at " + FrameText({place.file, place.line, place.function});
  for (const SourceFrame& caller : place.callers) cause += ", called from " + FrameText(caller);
  if (crashed() && cause != crash_cause_) return Message();
  crash_cause_ = cause;
  for (Rank rank = 0; rank < devices_.size(); ++rank) {
    const bool own =
        session.device ? rank == session.rank : devices_[rank].process == session.process;
    if (own) crashed_ranks_.insert(rank);
  }
  const std::vector<Rank> ranks(crashed_ranks_.begin(), crashed_ranks_.end());
  run_.failure = ranks.empty()
                     ? "a process crashed: " + cause
                     : fmt::format("the process of {} crashed: {}", RanksText(ranks), cause);
  return Message();
}

// The checker sees a kernel that waits for room as a cycle through an event.
void Machine::ExplainFullQueues(Finding& deadlock) const {
  for (const TaskPlace& task : deadlock.tasks) {
    for (const auto& [event, full] : full_queues_) {
      const Stream& stream = resources().streams[full.kernel_stream];
      if (stream.rank != task.rank || stream.number != task.stream ||
          !recorder_.WaitsForEvent(full.kernel_stream, event)) {
        continue;
      }
      const std::string message = fmt::format(
          "a kernel of rank {} waits for room in the queue of {}. A queue has a depth of {} and "
          "holds {} tasks, and these wait for a task that a kernel queues later; queue the tasks "
          "of the threads in turns",
          stream.rank, resources().LabelOf(Labelled::kStream, full.thread), kQueueDepth,
          kQueueDepth - 1);
      std::erase_if(deadlock.tasks, [](const TaskPlace& place) {
        return place.text.starts_with(KindName(Kind::kEventWait));
      });
      deadlock.message = message;
      deadlock.tasks.insert(
          deadlock.tasks.begin(),
          recorder_.sites().PlaceOf(full.site, stream.rank,
                                    recorder_.sites().CalleeOf(full.site) + " (finds no room)"));
      return;
    }
  }
}

}  // namespace hcclsim::runtime
