#include "simulator/check/signals.h"

#include <bit>

namespace hcclsim::check {
namespace {

template <typename Visit>
void ForEachBit(uint32_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<size_t>(std::countr_zero(bits)));
}

}  // namespace

void Signals::Grow() {
  flags_.resize(resources_.notifies.size());
  events_.resize(resources_.events);
  closed_.resize(resources_.events);
}

Node Signals::RecordFlag(Flag& flag, Lane lane, TaskNumber task, NotifyId notify) {
  const Node node = graph_.AddSignal(lane, task);
  if (flag.record != kNoNode) {
    ReportLost(Need::kWaitBeforeRecord, notify, flag.record, node);
    return node;
  }
  orderings_.Require({flag.latest_wait, node, Need::kWaitBeforeRecord, notify});
  flag.record = node;
  return node;
}

Node Signals::TakeFlag(Flag& flag, Lane lane, TaskNumber task, NotifyId notify, Node arrival) {
  const Node node = graph_.AddWait(lane, task, flag.record);
  orderings_.Require({flag.latest_wait, arrival, Need::kWaitBeforeWait, notify, node});
  flag = {kNoNode, node};
  return node;
}

bool Signals::Wait(Lane lane, TaskNumber task, NotifyId notify) {
  if (flags_[notify].record == kNoNode) return false;
  TakeFlag(flags_[notify], lane, task, notify, graph_.Latest(lane));
  return true;
}

void Signals::RecordEvent(Lane lane, TaskNumber task, EventId event) {
  if (events_[event] == kNoNode) recorded_.push_back(event);
  events_[event] = graph_.AddSignal(lane, task);
}

bool Signals::WaitEvent(Lane lane, TaskNumber task, EventId event) {
  if (events_[event] == kNoNode) return false;
  graph_.AddWait(lane, task, events_[event]);
  return true;
}

// A post_value and a wait_value concern all 32 bits, so each must fall between the uses of the
// others.
void Signals::Post(Lane lane, TaskNumber task, Kind kind, CountOperand count) {
  const NotifyId notify = count.notify;
  const auto [index, added] = counter_of_.try_emplace(notify, counters_.size());
  if (added) counters_.push_back({});
  Counter& counter = counters_[index->second];
  const Node first = graph_.AddStep(lane, task);
  ForEachBit(count.value, [&](size_t bit) { RecordFlag(counter.bits[bit], lane, task, notify); });
  if (!log_.Has(FindingKind::kLostSignal)) {
    orderings_.Require({counter.latest_post_value, first, Need::kPostValueApart, notify});
    orderings_.Require({counter.latest_wait_value, first, Need::kWaitValueApart, notify});
  }
  if (kind == Kind::kPostValue) {
    ForEachBit(counter.ever_set & ~count.value, [&](size_t bit) {
      Flag& flag = counter.bits[bit];
      if (flag.record != kNoNode) {
        ReportLost(Need::kPostValueApart, notify, std::exchange(flag.record, kNoNode), first);
      }
      orderings_.Require({flag.latest_wait, first, Need::kPostValueApart, notify});
    });
    counter.set = 0;
    counter.latest_post_value = first;
  }
  counter.set |= count.value;
  counter.ever_set |= count.value;
}

bool Signals::WaitCount(Lane lane, TaskNumber task, Kind kind, CountOperand count) {
  const NotifyId notify = count.notify;
  if (count.value == 0) return true;
  if ((BitsSet(notify) & count.value) != count.value) return false;
  Counter& counter = counters_[counter_of_.at(notify)];
  const Node arrival = graph_.Latest(lane);
  ForEachBit(count.value,
             [&](size_t bit) { TakeFlag(counter.bits[bit], lane, task, notify, arrival); });
  // The task passes as a whole, so what follows one of its bits follows them all.
  const Node passed = graph_.Latest(lane);
  ForEachBit(count.value, [&](size_t bit) { counter.bits[bit].latest_wait = passed; });
  counter.set &= ~count.value;
  if (kind != Kind::kWaitValue) return true;
  ForEachBit(counter.ever_set & ~count.value, [&](size_t bit) {
    const Flag& flag = counter.bits[bit];
    if (flag.record != kNoNode) ReportLost(Need::kWaitValueApart, notify, flag.record, passed);
    orderings_.Require({flag.latest_wait, passed, Need::kWaitValueApart, notify});
  });
  counter.latest_wait_value = passed;
  return true;
}

