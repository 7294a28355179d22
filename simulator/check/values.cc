#include "simulator/check/values.h"

#include <map>

#include "simulator/check/wording.h"

namespace hcclsim::check {
namespace {

// Walks a list of pieces by bytes.
class PieceCursor {
 public:
  explicit PieceCursor(const Pieces& pieces) : next_(pieces.begin()), end_(pieces.end()) {
    Skip(0);
  }

  const Piece& rest() const { return rest_; }
  void Skip(uint64_t bytes) {
    while (bytes >= rest_.bytes && next_ != end_) {
      bytes -= rest_.bytes;
      rest_ = *next_++;
    }
    rest_ = {rest_.value + bytes, rest_.bytes - bytes};
  }

 private:
  Pieces::const_iterator next_;
  Pieces::const_iterator end_;
  Piece rest_;
};

}  // namespace

void FirstTrees::Meet(uint64_t begin, Seen seen,
                      absl::FunctionRef<void(Extent, const Seen&)> visit) {
  auto next = seen_.upper_bound(begin);
  if (next != seen_.begin() && std::prev(next)->second.end > begin) --next;
  for (; begin < seen.end; ++next) {
    if (next == seen_.end() || next->first > begin) {
      const uint64_t end = next == seen_.end() ? seen.end : std::min(seen.end, next->first);
      next = seen_.insert(next, {begin, {end, seen.form, seen.node}});
    }
    const uint64_t end = std::min(seen.end, next->second.end);
    visit({begin, end - begin}, next->second);
    begin = end;
  }
}

void FirstTrees::ForEachNode(NodeVisitor visit) {
  for (auto& [begin, seen] : seen_) visit(seen.node);
}

bool OrderMatters(DataType dtype, ReduceOp reduce) {
  return IsFloatingPoint(dtype) && (reduce == ReduceOp::kSum || reduce == ReduceOp::kProd);
}

CallId Values::AddCall(std::shared_ptr<const Collective> claim, CommId comm, Rank ranks) {
  const bool uneven = HasMatrix(claim->op) || HasBlockCounts(claim->op);
  const uint64_t stride =
      uneven ? kMaxBufferBytes : std::max<uint64_t>(InputBytes(*claim, ranks, 0), 1);
  if (spare_calls_.empty()) {
    spare_calls_.push_back(static_cast<CallId>(calls_.size()));
    calls_.emplace_back();
  }
  const CallId call = spare_calls_.back();
  spare_calls_.pop_back();
  calls_[call] = {std::move(claim), comm, ranks, stride};
  return call;
}

void Values::EndCall(CallId call) {
  calls_[call].finished = {};
  ended_calls_.push_back(call);
}

void Values::DropEndedCalls(absl::FunctionRef<void(ValueVisitor)> for_each_value) {
  std::vector<bool> named(calls_.size());
  for_each_value([&](const Value& value) {
    if (value.call != kNoId && !IsSpoilt(value.form)) named[value.call] = true;
  });
  for (const CallId call : ended_calls_) {
    if (named[call]) continue;
    calls_[call] = {};
    spare_calls_.push_back(call);
  }
  std::erase_if(ended_calls_, [&](CallId call) { return !named[call]; });
}

uint64_t Values::BytesOfOneSource(const Piece& piece) const {
  if (piece.value.form != kInput) return piece.bytes;
  const uint64_t stride = calls_[piece.value.call].stride;
  return std::min(piece.bytes, stride - piece.value.origin % stride);
}

bool Values::IsFullReduction(Value value) const {
  if (value.form == kInput) return calls_[value.call].ranks == 1;
  if (value.form < kFirstTree) return value.form == kReduced;
  const Tree& tree = trees_[value.form - kFirstTree];
  return !tree.ranks.has_repeats() && tree.leaves == calls_[value.call].ranks;
}

Value Values::AsOperand(Value value) const {
  if (value.form != kInput) return value;
  const uint64_t stride = calls_[value.call].stride;
  return {value.origin % stride, value.call, kLeaf + static_cast<Form>(value.origin / stride)};
}

Values::Tree Values::TreeOf(Form form) const {
  if (form >= kLeaf) return {.ranks = RankSets::Only(form - kLeaf), .leaves = 1};
  return form == kReduced ? Tree{.ranks = {.trie = RankSets::kOverlap}} : trees_[form - kFirstTree];
}

Form Values::Join(Form one, Form other) {
  if (one > other) std::swap(one, other);
  const auto fresh = static_cast<Form>(kFirstTree + trees_.size());
  Form* parent =
      one >= kFirstTree && one < kLeaf ? &trees_[one - kFirstTree].first_parent : nullptr;
  if (parent == nullptr || (*parent != 0 && trees_[*parent - kFirstTree].right != other)) {
    parent = &tree_of_[{one, other}];
  }
  if (*parent != 0) return *parent;
  *parent = fresh;
  const Tree left = TreeOf(one);
  const Tree right = TreeOf(other);
  trees_.push_back({one, other, sets_.Union(left.ranks, right.ranks), left.leaves + right.leaves});
  return fresh;
}

void Values::Reduce(const Pieces& one, const Pieces& other, const Task& task, Node node,
                    Pieces& result) {
  const uint64_t element = std::max(SizeOf(task.dtype), 1U);
  uint64_t left = 0;
  for (const Piece& piece : one) left += piece.bytes;
  result.clear();
  for (PieceCursor a(one), b(other); left > 0;) {
    uint64_t bytes = std::min(BytesOfOneSource(a.rest()), BytesOfOneSource(b.rest()));
    if (bytes < element) {
      bytes = std::min(element, left);
      Append(result, {{a.rest().value.origin, node, kCutElement}, bytes});
    } else {
      bytes -= bytes % element;
      ReduceStretch(AsOperand(a.rest().value), AsOperand(b.rest().value), bytes, task, node,
                    result);
    }
    a.Skip(bytes);
    b.Skip(bytes);
    left -= bytes;
  }
}

void Values::ReduceStretch(Value one, Value other, uint64_t bytes, const Task& task, Node node,
                           Pieces& result) {
  const auto spoil = [&](Form form, uint64_t origin) {
    Append(result, {{origin, node, form}, bytes});
  };
  if (IsSpoilt(one.form) || IsSpoilt(other.form)) {
    return Append(result, {IsSpoilt(one.form) ? one : other, bytes});
  }
  if (one.form == kUnwritten || other.form == kUnwritten) {
    return spoil(kAddsUnwritten, one.form == kUnwritten ? one.origin : other.origin);
  }
  if (one.call != other.call) return spoil(kAddsOtherCall, one.origin);
  CallFacts& call = calls_[one.call];
  const Collective& claim = *call.claim;
  if (!Reduces(claim.op) || task.dtype != claim.dtype || task.reduce != claim.reduce) {
    return spoil(kWrongArithmetic, one.origin);
  }
  if (one.origin != other.origin) return spoil(kAddsOtherOffset, one.origin);
  if (one.origin % SizeOf(claim.dtype) != 0) return spoil(kCutElement, one.origin);
  const Value sum{one.origin, one.call, Join(one.form, other.form)};
  if (!IsFullReduction(sum)) return Append(result, {sum, bytes});
  if (claim.op != OpType::kAllReduce || !OrderMatters(claim.dtype, claim.reduce)) {
    return Append(result, {{sum.origin, sum.call, kReduced}, bytes});
  }
  call.finished.Meet(
      sum.origin, {sum.origin + bytes, sum.form},
      [&](Extent extent, const FirstTrees::Seen& first) {
        Append(result, {{extent.offset, sum.call, first.form == sum.form ? kReduced : sum.form},
                        extent.bytes});
      });
}

std::string Values::Describe(Value value, const Resources& resources) const {
  switch (value.form) {
    case kUnwritten:
      return fmt::format("bytes from {}, which nothing wrote", resources.AddressText(value.origin));
    case kAddsUnwritten:
      return fmt::format("a reduction with bytes from {}, which nothing wrote",
                         resources.AddressText(value.origin));
    case kAddsOtherCall:
      return "a reduction with data left by another call";
    case kAddsOtherOffset:
      return "a reduction of elements from different offsets of the inputs";
    case kWrongArithmetic:
      return "the result of a reduce whose type or operator is not the call's";
    case kCutElement:
      return "the result of a reduce that cuts an element";
    default:
      break;
  }
  const CallFacts& call = calls_[value.call];
  if (value.form == kInput) {
    return fmt::format("the input of rank {} from offset {}",
                       resources.comms[call.comm].members[value.origin / call.stride],
                       value.origin % call.stride);
  }
  if (!IsFullReduction(value)) return DescribeTree(value, resources);
  return fmt::format("the {} of all {} ranks from input offset {}", LowerNameOf(call.claim->reduce),
                     call.ranks, value.origin);
}

std::string Values::DescribeTree(Value value, const Resources& resources) const {
  constexpr uint64_t kManyTimes = 2;
  const CallFacts& call = calls_[value.call];
  std::vector<uint64_t> times(call.ranks);
  // A tree is newer than its operands, so by falling number each is opened once.
  std::map<Form, uint64_t, std::greater<>> open = {{value.form, 1}};
  while (!open.empty()) {
    const auto [form, uses] = *open.begin();
    open.erase(open.begin());
    if (form >= kLeaf) {
      times[form - kLeaf] += uses;
    } else if (form == kReduced) {
      for (uint64_t& count : times) count += uses;
    } else {
      const Tree& tree = trees_[form - kFirstTree];
      for (const Form operand : {tree.left, tree.right}) {
        open[operand] += std::min(uses, kManyTimes);
      }
    }
  }
  std::vector<Rank> present;
  std::vector<Rank> missing;
  std::vector<Rank> repeated;
  for (Rank position = 0; position < call.ranks; ++position) {
    const Rank rank = resources.comms[call.comm].members[position];
    (times[position] == 0 ? missing : present).push_back(rank);
    if (times[position] > 1) repeated.push_back(rank);
  }
  for (std::vector<Rank>* ranks : {&present, &missing, &repeated}) std::ranges::sort(*ranks);
  const auto remark = [](const std::vector<Rank>& ranks, std::string_view what) {
    return ranks.empty() ? ""
                         : fmt::format("; {} {} {}", RanksText(ranks),
                                       ranks.size() == 1 ? "is" : "are", what);
  };
  return fmt::format("the {} of {} from input offset {}{}{}", LowerNameOf(call.claim->reduce),
                     RanksText(present), value.origin, remark(missing, "missing"),
                     remark(repeated, "counted more than once"));
}

}  // namespace hcclsim::check
