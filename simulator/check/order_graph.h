// The happens-before order of one run of a schedule, and the question "is A before B?".
//
// A lane is a stream or a send queue. Nodes are numbered as they run, so every edge leads to a
// higher number and a lane's order is that of its numbers. The only stored edges go from a signal
// to the wait that takes it. No node has a vector clock: in a real schedule nearly every answer
// lies a few edges away, and a search from both ends finds it there.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "simulator/check/history.h"
#include "simulator/check/progress.h"
#include "tasks/arena.h"

namespace hcclsim::check {

using Lane = uint32_t;
using Node = uint32_t;  // below 2^31
inline constexpr Node kNoNode = 0;
using NodeVisitor = absl::FunctionRef<void(Node&)>;

enum class Answer : uint8_t { kNo, kYes, kUnknown };

struct OrderQuestion {
  Node earlier = kNoNode;
  Node later = kNoNode;
};

class OrderGraph {
 public:
  OrderGraph();

  Lane AddLane(Rank rank);
  Node AddStep(Lane lane, TaskNumber task) { return Add(lane, task, Type::kStep); }
  Node AddMove(Lane lane, TaskNumber task, bool between_ranks) {
    return Add(lane, task, between_ranks ? Type::kTransfer : Type::kLocalMove);
  }
  Node AddSignal(Lane lane, TaskNumber task);
  Node AddWait(Lane lane, TaskNumber task, Node signal);
  // The node that is added next is this request of its doorbell.
  void NextIsRequest(uint32_t index) { requests_.push_back({size(), index}); }
  // Notes that `move` reads what `writer`, which is known to be before it, wrote. Transfers that
  // pass data on form a chain, whose members are ordered without a search however long it is.
  void FollowData(Node writer, Node move);

  // Whether `earlier` is `later` or before it; kUnknown when that would take long to find out.
  Answer Ask(Node earlier, Node later) {
    if (earlier == kNoNode) return Answer::kYes;
    if (earlier > later) return Answer::kNo;
    return LaneOf(earlier) == LaneOf(later) || OnOneChain(earlier, later) ? Answer::kYes
                                                                          : Search(earlier, later);
  }
  // Exact answers, by vector clocks over the lanes of the earlier nodes, a batch of lanes at a
  // time. A question is skipped unless `wanted` accepts its index when its batch starts.
  void Settle(std::span<const OrderQuestion> questions, absl::FunctionRef<bool(size_t)> wanted,
              absl::FunctionRef<void(size_t)> unordered) const;
  // The moves that are before none of `ends`.
  std::vector<Node> MovesNotBefore(std::span<const Node> ends) const;

  // The waits by which other lanes reach the nodes that are still to come, given the signals that
  // those may wait for.
  std::vector<Node> Frontier(std::span<const Node> open_signals) const;
  // Drops nodes. It keeps the `named` ones, which must include the open signals, and the moves that
  // are before none of `ends`; later calls of MovesNotBefore give no other move of today. Whether a
  // kept node is before a lane's latest node, or before one that is added later, does not change.
  // Between two other kept nodes an order may be lost.
  Renumbering Forget(std::vector<bool> named, std::span<const Node> frontier,
                     std::span<const Node> ends, Progress& progress);
  void ForEachTask(TaskVisitor visit);

  size_t lanes() const { return lanes_.size(); }
  Node size() const { return static_cast<Node>(nodes_.size()); }
  Lane LaneOf(Node node) const { return nodes_[node].lane; }
  Rank RankOf(Node node) const { return lanes_[LaneOf(node)].rank; }
  Node WaitBefore(Node node) const { return nodes_[node].wait_before; }
  Node Latest(Lane lane) const { return lanes_[lane].latest; }
  Node LatestWait(Lane lane) const { return lanes_[lane].latest_wait; }
  Node LatestSignal(Lane lane) const { return lanes_[lane].latest_signal; }
  Node SignalOf(Node node) const {
    return nodes_[node].type == Type::kWait ? nodes_[node].link : kNoNode;
  }
  TaskNumber TaskOf(Node node) const { return tasks_[node]; }
  uint32_t RequestOf(Node node) const;  // kNoId if it is none

