// Multiplicative weights for the maximum concurrent flow. Each sender in turn takes its shortest
// paths, and the links that it loads get longer. The mean of the lengths nears the best ones.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "simulator/analysis/flow_bounds.h"

namespace hcclsim {
namespace {

constexpr double kBudget = 2e7;  // visits of an arc
constexpr double kCloseEnough = 1.002;
constexpr Rank kMostSweeps = 32;

class ConcurrentFlow {
 public:
  ConcurrentFlow(const LinkGraph& graph, const std::vector<double>& bytes)
      : graph_(graph), bytes_(bytes) {}

  FlowBound Run() && {
    const size_t arcs = graph_.arcs.size();
    std::vector<double> weights(arcs, 1);  // a length times a rate
    TryLengths(weights);
    double budget = kBudget;
    for (uint32_t rounds = 4; budget > 0 && (bound_.time_us > 0 || rounds == 4); rounds *= 2) {
      std::vector<double> mean_weights(arcs);
      std::vector<double> loads_us(arcs);
      uint32_t round = 0;
      for (; round < rounds && (budget > 0 || round == 0); ++round) {
        Route(8 / std::sqrt(rounds), weights, loads_us);
        std::ranges::transform(mean_weights, weights, mean_weights.begin(), std::plus());
        budget -= static_cast<double>(arcs * graph_.ranks);
      }
      TryLengths(mean_weights);
      if (std::ranges::max(loads_us) / round <= kCloseEnough * bound_.time_us) break;
    }
    return cut_.time_us * kCloseEnough >= bound_.time_us ? cut_ : bound_;
  }

 private:
  double Bytes(uint32_t from, uint32_t to) const {
    return std::max(from, to) < graph_.ranks && from != to ? bytes_[from * graph_.ranks + to] : 0;
  }

  void FindShortestPaths(Rank origin, const std::vector<double>& weights) {
    distances_.assign(graph_.nodes, INFINITY);
    arc_into_.resize(graph_.nodes);
    nearest_.clear();
    using Entry = std::pair<double, uint32_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    queue.emplace(distances_[origin] = 0, origin);
    while (!queue.empty()) {
      const auto [distance, node] = queue.top();
      queue.pop();
      if (distance > distances_[node]) continue;
      nearest_.push_back(node);
      for (const uint32_t id : graph_.arcs_from[node]) {
        const LinkGraph::Arc& arc = graph_.arcs[id];
        const double further = distance + weights[id] / arc.rate;
        if (further >= distances_[arc.to]) continue;
        arc_into_[arc.to] = id;
        queue.emplace(distances_[arc.to] = further, arc.to);
      }
    }
  }

  // Sends all bytes once, and leaves weights that add up to 1.
  void Route(double step, std::vector<double>& weights, std::vector<double>& loads_us) {
    std::vector<double> beyond(graph_.nodes);
    for (Rank origin = 0; origin < graph_.ranks; ++origin) {
      FindShortestPaths(origin, weights);
      std::ranges::fill(beyond, 0);
      for (size_t place = nearest_.size(); place-- > 1;) {
        const uint32_t node = nearest_[place];
        const uint32_t id = arc_into_[node];
        const double bytes = beyond[node] + Bytes(origin, node);
        beyond[graph_.arcs[id].from] += bytes;
        const double time_us = bytes / graph_.arcs[id].rate / 1e3;
        loads_us[id] += time_us;
        if (time_us > 0) weights[id] *= 1 + std::min(1.0, step * time_us / bound_.time_us);
      }
    }
    constexpr double kLeastWeight = 1e-12;
    const double total = std::reduce(weights.begin(), weights.end());
    for (double& weight : weights) weight = std::max(weight / total, kLeastWeight);
  }

  void TryLengths(const std::vector<double>& weights) {
    double byte_distances = 0;
    for (Rank origin = 0; origin < graph_.ranks; ++origin) {
      FindShortestPaths(origin, weights);
      for (const uint32_t node : nearest_) byte_distances += Bytes(origin, node) * distances_[node];
      if (origin % (graph_.ranks / kMostSweeps + 1) == 0) TryNearestAsCuts();
    }
    const double total = std::reduce(weights.begin(), weights.end());
    if (byte_distances / total / 1e3 <= bound_.time_us) return;
    bound_ = {byte_distances / total / 1e3, {}, std::vector<uint32_t>(weights.size())};
    std::iota(bound_.arcs.begin(), bound_.arcs.end(), 0);
    std::ranges::stable_sort(bound_.arcs, std::greater(), [&](uint32_t id) { return weights[id]; });
    const double most = weights[bound_.arcs[0]];
    std::erase_if(bound_.arcs, [&](uint32_t id) { return weights[id] < most / 100; });
  }

  // The nodes within each distance of the latest origin.
  void TryNearestAsCuts() {
    std::vector<bool> inside(graph_.nodes);
    double bytes = 0;
    for (const uint32_t node : nearest_) {
      for (Rank other = 0; other < graph_.ranks; ++other) {
        bytes += inside[other] ? -Bytes(other, node) : Bytes(node, other);
      }
      inside[node] = true;
      const double rate = graph_.RateOutOf(inside);
      if (rate == 0 || bytes / rate / 1e3 <= cut_.time_us * (1 + 1e-9)) continue;
      cut_ = {bytes / rate / 1e3, inside};
      if (cut_.time_us > bound_.time_us) bound_ = cut_;
    }
  }

  const LinkGraph& graph_;
  const std::vector<double>& bytes_;
  FlowBound bound_;
  FlowBound cut_;  // the best that is a cut, which is easier to read
  // Of the latest origin.
  std::vector<double> distances_;
  std::vector<uint32_t> arc_into_;
  std::vector<uint32_t> nearest_;  // the nodes that it reaches, in order of distance
};

}  // namespace

FlowBound ExchangeBound(const LinkGraph& graph, const std::vector<double>& bytes) {
  return graph.arcs.empty() ? FlowBound() : ConcurrentFlow(graph, bytes).Run();
}

}  // namespace hcclsim
