#include "simulator/analysis/critical_path.h"

#include <algorithm>
#include <ranges>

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

uint64_t& RowOf(Arena<uint64_t>& spans, uint32_t id) {
  if (id >= spans.size()) spans.resize(size_t{id} + 1, kNoSpan);
  return spans[id];
}

// Seven bits to a byte, with the sign in the lowest, so that a small number is short.
void PutNumber(int64_t number, std::string& packed) {
  uint64_t bits = static_cast<uint64_t>(number) << 1 ^ (number < 0 ? UINT64_MAX : 0);
  for (; bits >= 0x80; bits >>= 7) packed += static_cast<char>(bits | 0x80);
  packed += static_cast<char>(bits);
}

int64_t TakeNumber(std::string_view& packed) {
  uint64_t bits = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(packed.front());
    packed.remove_prefix(1);
    bits |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }
}

constexpr int64_t kExpenses = EnumNames<Expense>::kMembers.size();
constexpr uint8_t kEndsChain = 2;  // uses of a span

}  // namespace

const CriticalPathFinder::Chain* CriticalPathFinder::ChainEndingIn(uint64_t span) const {
  const auto chain = std::ranges::lower_bound(chains_, span, {}, &Chain::last);
  return chain != chains_.end() && chain->last == span ? &*chain : nullptr;
}

void CriticalPathFinder::OnSpan(const TaskSpan& span) {
  const Stream& stream = resources_.streams[span.stream];
  const Picoseconds contention =
      IsMove(span.task->kind) ? span.end - span.first_byte - span.alone - span.misalignment : 0;
  // Only where signals are lost can a wait take a record that is not its notify's latest.
  const bool dropped = span.cause < first_recent_ && ChainEndingIn(span.cause) == nullptr;
  recent_.push_back({span.end, contention, dropped ? RowOf(streams_, span.stream) : span.cause,
                     stream.rank, ExpenseOf(span, stream), span.misalignment});
  // The engine's time is that of the last caller's stream, which always ends on a step.
  if (span.task->kind >= Kind::kCallBegin && span.end >= last_end_) {
    last_ = span.id;
    last_end_ = span.end;
  }
  NotePossibleCause(span);
  if (recent_.size() >= drop_at_) DropUnreachable();
}

void CriticalPathFinder::NotePossibleCause(const TaskSpan& span) {
  const Task& task = *span.task;
  if (queues_.size() < resources_.queues.size()) queues_.resize(resources_.queues.size());
  if (span.queue == kNoId) {
    RowOf(streams_, span.stream) = span.id;
  } else {
    queues_[span.queue].latest = span.id;
    queues_[span.queue].latest_start = span.start;
  }
  if (task.kind == Kind::kLocalRecord || task.kind == Kind::kRemoteRecord ||
      task.kind == Kind::kNotify) {
    RowOf(notifies_, task.operand) = span.id;
  } else if (task.kind == Kind::kEventRecord) {
    RowOf(events_, task.operand) = span.id;
  } else if (task.kind == Kind::kPostBits || task.kind == Kind::kPostValue) {
    const CountOperand count = span.segment->counts[task.operand];
    posts_[{count.notify, count.value}] = span.id;
  } else if (IsDoorbell(task.kind) && !task.complete) {
    queues_[span.segment->doorbells[task.operand].queue].doorbells.push_back({span.id, span.end});
  }
}

std::vector<uint64_t> CriticalPathFinder::PossibleCauses() {
  std::vector<uint64_t> spans = {last_};
  for (const Arena<uint64_t>* table : {&streams_, &notifies_, &events_}) {
    spans.insert(spans.end(), table->begin(), table->end());
  }
  for (const auto& [operand, span] : posts_) spans.push_back(span);
  for (QueueState& queue : queues_) {
    std::erase_if(queue.doorbells,
                  [&](const RungDoorbell& rung) { return rung.end < queue.latest_start; });
    for (const RungDoorbell& rung : queue.doorbells) spans.push_back(rung.span);
    spans.push_back(queue.latest);
  }
  return spans;
}

