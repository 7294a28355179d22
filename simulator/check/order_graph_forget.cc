// Shrinks the graph to the part that later questions need.
//
// A path from a node of today to a later node leaves today's graph by a lane's latest node, or by a
// signal that is still to be waited for. From another lane, it first reaches the last wait at or
// before that node. Those waits are the frontier, and later answers stay the same if every node
// reaches the same part of it as before. Going backwards, each lane gathers the part that it
// reaches, and an edge is needed only if it adds to that. A few calls back, hardly any does.
#include "simulator/check/order_graph.h"

namespace hcclsim::check {
namespace {

constexpr size_t kBitsInWord = 64;
constexpr size_t kWaitsInBatch = 32 * kBitsInWord;

// Subsets of one batch of the frontier, as rows of bits. The first rows are those of the lanes.
class FrontierSets {
 public:
  FrontierSets(size_t waits, size_t lanes) : words_((waits + kBitsInWord - 1) / kBitsInWord) {
    bits_.resize(lanes * words_);
  }

  void Insert(uint32_t row, size_t wait) {
    bits_[row * words_ + wait / kBitsInWord] |= uint64_t{1} << (wait % kBitsInWord);
  }
  uint32_t Copy(uint32_t row) {
    if (spare_rows_.empty()) {
      spare_rows_.push_back(static_cast<uint32_t>(bits_.size() / words_));
      bits_.resize(bits_.size() + words_);
    }
    const uint32_t copy = spare_rows_.back();
    spare_rows_.pop_back();
    std::copy_n(&bits_[row * words_], words_, &bits_[copy * words_]);
    return copy;
  }
  // Adds `copy` to `row` and frees it. True if that changes `row`.
  bool Merge(uint32_t copy, uint32_t row) {
    const uint64_t* from = &bits_[copy * words_];
    uint64_t* to = &bits_[row * words_];
    uint64_t added = 0;
    for (size_t word = 0, words = words_; word < words; ++word) {
      added |= from[word] & ~to[word];
      to[word] |= from[word];
    }
    spare_rows_.push_back(copy);
    return added != 0;
  }

 private:
  const size_t words_;
  Arena<uint64_t> bits_;
  Arena<uint32_t> spare_rows_;
};

}  // namespace

std::vector<Node> OrderGraph::Frontier(std::span<const Node> open_signals) const {
  std::vector<Node> frontier;
  for (const LaneEnds& lane : lanes_) frontier.push_back(lane.latest_wait);
  for (const Node signal : open_signals) frontier.push_back(WaitBefore(signal));
  std::erase(frontier, kNoNode);
  std::ranges::sort(frontier, std::greater());
  frontier.erase(std::ranges::unique(frontier).begin(), frontier.end());
  return frontier;
}

// `frontier` is in falling order.
void OrderGraph::MarkNeededWaits(std::span<const Node> frontier, std::vector<bool>& needed) const {
  const Node last = frontier.front();
  FrontierSets reached(frontier.size(), lanes_.size());
  std::vector<uint32_t> row_of_wait(last + 1);
  size_t passed = 0;
  for (Node node = last; node != kNoNode; --node) {
    const Entry& entry = nodes_[node];
    const auto follow = [&](Node wait) {
      if (wait <= last && reached.Merge(row_of_wait[wait], entry.lane)) needed[wait] = true;
    };
    if (entry.type == Type::kWait) {
      if (passed < frontier.size() && frontier[passed] == node) {
        reached.Insert(entry.lane, passed++);
      }
      row_of_wait[node] = reached.Copy(entry.lane);
    } else if (IsSignal(entry) && entry.link != kNoNode) {
      follow(entry.link);
      if (entry.type == Type::kSharedSignal) std::ranges::for_each(further_waits_.at(node), follow);
    }
  }
}

Renumbering OrderGraph::Forget(std::vector<bool> named, std::span<const Node> frontier,
                               std::span<const Node> ends, Progress& progress) {
  const std::vector<Node> open_moves = MovesNotBefore(ends);
  for (const Node move : open_moves) named[move] = true;
  for (const LaneEnds& lane : lanes_) named[lane.latest] = true;
  std::vector<bool> kept = named;
  for (size_t first = 0; first < frontier.size(); first += kWaitsInBatch) {
    progress.Report();
    MarkNeededWaits(frontier.subspan(first, std::min(kWaitsInBatch, frontier.size() - first)),
                    kept);
  }
  // A named node keeps its edges too: they are the short paths, and what a drawing shows.
  for (Node node = 1; node < size(); ++node) {
    const Node signal = SignalOf(node);
    if (signal != kNoNode && (kept[node] || named[signal])) kept[node] = kept[signal] = true;
  }
  kept[kNoNode] = true;
  Renumbering nodes(kept);
  Rebuild(nodes, open_moves);
  return nodes;
}

// Only `open_moves` stay moves, and they belong to no chain.
void OrderGraph::Rebuild(const Renumbering& nodes, std::span<const Node> open_moves) {
  std::vector<std::tuple<Node, Entry, TaskNumber>> kept;
  kept.reserve(nodes.kept());
  for (Node node = 1; node < size(); ++node) {
    if (nodes.Keeps(node)) kept.emplace_back(node, nodes_[node], tasks_[node]);
  }
  size_t requests = 0;
  for (const Request request : requests_) {
    if (nodes.Keeps(request.node)) requests_[requests++] = {nodes[request.node], request.index};
  }
  requests_.resize(requests);
  forgotten_ += size() - nodes.kept();
  nodes_.resize(1);
  tasks_.resize(1);
  further_waits_.clear();
  for (LaneEnds& lane : lanes_) lane = {lane.rank};
  std::ranges::fill(reach_, Reach());
  searched_from_ = kNoNode;
  for (const auto& [node, entry, task] : kept) {
    if (IsSignal(entry)) {
      AddSignal(entry.lane, task);
    } else if (entry.type == Type::kWait) {
      AddWait(entry.lane, task, nodes[entry.link]);
    } else if (std::ranges::binary_search(open_moves, node)) {
      AddMove(entry.lane, task, /*between_ranks=*/false);
    } else {
      AddStep(entry.lane, task);
    }
  }
}

void OrderGraph::ForEachTask(TaskVisitor visit) {
  for (Node node = 1; node < size(); ++node) visit(tasks_[node]);
}

}  // namespace hcclsim::check
