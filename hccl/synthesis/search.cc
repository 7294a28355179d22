#include "hccl/synthesis/search.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace hcclsim::synthesis {
namespace {

// Work is counted in visits of a pair. Small clusters get a fixed budget, and large ones one that
// follows the size of the result.
constexpr double kSmallBudget = 6e6;
constexpr double kMostSmallMembers = 100;
constexpr double kBudgetOfTransfer = 20;
constexpr double kWorkOfMove = 4;
constexpr uint32_t kMostRounds = 200;
constexpr uint32_t kMostParts = 48;
constexpr double kMostSteps = 1024;
constexpr double kLeastGain = 1.003;  // of a later plan over an earlier, simpler one

class Search {
 public:
  Search(const PairGraph& graph, std::span<const Demand> demands, ProgressMeter* progress)
      : graph_(graph), demands_(demands), progress_(progress) {
    const double transfers = static_cast<double>(demands.size()) * (trees_ ? graph.members() : 1);
    budget_ = kBudgetOfTransfer * transfers;
    if (graph.members() <= kMostSmallMembers || transfers < 1e4) budget_ = kSmallBudget;
  }

  StepPlan Run() && {
    const std::span<const Reach> reaches = graph_.reaches();
    const Reach usual = trees_ ? graph_.SparseReach() : reaches.back();
    const std::vector<Split> splits = SplitsByPromise();
    if (splits[0].least_us < 8 * step_overhead_us_) {
      // Latencies matter as much as bytes, so the fewest hops may win.
      for (const Reach reach : reaches | std::views::reverse) Try({reach, 1, 1e6, 2});
    }
    // A ring alone can fill the links only where each member has one.
    const Reach fewest = !trees_                             ? usual
                         : graph_.PortRatesOf(0).size() == 1 ? Reach::kRing
                                                             : std::min(usual, Reach::kNext);
    for (const Split& split : splits) {
      for (const double hop_cost : {0.6, 0.2, 0.03}) {
        for (const Reach reach : reaches | std::views::reverse) {
          if (reach < fewest || reach > usual) continue;
          if (MayWin(split.least_us + step_overhead_us_)) {
            Try({reach, split.parts, hop_cost, kMostRounds});
          }
        }
      }
    }
    return std::move(best_);
  }

 private:
  struct Split {
    uint32_t parts = 1;
    double least_us = 0;   // of the busiest link
    double likely_us = 0;  // with the latencies of its transfers
  };

  // More parts share the links more evenly, and need more transfers.
  std::vector<Split> SplitsByPromise() const {
    const auto largest = static_cast<double>(std::ranges::max(demands_, {}, &Demand::bytes).bytes);
    const double fastest = std::ranges::max(graph_.PortRatesOf(0));
    std::vector<Split> splits;
    for (uint32_t parts = 1; parts <= kMostParts; ++parts) {
      const double least_us = LeastMicroseconds(graph_, demands_, largest / parts);
      const double transfers = least_us * fastest / (largest / parts);
      const double transfer_us = graph_.pairs()[0].transfer_us;
      if (parts > 1 && transfers * transfer_us > least_us) break;
      // From a single origin, every part has a transfer in every step of a pipeline.
      const double steps = demands_.size() == 1 ? std::sqrt(least_us / step_overhead_us_) : 1;
      splits.push_back(
          {parts, least_us, least_us * (1 + 1e-3 * parts) + transfers * transfer_us * steps});
      if (static_cast<double>(demands_.size()) * parts > budget_ / 100) break;
    }
    std::ranges::stable_sort(splits, {}, &Split::likely_us);
    return splits;
  }

  bool MayWin(double time_us) const {
    return best_.steps == 0 || time_us * kLeastGain < best_.time_us;
  }

