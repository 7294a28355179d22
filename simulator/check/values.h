// What bytes hold, as symbols: whose input they are, or which reduction of inputs.
//
// A value describes a stretch of any length, so cost follows tasks and not bytes. Two things keep
// stretches long. The inputs of a call's ranks lie end to end in one space, so gathered blocks
// merge. And a finished reduction forgets its tree if that is the first to finish at its offset, so
// reduced slices merge, while a second, different tree stays visible.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <deque>

#include "simulator/check/order_graph.h"
#include "simulator/check/rank_sets.h"

namespace hcclsim::check {

using CallId = uint32_t;  // one call of all the members of a communicator

// One of the constants below, or a tree of partial reduction.
using Form = uint32_t;
inline constexpr Form kUnwritten = 0;  // `origin` is the address that nothing wrote
inline constexpr Form kInput = 1;
inline constexpr Form kReduced = 2;  // over all ranks
// Spoilt by the reduce whose node `call` then holds.
inline constexpr Form kAddsUnwritten = 3;
inline constexpr Form kAddsOtherCall = 4;
inline constexpr Form kAddsOtherOffset = 5;
inline constexpr Form kWrongArithmetic = 6;
inline constexpr Form kCutElement = 7;
inline constexpr Form kFirstTree = 8;

constexpr bool IsSpoilt(Form form) { return form >= kAddsUnwritten && form < kFirstTree; }

struct Value {
  uint64_t origin = 0;  // of the first byte: in the call's inputs, or for a reduction in each input
  CallId call = kNoId;
  Form form = kUnwritten;

  Value operator+(uint64_t bytes) const { return {origin + bytes, call, form}; }
  friend bool operator==(const Value&, const Value&) = default;
};

using ValueVisitor = absl::FunctionRef<void(const Value&)>;

struct Piece {
  Value value;
  uint64_t bytes = 0;
};
using Pieces = std::vector<Piece>;

// Adds a piece, or lengthens the last one.
inline void Append(Pieces& pieces, Piece piece) {
  if (!pieces.empty() && pieces.back().value + pieces.back().bytes == piece.value) {
    pieces.back().bytes += piece.bytes;
  } else {
    pieces.push_back(piece);
  }
}

// For each offset, the first tree that was seen there.
class FirstTrees {
 public:
  struct Seen {
    uint64_t end = 0;
    Form form = kUnwritten;
    Node node = kNoNode;
  };
  // Records `seen` from `begin` where nothing is yet, and visits the stretches in order with their
  // first.
  void Meet(uint64_t begin, Seen seen, absl::FunctionRef<void(Extent, const Seen&)> visit);
  void ForEachNode(NodeVisitor visit);

 private:
  absl::btree_map<uint64_t, Seen> seen_;
};

// Whether the order of reduction changes the bits of the result.
bool OrderMatters(DataType dtype, ReduceOp reduce);

class Values {
 public:
  explicit Values(Rank ranks) : sets_(ranks) {}

  CallId AddCall(std::shared_ptr<const Collective> claim, CommId comm, Rank ranks);
  void EndCall(CallId call);
  // Frees the ids of the ended calls that none of the given values names.
  void DropEndedCalls(absl::FunctionRef<void(ValueVisitor)> for_each_value);
  bool any_call() const { return !calls_.empty(); }
  Value InputOf(CallId call, Rank position) const {
    return {position * calls_[call].stride, call, kInput};
  }
  // How much of `piece` lies within one rank's input.
  uint64_t BytesOfOneSource(const Piece& piece) const;
  bool IsFullReduction(Value value) const;

  // Sets `result` to what the reduce `task` makes of two operands of equal length.
  void Reduce(const Pieces& one, const Pieces& other, const Task& task, Node node, Pieces& result);

  // "the sum of ranks 0-2 and 4 at input offset 8; rank 3 is missing"
  std::string Describe(Value value, const Resources& resources) const;

 private:
  struct CallFacts {
    std::shared_ptr<const Collective> claim;
    CommId comm = 0;
    Rank ranks = 0;
    uint64_t stride = 1;  // from one rank's input to the next
    FirstTrees finished;
  };
  // Operands are in order of number, so trees that differ only by swaps are one tree.
  struct Tree {
    Form left = 0;
    Form right = 0;
    RankSets::Set ranks;
    uint32_t leaves = 0;    // meaningless once `ranks` has repeats
    Form first_parent = 0;  // Most trees have only one, which then needs no hash table.
  };
  static constexpr Form kLeaf = 1U << 31;  // plus a position; only inside trees

  // `value` with an input as a leaf at its offset.
  Value AsOperand(Value value) const;
  Tree TreeOf(Form form) const;
  Form Join(Form one, Form other);
  void ReduceStretch(Value one, Value other, uint64_t bytes, const Task& task, Node node,
                     Pieces& result);
  std::string DescribeTree(Value value, const Resources& resources) const;

  RankSets sets_;
  std::deque<CallFacts> calls_;
  std::vector<CallId> ended_calls_;
  std::vector<CallId> spare_calls_;
  Arena<Tree> trees_;
  absl::flat_hash_map<std::pair<Form, Form>, Form> tree_of_;
};

}  // namespace hcclsim::check
