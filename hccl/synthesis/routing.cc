#include "hccl/synthesis/routing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hcclsim::synthesis {
namespace {

constexpr uint32_t kNoPair = UINT32_MAX;
constexpr double kHistoryStep = 0.15;  // in the exponent of a price
constexpr double kNewPairFactor = 5;
constexpr uint32_t kRoundsWithoutGain = 24;

class LinkPrices {
 public:
  // A link is priced as if it also had half of a flow of `flow_bytes`, so that a slow one is dear.
  LinkPrices(const PairGraph& graph, double flow_bytes) : graph_(graph), links_(graph.links()) {
    for (const Pair& pair : graph.pairs()) {
      for (const LinkUse use : graph.UsesOf(pair)) {
        links_[use.link].half_flow_us = flow_bytes * use.us_per_byte / 2;
      }
    }
  }

  // A load of `scale_us` gets the price 1, and none the price e^-steepness.
  void Rescale(double scale_us, double steepness) {
    slope_ = steepness / scale_us;
    steepness_ = steepness;
    spent_ = 0;
    for (Link& link : links_) {
      link.price = PriceAt(link);
      spent_ += link.price * link.load_us;
    }
  }

  void RaiseHistory(double least_us) {
    for (Link& link : links_) link.history += link.load_us >= least_us ? kHistoryStep : 0;
  }

  void Load(const Pair& pair, double bytes) {
    carried_ += bytes;
    for (const LinkUse use : graph_.UsesOf(pair)) {
      Link& link = links_[use.link];
      spent_ -= link.price * link.load_us;
      link.load_us += bytes * use.us_per_byte;
      link.price = PriceAt(link);
      spent_ += link.price * link.load_us;
    }
  }

  // Of a byte.
  double CostOf(const Pair& pair) const {
    double cost = 0;
    for (const LinkUse use : graph_.UsesOf(pair)) cost += links_[use.link].price * use.us_per_byte;
    return cost;
  }
  // A step fills a shared link best when few pairs use it, so one more is dearer.
  double TreeCostOf(const Pair& pair, double hop_cost) const {
    const bool is_new = pair.uses > 1 && links_[graph_.UsesOf(pair)[0].link].load_us < 1e-6;
    return is_new ? kNewPairFactor * (CostOf(pair) + std::min(hop_cost, UsualCost()))
                  : CostOf(pair);
  }
  double UsualCost() const {
    return carried_ >= 1 && spent_ > 0 ? spent_ / carried_ : CostOf(graph_.pairs()[0]);
  }
  double BusiestMicroseconds() const {
    return std::ranges::max(links_, {}, &Link::load_us).load_us;
  }

 private:
  struct Link {
    double price = 0;
    double load_us = 0;
    double half_flow_us = 0;
    double history = 0;
  };

  double PriceAt(const Link& link) const {
    constexpr double kMostExponent = 80;
    const double exponent = (link.load_us + link.half_flow_us) * slope_ - steepness_ + link.history;
    return std::exp(static_cast<float>(std::clamp(exponent, -kMostExponent, kMostExponent)));
  }

  const PairGraph& graph_;
  std::vector<Link> links_;
  double slope_ = 0;
  double steepness_ = 0;
  double spent_ = 0;    // the sum of the links' prices times their loads
  double carried_ = 0;  // bytes, over all hops
};

class Router {
 public:
  Router(const PairGraph& graph, std::span<const Demand> demands, const RoutingOptions& options)
      : graph_(graph),
        demands_(demands),
        options_(options),
        part_bytes_(static_cast<double>(std::ranges::max(demands, {}, &Demand::bytes).bytes) /
                    options.parts),
        prices_(graph, part_bytes_),
        members_(graph.members()) {
    for (uint32_t demand = 0; demand < demands.size(); ++demand) {
      const auto bytes = static_cast<double>(demands[demand].bytes);
      const double parts = std::max(1.0, std::round(bytes / part_bytes_));
      flows_.insert(flows_.end(), static_cast<size_t>(parts), {demand, bytes / parts});
    }
  }

