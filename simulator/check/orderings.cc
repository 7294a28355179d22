#include "simulator/check/orderings.h"

#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

bool IsAboutReduces(Need need) { return need >= Need::kReducesPreferred; }

// The task's access to the byte of storage at `address`.
Access AccessAt(const Resources& resources, const FedTask& task, Address address) {
  for (const Access& access : AccessesOf(*task.segment, task.task)) {
    if (access.range.bytes > 0 &&
        address - resources.StorageOf(access.range.address) < access.range.bytes) {
      return access;
    }
  }
  return {{address, 1}, Use::kWrite};
}

std::string PartText(const FedTask& task, Use use) {
  if (task.task.kind == Kind::kCallBegin) return "until here the caller may write them";
  if (task.task.kind == Kind::kCallEnd) return "from here the caller may use them";
  return use == Use::kRead    ? "reads them"
         : use == Use::kWrite ? "writes them"
                              : "reduces into them";
}

}  // namespace

bool Orderings::CanChangeVerdict(Need need) const {
  return !reported_[static_cast<size_t>(need)] && !log_.Has(FindingKind::kLostSignal);
}

void Orderings::Doubt(const Ordering& ordering, Answer answer) {
  constexpr size_t kLeastBatch = size_t{1} << 20;
  if (answer == Answer::kNo) {
    Report(ordering);
  } else if (CanChangeVerdict(ordering.need)) {
    postponed_.push_back(ordering);
    if (postponed_.size() >= std::max<size_t>(kLeastBatch, graph_.size() / 2)) Settle();
  }
}

void Orderings::Settle() {
  std::vector<OrderQuestion> questions;
  questions.reserve(postponed_.size());
  for (const Ordering& ordering : postponed_) {
    questions.push_back({ordering.earlier, ordering.later});
  }
  graph_.Settle(
      questions,
      [&](size_t index) {
        progress_.Report();
        return CanChangeVerdict(postponed_[index].need);
      },
      [&](size_t index) { Report(postponed_[index]); });
  postponed_.clear();
}

void Orderings::Renumber(const Renumbering& nodes) {
  for (const Node node : std::exchange(racing_, {})) {
    if (nodes.Keeps(node)) racing_.insert(nodes[node]);
  }
  last_reported_ = {};
}

void Orderings::Report(const Ordering& ordering) {
  const Ordering last = std::exchange(last_reported_, ordering);
  if (last.earlier == ordering.earlier && last.later == ordering.later &&
      last.need == ordering.need) {
    return;
  }
  reported_[static_cast<size_t>(ordering.need)] = true;
  const Resources& resources = history_.resources();
  if (ordering.need == Need::kAccesses) {
    racing_.insert({ordering.earlier, ordering.later});
    const Buffer& buffer = resources.BufferAt(ordering.subject);
    const Kind one = history_.Peek(MentionOf(ordering.earlier)).task.kind;
    const Kind other = history_.Peek(MentionOf(ordering.later)).task.kind;
    log_.Add(FindingKind::kRace,
             fmt::format("{} {} {}", KindName(std::min(one, other)), KindName(std::max(one, other)),
                         BufferFamily(buffer)),
             buffer.rank, [&] { return DescribeAccesses(ordering); });
  } else if (IsAboutReduces(ordering.need)) {
    const Rank rank = resources.BufferAt(ordering.subject).rank;
    if (!open_reduces_.insert({rank, ordering.need}).second) return;
    log_.Add(FindingKind::kUnorderedReduce,
             ordering.need == Need::kReducesDemanded ? "demanded" : "preferred", rank,
             [&] { return DescribeAccesses(ordering); });
  } else if (ordering.need == Need::kDoorbells) {
    const Queue& queue = resources.queues[ordering.subject];
    log_.Add(FindingKind::kRace, "doorbells", queue.rank, [&] {
      return Fault{
          fmt::format("two streams ring queue {} of rank {} in no fixed order, so the order of its "
                      "requests is open; order the doorbells, or give each stream its own queue",
                      queue.number, queue.rank),
          {{graph_.TaskOf(ordering.earlier)}, {graph_.TaskOf(ordering.later)}}};
    });
  } else {
    log_.Add(FindingKind::kLostSignal, fmt::format("{}", static_cast<int>(ordering.need)),
             resources.notifies[ordering.subject].owner, [&] { return DescribeSignals(ordering); });
  }
}

