// Cuts the data into flows, and gives each a tree or a path that keeps the busiest link short.
//
// A link's price grows exponentially with its load. Each flow in turn takes the cheapest route at
// the present prices. Later rounds take each flow off its route and do that again. A link that was
// among the busiest after a round stays dearer, which moves flows that would otherwise stay in a
// tie.
#pragma once

#include "hccl/synthesis/pair_graph.h"

namespace hcclsim::synthesis {

// Bytes that one member has, and that another needs, or all others.
struct Demand {
  Rank origin = 0;
  Rank target = kEveryRank;
  uint64_t bytes = 0;

  friend bool operator==(const Demand&, const Demand&) = default;
};

// A part of a demand that takes one route.
struct Flow {
  uint32_t demand = 0;
  double bytes = 0;
  std::vector<uint32_t> pairs;  // each comes after the one that brings the data to its sender
};

struct RoutingOptions {
  Reach reach = Reach::kAll;
  uint32_t parts = 1;   // of the largest demand; the others get parts of about that size
  double hop_cost = 0;  // what one more hop from the origin counts, against a usual pair's price
  uint32_t rounds = 1;
  uint32_t searches = 1;  // for the paths from one origin, in each round
};

struct Routing {
  std::vector<Flow> flows;  // by demand
  double busiest_us = 0;
  uint32_t depth = 0;   // the most hops from an origin
  uint32_t rounds = 0;  // that it took
};

// The least time that the members' own links allow for flows of about `part_bytes`.
double LeastMicroseconds(const PairGraph& graph, std::span<const Demand> demands,
                         double part_bytes);

// The demands are by origin, and none is empty. Either all are for every member, or none is.
Routing Route(const PairGraph& graph, std::span<const Demand> demands,
              const RoutingOptions& options);

}  // namespace hcclsim::synthesis