void CriticalPathFinder::DropUnreachable() {
  // A visit to a chain costs as much as a span, and a long job keeps ever more chains.
  constexpr uint64_t kSpansForEachChain = 16;
  const bool drops_chains = first_recent_ >= drop_chains_at_;
  std::vector<uint8_t> uses(recent_.size());
  std::vector<bool> kept(drops_chains ? chains_.size() : 0);
  const auto use = [&](uint64_t span, uint8_t times) {
    if (IsRecent(span)) {
      uint8_t& count = uses[span - first_recent_];
      count = count == 0 ? times : kEndsChain;
      return;
    }
    if (!drops_chains) return;
    for (const Chain* chain = ChainEndingIn(span); chain != nullptr;
         chain = ChainEndingIn(chain->cause)) {
      const auto index = static_cast<size_t>(chain - chains_.data());
      if (kept[index]) return;
      kept[index] = true;
    }
  };
  const std::vector<uint64_t> possible_causes = PossibleCauses();
  for (const uint64_t span : possible_causes) use(span, kEndsChain);
  for (size_t index = recent_.size(); index-- > 0;) {
    if (uses[index] > 0) use(recent_[index].cause, 1);
  }
  if (drops_chains) {
    std::vector<Chain> chains;
    for (size_t index = 0; index < chains_.size(); ++index) {
      if (kept[index]) chains.push_back(std::move(chains_[index]));
    }
    chains_ = std::move(chains);
    drop_chains_at_ = first_recent_ + kSpansForEachChain * chains_.size();
  }
  for (size_t index = 0; index < recent_.size(); ++index) {
    if (uses[index] == kEndsChain) chains_.push_back(Pack(first_recent_ + index, uses));
  }
  first_recent_ += recent_.size();
  recent_.clear();
  drop_at_ = std::max<uint64_t>(drop_every_, possible_causes.size());
}

CriticalPathFinder::Chain CriticalPathFinder::Pack(uint64_t last,
                                                   const std::vector<uint8_t>& uses) const {
  Chain chain{.last = last, .cause = last};
  Picoseconds end = 0;
  do {
    const Node& node = recent_[chain.cause - first_recent_];
    PutNumber(node.end - end, chain.packed);
    end = node.end;
    PutNumber(2 * node.contention + (node.misalignment > 0 ? 1 : 0), chain.packed);
    if (node.misalignment > 0) PutNumber(node.misalignment, chain.packed);
    PutNumber(static_cast<int64_t>(chain.cause - node.cause), chain.packed);
    PutNumber(node.rank * kExpenses + static_cast<int64_t>(node.expense), chain.packed);
    chain.cause = node.cause;
  } while (IsRecent(chain.cause) && uses[chain.cause - first_recent_] != kEndsChain);
  chain.packed.shrink_to_fit();
  return chain;
}

template <typename Visit>
void CriticalPathFinder::WalkBack(Visit visit) const {
  uint64_t span = last_;
  for (; IsRecent(span); span = recent_[span - first_recent_].cause) {
    visit(span, recent_[span - first_recent_]);
  }
  while (const Chain* chain = ChainEndingIn(span)) {
    Node node = {};
    for (std::string_view packed = chain->packed; !packed.empty(); span = node.cause) {
      node.end += TakeNumber(packed);
      const int64_t contention = TakeNumber(packed);  // odd if a misalignment follows
      node.contention = contention / 2;
      node.misalignment = contention % 2 != 0 ? TakeNumber(packed) : 0;
      node.cause = span - static_cast<uint64_t>(TakeNumber(packed));
      const int64_t place = TakeNumber(packed);
      node.rank = static_cast<Rank>(place / kExpenses);
      node.expense = static_cast<Expense>(place % kExpenses);
      visit(span, node);
    }
  }
}

CriticalPath CriticalPathFinder::Find() const {
  CriticalPath path;
  Picoseconds until = last_end_;
  // Charges the time from the end of its cause to `effect`.
  Node effect = {.end = last_end_};
  const auto charge_from = [&](Picoseconds from) {
    const Picoseconds time = until - std::min(from, until);
    const Picoseconds contention = std::min(effect.contention, time);
    path.expenses[static_cast<size_t>(Expense::kContention)] += contention;
    const Picoseconds misalignment = std::min(effect.misalignment, time - contention);
    path.expenses[static_cast<size_t>(Expense::kAlignment)] += misalignment;
    path.expenses[static_cast<size_t>(effect.expense)] += time - contention - misalignment;
    until -= time;
  };
  std::vector<Rank> ranks_backwards;
  WalkBack([&](uint64_t span, const Node& node) {
    charge_from(node.end);
    effect = node;
    path.spans.push_back(span);
    path.transfers += node.expense == Expense::kWire ? 1 : 0;
    ranks_backwards.push_back(node.rank);
  });
  charge_from(0);
  std::ranges::reverse(path.spans);
  std::vector<bool> visited(resources_.ranks);
  for (const Rank rank : ranks_backwards | std::views::reverse) {
    if (!visited[rank]) path.ranks.push_back(rank);
    visited[rank] = true;
  }
  return path;
}

}  // namespace hcclsim