Fault Orderings::DescribeAccesses(const Ordering& ordering) const {
  const Resources& resources = history_.resources();
  Mention first = MentionOf(ordering.earlier);
  Mention second = MentionOf(ordering.later);
  // A call is meant to begin before the work on its buffers, and to end after it.
  if (history_.Peek(first).task.kind == Kind::kCallEnd ||
      history_.Peek(second).task.kind == Kind::kCallBegin) {
    std::swap(first, second);
  }
  const Access one = AccessAt(resources, history_.Peek(first), ordering.subject);
  const Access other = AccessAt(resources, history_.Peek(second), ordering.subject);
  first.part = PartText(history_.Peek(first), one.use);
  second.part = PartText(history_.Peek(second), other.use);
  const Address one_start = resources.StorageOf(one.range.address);
  const Address other_start = resources.StorageOf(other.range.address);
  const Address start = std::max(one_start, other_start);
  const Address end = std::min(one_start + one.range.bytes, other_start + other.range.bytes);
  const std::string bytes =
      RangeText(resources, {one.range.address + (start - one_start), end - start});
  const std::string from = history_.WhereIs(first);
  const std::string to = history_.WhereIs(second);
  if (IsAboutReduces(ordering.need)) {
    return {
        fmt::format(
            "{} and {} reduce into {} in no fixed order, so its rounding can differ between runs",
            from, to, bytes),
        {first, second},
        ordering.need == Need::kReducesDemanded ? Severity::kError : Severity::kWarning};
  }
  return {
      fmt::format("nothing orders these two accesses to the bytes {}; to fix it, make {} signal "
                  "after the first and {} wait for that before the second (or the other way round)",
                  bytes, from, to),
      {first, second}};
}

Fault Orderings::DescribeSignals(const Ordering& ordering) const {
  const std::string notify =
      history_.resources().NotifyText(static_cast<NotifyId>(ordering.subject));
  const Node later = ordering.shown != kNoNode ? ordering.shown : ordering.later;
  const std::vector tasks = {MentionOf(ordering.earlier, "must come first"),
                             MentionOf(later, "is not ordered after it")};
  if (ordering.need == Need::kWaitBeforeRecord) {
    return {fmt::format(
                "notify {} can be recorded again before the wait for its previous record, and two "
                "records merge into one; {} must first wait for a signal that follows that wait",
                notify, history_.WhereIs(tasks[1])),
            tasks};
  }
  if (ordering.need == Need::kWaitBeforeWait) {
    return {fmt::format("two streams can wait on notify {} at once, and either may take the "
                        "record; give each its own notify",
                        notify),
            tasks};
  }
  if (ordering.need == Need::kPostValueApart) {
    return {fmt::format(
                "a post_value can overwrite a bit of count notify {} before that bit is consumed",
                notify),
            tasks};
  }
  return {fmt::format("a bit outside the value of a wait_value on count notify {} can be set "
                      "before that wait passes, and it passes only on an equal value",
                      notify),
          tasks};
}

void Orderings::RequireMovesBefore(std::span<const Node> ends) {
  const Resources& resources = history_.resources();
  for (const Node move : graph_.MovesNotBefore(ends)) {
    if (racing_.contains(move)) continue;
    const Mention mention = MentionOf(move);
    const FedTask task = history_.Peek(mention);
    const Rank rank = resources.BufferAt(task.segment->moves[task.task.operand].dst).rank;
    log_.Add(FindingKind::kRace, "no end", rank, [&] {
      return Fault{
          fmt::format(
              "this move is ordered before no rank's end, so it can still run when every call has "
              "returned; {} must signal after it, and a calling stream wait for that",
              history_.WhereIs(mention)),
          {mention}};
    });
  }
}

}  // namespace hcclsim::check
