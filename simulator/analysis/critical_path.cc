#include "simulator/analysis/critical_path.h"

#include <algorithm>

namespace hcclsim {
namespace {

Expense ExpenseOf(const TaskSpan& span, const Stream& stream) {
  const Kind kind = span.task->kind;
  if (IsMove(kind) && span.link != LinkKind::kMemory) return Expense::kWire;
  if (IsMove(kind)) return IsReduce(kind) ? Expense::kReduce : Expense::kLocalCopy;
  if (kind == Kind::kCompute) {
    return stream.role == StreamRole::kHost ? Expense::kLaunch : Expense::kCompute;
  }
  return kind == Kind::kCallBegin || kind == Kind::kCallEnd ? Expense::kLaunch
                                                            : Expense::kHandshake;
}

}  // namespace

void CriticalPathFinder::OnSpan(const TaskSpan& span) {
  const Stream& stream = resources_.streams[span.stream];
  const Picoseconds contention =
      IsMove(span.task->kind) ? span.end - span.first_byte - span.alone : 0;
  nodes_.push_back({span.end, contention, span.cause, stream.rank, ExpenseOf(span, stream)});
  // The engine's time is that of the last caller's stream, which always ends on a step.
  const bool is_step = span.task->kind >= Kind::kCallBegin;
  if (is_step && (last_ == kNoSpan || span.end >= nodes_[last_].end)) last_ = span.id;
}

CriticalPath CriticalPathFinder::Find() const {
  CriticalPath path;
  const auto charge = [&](Expense expense, Picoseconds time) {
    path.expenses[static_cast<size_t>(expense)] += time;
  };
  Picoseconds until = last_ == kNoSpan ? 0 : nodes_[last_].end;
  for (uint64_t id = last_; id != kNoSpan; id = nodes_[id].cause) {
    const Node& node = nodes_[id];
    const Picoseconds from = node.cause == kNoSpan ? 0 : std::min(nodes_[node.cause].end, until);
    const Picoseconds contention = std::min(node.contention, until - from);
    charge(Expense::kContention, contention);
    charge(node.expense, until - from - contention);
    until = from;
    path.spans.push_back(id);
    path.transfers += node.expense == Expense::kWire ? 1 : 0;
  }
  std::ranges::reverse(path.spans);
  std::vector<bool> visited(resources_.ranks);
  for (const uint64_t id : path.spans) {
    if (!visited[nodes_[id].rank]) path.ranks.push_back(nodes_[id].rank);
    visited[nodes_[id].rank] = true;
  }
  return path;
}

}  // namespace hcclsim