 private:
  enum class Type : uint32_t {
    kStep,
    kLocalMove,
    kTransfer,
    kPassedOnTransfer,
    kWait,
    kSignal,
    kSharedSignal
  };
  struct Entry {
    Lane lane : 29;
    Type type : 3;
    // A wait's signal; a signal's first wait; a transfer's chain, named by its first member; the
    // transfer that a local move's data came by.
    Node link;
    Node wait_before;  // in the lane
    Node signal;       // of a signal, the lane's next one; of any other node, the one before it
  };
  static_assert(sizeof(Entry) == 16);
  struct Edge {
    Node signal = kNoNode;
    Node wait = kNoNode;
  };
  // A rank's lanes mostly form a tree: the main stream forks and joins the other streams, and those
  // ring queues. A lane's parent is the lowest lane of its rank that it has an edge with.
  struct Parent {
    Lane lane = kNoId;
    Edge fork;  // the latest from the parent
    Edge join;  // the latest to it
  };
  struct LaneEnds {
    Rank rank = 0;
    Node latest = kNoNode;
    Node latest_wait = kNoNode;
    Node first_signal = kNoNode;
    Node latest_signal = kNoNode;
    Parent parent;
  };
  struct Request {
    Node node = kNoNode;
    uint32_t index = 0;
  };
  // How far the two halves of the search have come in a lane.
  struct Reach {
    Node forward = kNoId;
    Node backward = kNoNode;
    // What stays of it: `before` is before `after`.
    Node before = kNoNode;
    Node after = kNoNode;
  };
  // The lane's edges from `node` up to, not including, `limit` are yet to be followed.
  struct Cursor {
    Node node = kNoNode;
    Node limit = kNoNode;
  };

  static bool IsSignal(const Entry& entry) { return entry.type >= Type::kSignal; }
  static bool IsTransfer(const Entry& entry) {
    return entry.type == Type::kTransfer || entry.type == Type::kPassedOnTransfer;
  }
  Node Add(Lane lane, TaskNumber task, Type type);
  Node TransferBehind(Node node) const;
  bool OnOneChain(Node earlier, Node later) const;
  void NoteForkOrJoin(Edge edge);
  bool OrderedByParents(Node earlier, Node later) const;
  Node SignalFrom(Node node) const;
  void NoteBefore(Node node);
  bool FoundBefore(Node node, Node later) const;
  Answer Search(Node earlier, Node later);
  // Each gives true when the two halves meet.
  bool ReachForward(Node node, Node later);
  bool ReachBackward(Node node, Node earlier);
  bool StepForward(Cursor cursor, Node later);
  bool StepBackward(Cursor cursor, Node earlier);
  void SettleBatch(std::span<const OrderQuestion> questions, std::vector<size_t> batch,
                   absl::FunctionRef<void(size_t)> unordered) const;
  void MarkNeededWaits(std::span<const Node> frontier, std::vector<bool>& needed) const;
  void Rebuild(const Renumbering& nodes, std::span<const Node> open_moves);

  Arena<Entry> nodes_;
  Arena<TaskNumber> tasks_;
  Arena<Request> requests_;
  Arena<LaneEnds> lanes_;
  absl::flat_hash_map<Node, std::vector<Node>> further_waits_;  // of shared signals

  Arena<Reach> reach_;
  Arena<Lane> reached_lanes_;
  Arena<Cursor> forward_;
  Arena<Cursor> backward_;
  Node searched_from_ = kNoNode;  // the wait at which the latest search started
  uint64_t steps_on_credit_ = 0;
  uint64_t forgotten_ = 0;  // nodes
};

}  // namespace hcclsim::check
