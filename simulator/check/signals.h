// Notifies and events as the walk meets them. The k-th wait takes the k-th record, and the
// orderings required here make that so under every timing.
#pragma once

#include "simulator/check/orderings.h"

namespace hcclsim::check {

class Signals {
 public:
  Signals(OrderGraph& graph, Orderings& orderings, const Resources& resources, FindingLog& log)
      : graph_(graph), orderings_(orderings), resources_(resources), log_(log) {}

  void Grow();
  void Record(Lane lane, TaskNumber task, NotifyId notify) {
    RecordFlag(flags_[notify], lane, task, notify);
  }
  void Post(Lane lane, TaskNumber task, Kind kind, CountOperand count);
  void RecordEvent(Lane lane, TaskNumber task, EventId event);
  void CloseEvent(EventId event) { closed_[event] = true; }
  // Each gives false, and does nothing, while the wait cannot pass.
  bool Wait(Lane lane, TaskNumber task, NotifyId notify);
  bool WaitCount(Lane lane, TaskNumber task, Kind kind, CountOperand count);
  bool WaitEvent(Lane lane, TaskNumber task, EventId event);

  uint32_t BitsSet(NotifyId notify) const;
  Node EventRecord(EventId event) const { return events_[event]; }
  void ReportUnconsumed();

  // `awaited` holds the events of the waits that were fed and have not run.
  void DropClosedEvents(const absl::flat_hash_set<EventId>& awaited);
  // The records that a wait may still take.
  std::vector<Node> OpenSignals() const;
  void ForEachNode(NodeVisitor visit);

 private:
  // A binary notify, or one bit of a count notify.
  struct Flag {
    Node record = kNoNode;  // the one that has set it
    Node latest_wait = kNoNode;
  };
  struct Counter {
    std::array<Flag, 32> bits;
    uint32_t set = 0;
    uint32_t ever_set = 0;
    Node latest_post_value = kNoNode;
    Node latest_wait_value = kNoNode;
  };

  Node RecordFlag(Flag& flag, Lane lane, TaskNumber task, NotifyId notify);
  Node TakeFlag(Flag& flag, Lane lane, TaskNumber task, NotifyId notify, Node arrival);
  void ReportLost(Need need, NotifyId notify, Node record, Node later);

  OrderGraph& graph_;
  Orderings& orderings_;
  const Resources& resources_;
  FindingLog& log_;
  Arena<Flag> flags_;
  Arena<Node> events_;
  std::vector<bool> closed_;       // by event
  std::vector<EventId> recorded_;  // and not dropped
  absl::flat_hash_map<NotifyId, uint32_t> counter_of_;
  Arena<Counter> counters_;
};

}  // namespace hcclsim::check