  Routing Run() && {
    Routing best = {.busiest_us = INFINITY};
    const double least_us = LeastMicroseconds(graph_, demands_, part_bytes_);
    const double flow_us = part_bytes_ / std::ranges::max(graph_.PortRatesOf(0));
    double scale_us = least_us;
    uint32_t round = 0;
    for (uint32_t best_round = 0;
         round < std::min(options_.rounds, best_round + kRoundsWithoutGain); ++round) {
      if (best.busiest_us <= least_us * (1 + 1e-4)) break;
      // From the third round, one more flow on a link multiplies its price by about e.
      const double steepness = std::clamp(scale_us / flow_us, 3.0, 400.0);
      prices_.Rescale(scale_us, round < 2 ? std::min(steepness, 8.0 + 16 * round) : steepness);
      depth_ = 0;
      if (demands_[0].target == kEveryRank) {
        for (Flow& flow : flows_) FindTree(flow);
      } else {
        FindAllPaths();
      }
      const double busiest_us = prices_.BusiestMicroseconds();
      if (busiest_us < best.busiest_us * (1 - 1e-6)) {
        best = {flows_, scale_us = busiest_us, depth_};
        best_round = round;
      }
      prices_.RaiseHistory(best.busiest_us * (1 - 1e-6));
    }
    best.rounds = round;
    MergeEqualRoutes(best.flows);
    return best;
  }

 private:
  struct Member {
    bool reached = false;
    uint32_t depth = 0;
    uint32_t pair = kNoPair;  // that brings the data
    double cost = 0;          // in a tree, of its cheapest pair; on a path, of all pairs so far
  };
  using Offer = std::pair<double, uint32_t>;  // a cost and a pair

  void Withdraw(Flow& flow) {
    for (const uint32_t pair : flow.pairs) prices_.Load(graph_.pairs()[pair], -flow.bytes);
    flow.pairs.clear();
  }

  void Push(double cost, uint32_t pair) {
    offers_.emplace_back(cost, pair);
    std::ranges::push_heap(offers_, std::greater());
  }
  Offer Pop() {
    std::ranges::pop_heap(offers_, std::greater());
    const Offer offer = offers_.back();
    offers_.pop_back();
    return offer;
  }

  // Prim's algorithm. Every member must take some pair, so a pair counts by how much dearer it is
  // than that member's cheapest.
  void FindTree(Flow& flow) {
    Withdraw(flow);
    const double hop_cost = options_.hop_cost * prices_.UsualCost();
    std::ranges::fill(members_, Member{.cost = INFINITY});
    for (Rank member = 0; member < graph_.members(); ++member) {
      for (const Pair& pair : graph_.PairsFrom(member, options_.reach)) {
        members_[pair.to].cost =
            std::min(members_[pair.to].cost, prices_.TreeCostOf(pair, hop_cost));
      }
    }
    const auto excess = [&](const Pair& pair) {
      return prices_.TreeCostOf(pair, hop_cost) - members_[pair.to].cost +
             hop_cost * members_[pair.from].depth;
    };
    const auto reach = [&](Rank member, uint32_t depth) {
      members_[member].reached = true;
      members_[member].depth = depth;
      depth_ = std::max(depth_, depth);
      for (const Pair& pair : graph_.PairsFrom(member, options_.reach)) {
        if (!members_[pair.to].reached) Push(excess(pair), graph_.IdOf(pair));
      }
    };
    offers_.clear();
    reach(demands_[flow.demand].origin, 0);
    while (flow.pairs.size() + 1 < graph_.members()) {
      const auto [cost, id] = Pop();
      const Pair& pair = graph_.pairs()[id];
      if (members_[pair.to].reached) continue;
      // This tree may have loaded one of the pair's links since.
      if (const double now = excess(pair);
          now > cost && !offers_.empty() && now > offers_[0].first) {
        Push(now, id);
        continue;
      }
      flow.pairs.push_back(id);
      prices_.Load(pair, flow.bytes);
      reach(pair.to, members_[pair.from].depth + 1);
    }
  }

  // Dijkstra's algorithm. Only the origin talks to all peers, which keeps the search short.
  void FindShortestPaths(Rank origin) {
    std::ranges::fill(members_, Member{.cost = INFINITY});
    const double hop_cost = options_.hop_cost * prices_.UsualCost();
    const Reach onwards = graph_.SparseReach();
    const auto reach = [&](Rank member, Reach peers) {
      members_[member].reached = true;
      for (const Pair& pair : graph_.PairsFrom(member, peers)) {
        Member& next = members_[pair.to];
        if (next.reached) continue;
        const double cost = members_[member].cost + prices_.CostOf(pair) + hop_cost;
        if (cost >= next.cost) continue;
        next = {.pair = graph_.IdOf(pair), .cost = cost};
        Push(cost, next.pair);
      }
    };
    members_[origin].cost = 0;
    reach(origin, options_.reach);
    while (!offers_.empty()) {
      const Rank member = graph_.pairs()[Pop().second].to;
      if (!members_[member].reached) reach(member, std::min(onwards, options_.reach));
    }
  }