  // Takes at most a third of the budget that is left.
  void Try(RoutingOptions options) {
    if (progress_ != nullptr) progress_->Advance(0);
    const double flows = static_cast<double>(demands_.size()) * options.parts;
    const double origins = demands_.back().origin - demands_.front().origin + 1;
    const auto pairs = static_cast<double>(
        graph_.CountPairs(trees_ ? options.reach : std::min(options.reach, graph_.SparseReach())));
    const double most_searches = std::clamp(budget_ / (32 * origins * pairs), 1.0, 32.0);
    options.searches = static_cast<uint32_t>(std::min(std::ceil(flows / origins), most_searches));
    const double round_work = pairs * (trees_ ? flows : origins * options.searches) + flows;
    const double affordable = std::floor(budget_ / 3 / round_work);
    if (best_.steps > 0 && affordable < std::min(options.rounds, 4U)) return;
    options.rounds =
        std::min(options.rounds, static_cast<uint32_t>(std::clamp(affordable, 2.0, 1e6)));
    const Routing routing = Route(graph_, demands_, options);
    budget_ -= routing.rounds * round_work;
    if (MayWin(routing.busiest_us + routing.depth * step_overhead_us_)) FindSteps(routing);
  }

  // More steps leave links idle for less time at the start and at the end, and cost more latency.
  void FindSteps(const Routing& routing) {
    const double overheads = routing.busiest_us / step_overhead_us_;
    if (routing.depth == 1 || overheads < 4.0 * routing.depth) Cut(routing, {.steps = 0});
    if (overheads < 1) return;
    const double pipeline_steps = std::sqrt(overheads * std::max(1U, routing.depth - 1));
    if (demands_.size() > 1) {
      Descend(routing,
              {std::max(std::sqrt(overheads) / 3, std::min(2.0 * routing.depth, pipeline_steps))});
    }
    const double hops =
        static_cast<double>(routing.flows.size()) * (trees_ ? graph_.members() : routing.depth);
    const double pipeline_us = routing.busiest_us + pipeline_steps * step_overhead_us_;
    if (demands_.size() == 1 ||
        (MayWin(pipeline_us) && hops * pipeline_steps * kWorkOfMove < budget_ / 16)) {
      Descend(routing, {pipeline_steps, /*paced=*/true});
    }
  }

  // Tries fewer steps, or else more, for as long as that helps.
  void Descend(const Routing& routing, StepOptions first) {
    first.steps = std::clamp(std::round(first.steps), 1.0, kMostSteps);
    double least_us = Cut(routing, first);
    if (!MayWin(least_us / 1.1)) return;
    for (const double factor : {0.7, 1.4}) {
      const double before_us = least_us;
      for (StepOptions next = first; budget_ > 0;) {
        next.steps = factor < 1 ? std::floor(next.steps * factor) : std::ceil(next.steps * factor);
        if (next.steps < 1 || next.steps > kMostSteps) break;
        const double time_us = Cut(routing, next);
        if (time_us >= least_us) break;
        least_us = time_us;
      }
      if (least_us < before_us) return;
    }
  }

  double Cut(const Routing& routing, const StepOptions& options) {
    StepPlan plan = CutIntoSteps(graph_, demands_, routing, options);
    const double time_us = plan.time_us;
    budget_ -= kWorkOfMove * static_cast<double>(plan.moves.size());
    if (MayWin(time_us)) best_ = std::move(plan);
    return time_us;
  }

  const PairGraph& graph_;
  std::span<const Demand> demands_;
  ProgressMeter* progress_;
  const bool trees_ = demands_[0].target == kEveryRank;
  const double step_overhead_us_ =
      std::max(1e-3, graph_.pairs()[0].handshake_us + graph_.pairs()[0].transfer_us +
                         graph_.fork_us() * static_cast<double>(graph_.PortRatesOf(0).size() - 1));
  double budget_ = 0;
  StepPlan best_;
};

}  // namespace

StepPlan FindPlan(const PairGraph& graph, std::span<const Demand> demands,
                  ProgressMeter* progress) {
  return demands.empty() ? StepPlan() : Search(graph, demands, progress).Run();
}

}  // namespace hcclsim::synthesis
