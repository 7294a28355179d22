// Drops what can no longer take part in a finding, so that memory follows the state of the machine
// and not the length of the schedule.
//
// A finding that is still to come names a task that is still to run, and at most one earlier task
// that the state refers to: the latest accesses to some bytes, or the latest use of a notify, an
// event or a queue. So it is enough to keep those tasks, and the edges that order them before
// whatever runs next.
#include "simulator/check/drawing.h"
#include "simulator/check/walk.h"

namespace hcclsim::check {
namespace {

// Forgetting takes time in proportion to what it keeps, and most lanes keep something. These many
// tasks come in between, so that the time stays a small share.
constexpr uint64_t kTasksForEachKept = 4;
constexpr uint64_t kTasksForEachLane = 128;

// Each wait of the frontier adds to the cost of every edge. There is one for each lane and for each
// open signal, so there are many more than lanes only where the source never closes its events.
constexpr size_t kMostFrontierForEachLane = 2;
constexpr size_t kMostFurtherFrontier = 4096;

}  // namespace

void Walk::ForgetIfDue() {
  const uint64_t due = forget_every_ == 0 ? 1
                                          : std::max({forget_every_, kTasksForEachKept * kept_,
                                                      kTasksForEachLane * graph_.lanes()});
  if (fed_since_forgetting_ < due) return;
  fed_since_forgetting_ = 0;
  DropClosedEvents();
  const std::vector<Node> frontier = graph_.Frontier(signals_.OpenSignals());
  if (frontier.size() > kMostFrontierForEachLane * graph_.lanes() + kMostFurtherFrontier) {
    kept_ = history_.size();
    return;
  }
  orderings_.Settle();
  backlog_.DropFinishedStretches();
  memory_.DropUnusedGroups();
  values_.DropEndedCalls([&](ValueVisitor visit) { memory_.ForEachValue(visit); });
  std::vector<bool> shown_tasks = TasksAroundFindings();
  ForgetNodes(frontier, shown_tasks);
  ForgetTasks(std::move(shown_tasks));
  absl::erase_if(inspected_, [](const auto& entry) { return entry.second.expired(); });
  kept_ = std::max<uint64_t>({history_.size(), graph_.size(), memory_.CountCells()});
}

void Walk::DropClosedEvents() {
  absl::flat_hash_set<EventId> awaited;
  backlog_.ForEachTask([&](const FedTask& unrun) {
    if (unrun.task.kind == Kind::kEventWait) awaited.insert(unrun.task.operand);
  });
  signals_.DropClosedEvents(awaited);
}

// What a drawing of the findings so far may show.
std::vector<bool> Walk::TasksAroundFindings() {
  std::vector<bool> shown(history_.size());
  log_.ForEachTask([&](TaskNumber task) {
    const size_t end = std::min(shown.size(), size_t{task} + kNeighboursDrawn + 1);
    for (size_t near = task - std::min(task, kNeighboursDrawn); near < end; ++near) {
      shown[near] = true;
    }
  });
  return shown;
}

void Walk::ForgetNodes(std::span<const Node> frontier, const std::vector<bool>& shown_tasks) {
  std::vector<bool> named(graph_.size());
  for (Node node = 1; node < graph_.size(); ++node) named[node] = shown_tasks[graph_.TaskOf(node)];
  ForEachNode([&](Node node) { named[node] = true; });
  // A stream's last node follows its latest one, so that counts as an end already.
  AddEndsOfStreams();
  const Renumbering nodes = graph_.Forget(std::move(named), frontier, ends_, progress_);
  ends_.clear();
  ForEachNode([&](Node& node) { node = nodes[node]; });
  orderings_.Renumber(nodes);
}

void Walk::ForgetTasks(std::vector<bool> kept) {
  ForEachTask([&](TaskNumber task) { kept[task] = true; });
  absl::flat_hash_set<TaskNumber> unfinished_segments;
  backlog_.ForEachStretch([&](StreamId, const Stretch& rest) {
    if (!unfinished_segments.insert(rest.first_number).second) return;
    std::fill_n(kept.begin() + rest.first_number, rest.segment->tasks.size(), true);
  });
  const Renumbering tasks(kept);
  history_.Forget(tasks);
  ForEachTask([&](TaskNumber& task) { task = tasks[task]; });
}

// Each of these two visits every reference once, so that it can change it.
void Walk::ForEachNode(NodeVisitor visit) {
  signals_.ForEachNode(visit);
  memory_.ForEachNode(visit);
  calls_.ForEachNode(visit);
  for (QueueState& queue : queues_) visit(queue.latest_doorbell);
}

void Walk::ForEachTask(TaskVisitor visit) {
  graph_.ForEachTask(visit);
  log_.ForEachTask(visit);
  calls_.ForEachTask(visit);
  backlog_.ForEachStretch([&](StreamId, Stretch& rest) { visit(rest.first_number); });
}

}  // namespace hcclsim::check