  // Every `searches`-th flow of an origin shares one search.
  void FindAllPaths() {
    const auto origin_of = [&](const Flow& flow) { return demands_[flow.demand].origin; };
    for (uint32_t search = 0; search < options_.searches; ++search) {
      for (std::span<Flow> rest = flows_; !rest.empty();) {
        const Rank origin = origin_of(rest[0]);
        const std::span<Flow> own(rest.begin(),
                                  std::ranges::upper_bound(rest, origin, {}, origin_of));
        rest = rest.subspan(own.size());
        if (search >= own.size()) continue;
        for (size_t index = search; index < own.size(); index += options_.searches) {
          Withdraw(own[index]);
        }
        FindShortestPaths(origin);
        for (size_t index = search; index < own.size(); index += options_.searches) {
          TakeShortestPath(own[index]);
        }
      }
    }
  }

  void TakeShortestPath(Flow& flow) {
    for (uint32_t id = members_[demands_[flow.demand].target].pair; id != kNoPair;) {
      flow.pairs.push_back(id);
      prices_.Load(graph_.pairs()[id], flow.bytes);
      id = members_[graph_.pairs()[id].from].pair;
    }
    std::ranges::reverse(flow.pairs);
    depth_ = std::max(depth_, static_cast<uint32_t>(flow.pairs.size()));
  }

  static void MergeEqualRoutes(std::vector<Flow>& flows) {
    std::vector<Flow> merged;
    std::vector<std::vector<uint32_t>> routes;  // sorted, of the last demand's flows
    for (Flow& flow : flows) {
      if (!merged.empty() && merged.back().demand != flow.demand) routes.clear();
      const bool only_part =
          routes.empty() && (&flow == &flows.back() || (&flow + 1)->demand != flow.demand);
      std::vector<uint32_t> route = only_part ? std::vector<uint32_t>() : flow.pairs;
      std::ranges::sort(route);
      if (const auto same = std::ranges::find(routes, route); same != routes.end()) {
        merged.end()[same - routes.end()].bytes += flow.bytes;
      } else {
        routes.push_back(std::move(route));
        merged.push_back(std::move(flow));
      }
    }
    flows = std::move(merged);
  }

  const PairGraph& graph_;
  std::span<const Demand> demands_;
  RoutingOptions options_;
  double part_bytes_;
  LinkPrices prices_;
  std::vector<Flow> flows_;
  std::vector<Member> members_;
  std::vector<Offer> offers_;  // a heap
  uint32_t depth_ = 0;
};

}  // namespace

double LeastMicroseconds(const PairGraph& graph, std::span<const Demand> demands,
                         double part_bytes) {
  double to_all = 0;
  bool equal_parts = true;
  std::vector<double> sent(graph.members());
  std::vector<double> received(graph.members());
  for (const Demand& demand : demands) {
    const auto bytes = static_cast<double>(demand.bytes);
    equal_parts = equal_parts && std::abs(bytes / static_cast<double>(demands[0].bytes) - 1) < 0.01;
    sent[demand.origin] += bytes;
    if (demand.target == kEveryRank) to_all += bytes;
    received[demand.target == kEveryRank ? demand.origin : demand.target] +=
        demand.target == kEveryRank ? -bytes : bytes;
  }
  double least_us = 0;
  for (Rank member = 0; member < graph.members(); ++member) {
    const std::span<const double> rates = graph.PortRatesOf(member);
    const double bytes = std::max(sent[member], received[member] + to_all);
    double time_us = bytes / std::reduce(rates.begin(), rates.end());
    // Each link carries whole parts.
    while (equal_parts) {
      double carried = 0;
      double next_us = INFINITY;
      for (const double rate : rates) {
        const double whole = std::floor(time_us * rate / part_bytes + 1e-6) * part_bytes;
        carried += whole;
        next_us = std::min(next_us, (whole + part_bytes) / rate);
      }
      if (carried > bytes - part_bytes / 2) break;
      time_us = next_us;
    }
    least_us = std::max(least_us, time_us);
  }
  return least_us;
}

Routing Route(const PairGraph& graph, std::span<const Demand> demands,
              const RoutingOptions& options) {
  return Router(graph, demands, options).Run();
}

}  // namespace hcclsim::synthesis
