#include "hccl/synthesis/search.h"

#include <algorithm>
#include <cmath>

namespace hcclsim::synthesis {
namespace {

// Work is counted in visits of a pair or a hop.
constexpr double kLeastBudget = 6e6;
constexpr double kBudgetOfTransfer = 20;
constexpr uint32_t kMostRounds = 16;
constexpr double kMostSteps = 1024;

class Search {
 public:
  Search(const PairGraph& graph, std::span<const Demand> demands, ProgressMeter* progress)
      : graph_(graph),
        demands_(demands),
        progress_(progress),
        trees_(demands[0].target == kEveryRank),
        budget_(std::max(kLeastBudget / std::max(1.0, graph.members() / 64.0 * graph.members() / 64),
                         kBudgetOfTransfer * static_cast<double>(demands.size()) *
                             (trees_ ? graph.members() : 1))) {}

  StepPlan Run() && {
    const std::span<const Reach> reaches = graph_.reaches();
    const Reach usual =
        trees_ && reaches.size() > 1 && reaches.back() == Reach::kAll ? reaches.end()[-2]
                                                                      : reaches.back();
    // Shortest routes first. They show whether the bytes or the latencies decide.
    const double busiest_us = Try({.reach = usual, .hop_cost = 1, .rounds = 2});
    const bool small = busiest_us < 4 * step_overhead_us_;
    for (const Reach reach : reaches) {
      if (small) Try({.reach = reach, .hop_cost = 1e6, .rounds = 2});
    }
    for (const uint32_t parts : {1U, 4U, 2U, 8U, 3U, 6U, 12U, 5U, 16U, 7U, 9U, 24U, 32U}) {
      // A part that is shorter than its latency gains nothing.
      if (parts > 1 && busiest_us / parts < graph_.pairs()[0].transfer_us) continue;
      for (const double hop_cost : {0.03, 0.2}) {
        for (const Reach reach : reaches) {
          if (reach == usual || (trees_ && reach < usual)) {
            Try({reach, parts, hop_cost, kMostRounds});
          }
        }
      }
    }
    return std::move(best_);
  }

 private:
  // Does fewer rounds if the budget is short, and none if it is spent. Gives the busiest link's load.
  double Try(RoutingOptions options) {
    if (progress_ != nullptr) progress_->Advance(0);
    const double flows = static_cast<double>(demands_.size()) * options.parts;
    const double origins = demands_.back().origin - demands_.front().origin + 1;
    const auto pairs =
        static_cast<double>(graph_.CountPairs(trees_ ? options.reach : std::min(options.reach, Reach::kDoubling)));
    const double most_searches = budget_ / (4 * options.rounds * origins * pairs);
    options.searches = static_cast<uint32_t>(std::clamp(std::ceil(flows / origins), 1.0,
                                                        std::clamp(most_searches, 1.0, 32.0)));
    const double round_work = pairs * (trees_ ? flows : origins * options.searches) + flows;
    const double affordable = std::floor(budget_ / round_work);
    if (best_.steps > 0 && affordable < std::min(options.rounds, 4U)) return 0;
    options.rounds = static_cast<uint32_t>(std::clamp(affordable, 1.0, 1.0 * options.rounds));
    budget_ -= options.rounds * round_work;
    const Routing routing = Route(graph_, demands_, options);
    if (getenv("SD")) fprintf(stderr, "reach %d parts %u hop %g rounds %u searches %u: busiest %.1f flows %zu\n", int(options.reach), options.parts, options.hop_cost, options.rounds, options.searches, routing.busiest_us, routing.flows.size());
    if (best_.steps == 0 || routing.busiest_us < best_.time_us) FindSteps(routing);
    return routing.busiest_us;
  }

  // More steps leave links idle for less time at the start and at the end, and cost more latency.
  void FindSteps(const Routing& routing) {
    const Outcome whole = Cut(routing, {.steps = 0});
    if (routing.busiest_us < step_overhead_us_) return;
    const double guess = std::sqrt(routing.busiest_us / step_overhead_us_);
    for (const bool paced : {false, true}) {
      const double first =
          std::clamp(std::round(paced ? guess * std::sqrt(whole.steps / 2.0) : guess), 2.0, kMostSteps);
      if (paced && whole.moves * first > budget_ / 4) continue;
      double least_us = Cut(routing, {first, paced}).time_us;
      for (const double factor : {0.6, 1.6}) {
        for (double steps = std::round(first * factor); steps >= 1 && steps <= kMostSteps && budget_ > 0;
             steps = factor < 1 ? std::floor(steps * factor) : std::ceil(steps * factor)) {
          const double time_us = Cut(routing, {steps, paced}).time_us;
          if (time_us >= least_us) break;
          least_us = time_us;
        }
      }
    }
  }

  struct Outcome {
    double time_us = 0;
    double steps = 0;
    double moves = 0;
  };

  Outcome Cut(const Routing& routing, const StepOptions& options) {
    StepPlan plan = CutIntoSteps(graph_, demands_, routing, options);
    const Outcome outcome = {plan.time_us, static_cast<double>(plan.steps),
                             static_cast<double>(plan.moves.size())};
    budget_ -= 2 * outcome.moves;
    if (getenv("SD")) fprintf(stderr, "    steps %g paced %d: %u steps %zu moves %.1f%s\n", options.steps, options.paced, plan.steps, plan.moves.size(), plan.time_us, plan.time_us < best_.time_us ? " *" : "");
    if (best_.steps == 0 || plan.time_us < best_.time_us) best_ = std::move(plan);
    return outcome;
  }

  const PairGraph& graph_;
  std::span<const Demand> demands_;
  ProgressMeter* progress_;
  bool trees_;
  double budget_;
  const double step_overhead_us_ = std::max(
      1e-3, graph_.pairs()[0].handshake_us + graph_.pairs()[0].transfer_us +
                graph_.fork_us() * static_cast<double>(graph_.PairsFrom(0, Reach::kNext).size()));
  StepPlan best_;
};

}  // namespace

StepPlan FindPlan(const PairGraph& graph, std::span<const Demand> demands,
                  ProgressMeter* progress) {
  return demands.empty() ? StepPlan() : Search(graph, demands, progress).Run();
}

}  // namespace hcclsim::synthesis
