#include "simulator/check/order_graph.h"

#include <new>
#include <numeric>

namespace hcclsim::check {
namespace {

// Every search may take this many steps. Longer ones share a credit that grows with the graph, so
// that all searches together stay linear in its size.
constexpr uint64_t kFreeSteps = 128;
constexpr uint64_t kFirstCredit = 1 << 14;

// The vector clocks that answer in place of a search cost more with every lane.
uint64_t CreditForEachNode(size_t lanes) { return std::clamp<uint64_t>(lanes / 1024, 4, 32); }

constexpr size_t kLanesInBatch = 64;
// For each lane of a batch, its latest node that is known to be before.
using Clock = std::array<Node, kLanesInBatch>;

}  // namespace

OrderGraph::OrderGraph() {
  nodes_.push_back({});
  tasks_.push_back(0);
}

Lane OrderGraph::AddLane(Rank rank) {
  lanes_.push_back({rank});
  reach_.push_back({});
  return static_cast<Lane>(lanes_.size() - 1);
}

Node OrderGraph::Add(Lane lane, TaskNumber task, Type type) {
  constexpr Lane kLaneMask = (1U << 29) - 1;
  const Node node = size();
  if (node == INT32_MAX) throw std::bad_alloc();
  LaneEnds& ends = lanes_[lane];
  const Entry entry{.lane = lane & kLaneMask,
                    .type = type,
                    .link = type == Type::kTransfer ? node : kNoNode,
                    .wait_before = ends.latest_wait,
                    .signal = type == Type::kSignal ? kNoNode : ends.latest_signal};
  nodes_.push_back(entry);
  tasks_.push_back(task);
  ends.latest = node;
  return node;
}

Node OrderGraph::AddSignal(Lane lane, TaskNumber task) {
  const Node node = Add(lane, task, Type::kSignal);
  LaneEnds& ends = lanes_[lane];
  (ends.latest_signal == kNoNode ? ends.first_signal : nodes_[ends.latest_signal].signal) = node;
  ends.latest_signal = node;
  return node;
}

Node OrderGraph::AddWait(Lane lane, TaskNumber task, Node signal) {
  const Node node = Add(lane, task, Type::kWait);
  lanes_[lane].latest_wait = node;
  nodes_[node].link = signal;
  if (nodes_[signal].link == kNoNode) {
    nodes_[signal].link = node;
  } else {
    nodes_[signal].type = Type::kSharedSignal;
    further_waits_[signal].push_back(node);
  }
  NoteForkOrJoin({signal, node});
  return node;
}

void OrderGraph::NoteForkOrJoin(Edge edge) {
  const Lane from = LaneOf(edge.signal);
  const Lane to = LaneOf(edge.wait);
  if (from == to || lanes_[from].rank != lanes_[to].rank) return;
  const auto [lower, higher] = std::minmax(from, to);
  Parent& parent = lanes_[higher].parent;
  if (lower > parent.lane) return;
  if (lower < parent.lane) parent = {lower};
  (from == lower ? parent.fork : parent.join) = edge;
}

// Whether joins lead from `earlier` up to a lane from which forks lead down to `later`.
bool OrderGraph::OrderedByParents(Node earlier, Node later) const {
  constexpr int kMostEdges = 4;
  Lane from = LaneOf(earlier);
  Lane to = LaneOf(later);
  if (lanes_[from].rank != lanes_[to].rank) return false;
  for (int edges = 0; edges < kMostEdges && from != to; ++edges) {
    const Parent& parent = lanes_[std::max(from, to)].parent;
    if (from > to) {
      if (parent.join.signal < earlier) return false;
      earlier = parent.join.wait;
      from = parent.lane;
    } else {
      if (parent.fork.wait == kNoNode || parent.fork.wait > later) return false;
      later = parent.fork.signal;
      to = parent.lane;
    }
  }
  return from == to && earlier <= later;
}

uint32_t OrderGraph::RequestOf(Node node) const {
  const Request* request = std::ranges::lower_bound(requests_, node, {}, &Request::node);
  return request != requests_.end() && request->node == node ? request->index : kNoId;
}

Node OrderGraph::TransferBehind(Node node) const {
  const Entry& entry = nodes_[node];
  return IsTransfer(entry) ? node : entry.type == Type::kLocalMove ? entry.link : kNoNode;
}

void OrderGraph::FollowData(Node writer, Node move) {
  const Node transfer = TransferBehind(writer);
  Entry& entry = nodes_[move];
  if (entry.type == Type::kLocalMove) {
    entry.link = std::max(entry.link, transfer);
  } else if (nodes_[transfer].type == Type::kTransfer && transfer != move) {
    nodes_[transfer].type = Type::kPassedOnTransfer;
    entry.link = nodes_[transfer].link;
  }
}

bool OrderGraph::OnOneChain(Node earlier, Node later) const {
  if (!IsTransfer(nodes_[earlier])) return false;
  const Node transfer = TransferBehind(later);
  return earlier <= transfer && nodes_[earlier].link == nodes_[transfer].link;
}

// The first signal of the node's lane that is not before it.
Node OrderGraph::SignalFrom(Node node) const {
  const Entry& entry = nodes_[node];
  if (IsSignal(entry)) return node;
  return entry.signal == kNoNode ? lanes_[entry.lane].first_signal : nodes_[entry.signal].signal;
}

// Notes that `node` is before the wait at which the search started.
void OrderGraph::NoteBefore(Node node) {
  Reach& reach = reach_[LaneOf(node)];
  reach.before = reach.after == searched_from_ ? std::max(reach.before, node) : node;
  reach.after = searched_from_;
}

// Whether a search from `later` has noted that `node` is before it.
bool OrderGraph::FoundBefore(Node node, Node later) const {
  const Reach& reach = reach_[LaneOf(node)];
  return node != kNoNode && reach.after == later && node <= reach.before;
}

bool OrderGraph::ReachForward(Node node, Node later) {
  if (node == kNoNode || node > later) return false;
  const Entry& entry = nodes_[node];
  Reach& reach = reach_[entry.lane];
  if (node >= reach.forward) return false;
  if (node <= reach.backward || FoundBefore(node, later)) return true;
  const Node signal = SignalFrom(node);
  const Node limit = std::min(reach.forward, later);
  if (signal != kNoNode && signal < limit) forward_.push_back({signal, limit});
  reach.forward = node;
  reached_lanes_.push_back(entry.lane);
  return false;
}

bool OrderGraph::ReachBackward(Node node, Node earlier) {
  if (node < earlier) return false;
  const Entry& entry = nodes_[node];
  Reach& reach = reach_[entry.lane];
  if (node <= reach.backward) return false;
  NoteBefore(node);
  if (node >= reach.forward) return true;
  const Node wait = entry.type == Type::kWait ? node : entry.wait_before;
  const Node limit = std::max(reach.backward, earlier);
  if (wait > limit) backward_.push_back({wait, limit});
  reach.backward = node;
  reached_lanes_.push_back(entry.lane);
  return false;
}

bool OrderGraph::StepForward(Cursor cursor, Node later) {
  const Entry& entry = nodes_[cursor.node];
  if (ReachForward(entry.link, later)) return true;
  if (entry.type == Type::kSharedSignal) {
    for (const Node wait : further_waits_[cursor.node]) {
      if (ReachForward(wait, later)) return true;
    }
  }
  if (entry.signal != kNoNode && entry.signal < cursor.limit) {
    forward_.push_back({entry.signal, cursor.limit});
  }
  return false;
}

bool OrderGraph::StepBackward(Cursor cursor, Node earlier) {
  const Entry& entry = nodes_[cursor.node];
  if (ReachBackward(entry.link, earlier)) return true;
  if (entry.wait_before > cursor.limit) backward_.push_back({entry.wait_before, cursor.limit});
  return false;
}

// The halves take turns, one edge each. A fork or a join is wide from one side only, so the other
// side crosses it in a step.
Answer OrderGraph::Search(Node earlier, Node later) {
  if (OrderedByParents(earlier, later)) return Answer::kYes;
  // Another lane reaches a node only through the waits before it.
  if (nodes_[later].type != Type::kWait) later = nodes_[later].wait_before;
  if (later < earlier) return Answer::kNo;
  const Node last_heard = nodes_[later].link;
  if (last_heard >= earlier && LaneOf(last_heard) == LaneOf(earlier)) return Answer::kYes;

  // The moves after one wait ask about many stretches of bytes, which the same few lanes wrote.
  if (std::exchange(searched_from_, later) == later &&
      (FoundBefore(earlier, later) || FoundBefore(nodes_[SignalFrom(earlier)].link, later))) {
    return Answer::kYes;
  }

  const uint64_t most_steps = kFreeSteps + kFirstCredit +
                              CreditForEachNode(lanes()) * (forgotten_ + size()) - steps_on_credit_;
  if (ReachForward(earlier, later)) return Answer::kYes;
  ReachBackward(later, earlier);
  Answer answer = Answer::kNo;
  size_t step = 0;
  for (; answer == Answer::kNo && step < forward_.size() && step < backward_.size(); ++step) {
    if (step == most_steps) {
      answer = Answer::kUnknown;
      break;
    }
    if (StepBackward(backward_[step], earlier) || StepForward(forward_[step], later)) {
      answer = Answer::kYes;
    }
  }
  if (answer == Answer::kYes) NoteBefore(earlier);
  if (step > kFreeSteps) steps_on_credit_ += step - kFreeSteps;
  for (const Lane lane : reached_lanes_) {
    reach_[lane].forward = kNoId;
    reach_[lane].backward = kNoNode;
  }
  reached_lanes_.clear();
  forward_.clear();
  backward_.clear();
  return answer;
}

void OrderGraph::Settle(std::span<const OrderQuestion> questions,
                        absl::FunctionRef<bool(size_t)> wanted,
                        absl::FunctionRef<void(size_t)> unordered) const {
  const auto lane_of = [&](size_t index) { return LaneOf(questions[index].earlier); };
  std::vector<size_t> by_lane(questions.size());
  std::iota(by_lane.begin(), by_lane.end(), 0);
  std::ranges::stable_sort(by_lane, {}, lane_of);
  for (auto next = by_lane.begin(); next != by_lane.end();) {
    std::vector<size_t> batch;
    for (size_t lanes = 0; next != by_lane.end(); ++next) {
      if (!wanted(*next)) continue;
      if ((batch.empty() || lane_of(batch.back()) != lane_of(*next)) && ++lanes > kLanesInBatch) {
        break;
      }
      batch.push_back(*next);
    }
    if (!batch.empty()) SettleBatch(questions, std::move(batch), unordered);
  }
}

void OrderGraph::SettleBatch(std::span<const OrderQuestion> questions, std::vector<size_t> batch,
                             absl::FunctionRef<void(size_t)> unordered) const {
  // Only the lanes that the batch's own have reached get a clock. Those come first, so the index of
  // such a lane's clock is also its column.
  std::vector<Clock> clocks;
  std::vector<uint32_t> clock_of_lane(lanes_.size(), kNoId);
  const auto clock_of = [&](Lane lane) -> Clock& {
    if (clock_of_lane[lane] == kNoId) {
      clock_of_lane[lane] = static_cast<uint32_t>(clocks.size());
      clocks.emplace_back();
    }
    return clocks[clock_of_lane[lane]];
  };
  Node node = kNoId;
  for (const size_t index : batch) {
    clock_of(LaneOf(questions[index].earlier));
    node = std::min(node, questions[index].earlier);
  }
  const size_t columns = clocks.size();
  std::ranges::stable_sort(batch, {}, [&](size_t index) { return questions[index].later; });
  absl::flat_hash_map<Node, Clock> in_flight;
  for (const size_t index : batch) {
    const OrderQuestion& question = questions[index];
    for (; node <= question.later; ++node) {
      const Entry& entry = nodes_[node];
      const uint32_t own = clock_of_lane[entry.lane];
      if (own < columns) clocks[own][own] = node;
      if (IsSignal(entry) && entry.link != kNoNode && own != kNoId) {
        in_flight.emplace(node, clocks[own]);
      }
      const auto sent = entry.type == Type::kWait ? in_flight.find(entry.link) : in_flight.end();
      if (sent == in_flight.end()) continue;
      Clock& clock = clock_of(entry.lane);
      std::ranges::transform(clock, sent->second, clock.begin(),
                             [](Node a, Node b) { return std::max(a, b); });
      if (nodes_[entry.link].type != Type::kSharedSignal) in_flight.erase(sent);
    }
    if (clock_of(LaneOf(question.later))[clock_of_lane[LaneOf(question.earlier)]] <
        question.earlier) {
      unordered(index);
    }
  }
}

std::vector<Node> OrderGraph::MovesNotBefore(std::span<const Node> ends) const {
  std::vector<Node> reached(lanes_.size(), kNoNode);
  const auto reach = [&](Node node) {
    reached[LaneOf(node)] = std::max(reached[LaneOf(node)], node);
  };
  for (const Node end : ends) {
    if (end != kNoNode) reach(end);
  }
  std::vector<Node> moves;
  for (Node node = size() - 1; node != kNoNode; --node) {
    const Entry& entry = nodes_[node];
    if (node <= reached[entry.lane]) {
      if (entry.type == Type::kWait) reach(entry.link);
    } else if (IsTransfer(entry) || entry.type == Type::kLocalMove) {
      moves.push_back(node);
    }
  }
  std::ranges::reverse(moves);
  return moves;
}

}  // namespace hcclsim::check