uint32_t Signals::BitsSet(NotifyId notify) const {
  const auto index = counter_of_.find(notify);
  return index == counter_of_.end() ? 0 : counters_[index->second].set;
}

void Signals::ReportLost(Need need, NotifyId notify, Node record, Node later) {
  log_.Add(
      FindingKind::kLostSignal, fmt::format("{}", static_cast<int>(need)),
      resources_.notifies[notify].owner, [&] {
        const std::string name = resources_.NotifyText(notify);
        Fault fault{.tasks = {orderings_.MentionOf(record, "sets it"),
                              orderings_.MentionOf(later, "can run while it is still set")}};
        if (need == Need::kWaitBeforeRecord) {
          fault.message = fmt::format(
              "notify {} can be recorded again before a wait has taken its previous record, and "
              "two records merge into one; the second must follow a signal that follows that wait",
              name);
        } else if (need == Need::kPostValueApart) {
          fault.message = fmt::format(
              "a post_value can overwrite a bit of count notify {} before that bit is consumed",
              name);
        } else {
          fault.message = fmt::format(
              "a bit outside the value of a wait_value on count notify {} can be set before that "
              "wait passes, and it passes only on an equal value",
              name);
        }
        return fault;
      });
}

void Signals::ReportUnconsumed() {
  for (NotifyId notify = 0; notify < flags_.size(); ++notify) {
    Node record = flags_[notify].record;
    const uint32_t bits = counters_.empty() ? 0 : BitsSet(notify);
    if (bits != 0) {
      record = counters_[counter_of_.at(notify)]
                   .bits[static_cast<size_t>(std::countr_zero(bits))]
                   .record;
    }
    if (record == kNoNode) continue;
    log_.Add(FindingKind::kUnconsumedSignal, bits != 0 ? "count" : "binary",
             resources_.notifies[notify].owner, [&] {
               return Fault{
                   fmt::format("notify {} {} after the last call, so the next wait on it would "
                               "pass too early; add a wait or remove the record",
                               resources_.NotifyText(notify),
                               bits != 0 ? fmt::format("still holds {:#x}", bits) : "is still set"),
                   {orderings_.MentionOf(record, "no wait takes it")}};
             });
  }
}

void Signals::DropClosedEvents(const absl::flat_hash_set<EventId>& awaited) {
  for (const EventId event : recorded_) {
    if (closed_[event] && !awaited.contains(event)) events_[event] = kNoNode;
  }
  std::erase_if(recorded_, [&](EventId event) { return events_[event] == kNoNode; });
}

std::vector<Node> Signals::OpenSignals() const {
  std::vector<Node> open;
  const auto add_if_set = [&](const Flag& flag) {
    if (flag.record != kNoNode) open.push_back(flag.record);
  };
  std::ranges::for_each(flags_, add_if_set);
  for (const Counter& counter : counters_) std::ranges::for_each(counter.bits, add_if_set);
  for (const EventId event : recorded_) open.push_back(events_[event]);
  return open;
}

void Signals::ForEachNode(NodeVisitor visit) {
  const auto visit_flag = [&](Flag& flag) {
    visit(flag.record);
    visit(flag.latest_wait);
  };
  std::ranges::for_each(flags_, visit_flag);
  for (Counter& counter : counters_) {
    ForEachBit(counter.ever_set, [&](size_t bit) { visit_flag(counter.bits[bit]); });
    visit(counter.latest_post_value);
    visit(counter.latest_wait_value);
  }
  for (const EventId event : recorded_) visit(events_[event]);
}

}  // namespace hcclsim::check
