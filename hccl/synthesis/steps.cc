#include "hccl/synthesis/steps.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace hcclsim::synthesis {
namespace {

constexpr uint32_t kNoHop = UINT32_MAX;
constexpr uint64_t kLeastGranule = 128;  // holds whole elements of any type
constexpr double kRoomForRounding = 1.001;

class StepCutter {
 public:
  StepCutter(const PairGraph& graph, std::span<const Demand> demands, const Routing& routing,
             const StepOptions& options)
      : graph_(graph),
        routing_(routing),
        options_(options),
        step_us_(options.steps > 0 ? routing.busiest_us / options.steps : INFINITY),
        links_(graph.links()),
        sender_of_pair_(graph.pairs().size(), kNoHop),
        peers_(graph.members()) {
    SetGranule();
    PlaceFlows(demands);
    std::vector<uint32_t> hop_into(graph.members());
    for (uint32_t flow = 0; flow < routing.flows.size(); ++flow) {
      AddHops(flow, demands[routing.flows[flow].demand].origin, hop_into);
    }
  }

  StepPlan Run() && {
    for (; unsent_hops_ > 0; ++plan_.steps) {
      Release();
      const size_t first_move = plan_.moves.size();
      SortSenders();
      for (const uint32_t sender : active_) Send(senders_[sender]);
      EndStep(std::span(plan_.moves).subspan(first_move));
    }
    return std::move(plan_);
  }

 private:
  // One pair of one flow's route. Amounts are bytes from the flow's start.
  struct Hop {
    uint32_t flow = 0;
    uint32_t sender = 0;
    uint32_t parent = kNoHop;
    uint32_t first_child = kNoHop;
    uint32_t next_sibling = kNoHop;
    uint32_t height = 0;  // the hops that follow it
    uint64_t ready = 0;
    uint64_t sent = 0;
  };
  // A pair that some flow uses.
  struct Sender {
    const Pair* pair = nullptr;
    std::vector<uint64_t> waiting;  // a heap of the hops with ready bytes, the most urgent first
    double urgency = 0;
    bool active = false;
  };
  struct Link {
    double left_us = 0;  // of all flows
    double used_us = 0;  // in this step
  };

  // Fine enough to fill a step, and else coarse, so that generated code can scale the plan down.
  void SetGranule() {
    const double flow_bytes = std::ranges::max(routing_.flows, {}, &Flow::bytes).bytes;
    const double step_bytes = flow_bytes / std::max(options_.steps, 1.0);
    plan_.granule = std::bit_floor(std::max(
        kLeastGranule, static_cast<uint64_t>(std::min(flow_bytes / 256, step_bytes / 32))));
  }

  uint64_t Granules(double bytes) const {
    return static_cast<uint64_t>(std::ceil(bytes / static_cast<double>(plan_.granule) - 1e-6)) *
           plan_.granule;
  }

  void PlaceFlows(std::span<const Demand> demands) {
    double reached = 0;
    for (size_t index = 0; index < routing_.flows.size(); ++index) {
      const Flow& flow = routing_.flows[index];
      const bool last =
          index + 1 == routing_.flows.size() || routing_.flows[index + 1].demand != flow.demand;
      const uint64_t begin = Granules(reached);
      reached += flow.bytes;
      const uint64_t whole = (demands[flow.demand].bytes + plan_.granule - 1) & -plan_.granule;
      plan_.flows.push_back({begin, (last ? whole : Granules(reached)) - begin});
      if (last) reached = 0;
    }
  }

  void AddHops(uint32_t flow, Rank origin, std::vector<uint32_t>& hop_into) {
    const uint64_t bytes = plan_.flows[flow].bytes;
    if (bytes == 0) return;
    const auto first = static_cast<uint32_t>(hops_.size());
    hop_into[origin] = kNoHop;
    for (const uint32_t id : routing_.flows[flow].pairs) {
      const Pair& pair = graph_.pairs()[id];
      if (sender_of_pair_[id] == kNoHop) {
        sender_of_pair_[id] = static_cast<uint32_t>(senders_.size());
        senders_.push_back({&pair});
      }
      const uint32_t hop = hop_into[pair.to] = static_cast<uint32_t>(hops_.size());
      const uint32_t parent = hop_into[pair.from];
      hops_.push_back({flow, sender_of_pair_[id], parent});
      if (parent == kNoHop) first_hops_.push_back(hop);
      if (parent != kNoHop) hops_[hop].next_sibling = std::exchange(hops_[parent].first_child, hop);
      for (const LinkUse use : graph_.UsesOf(pair)) {
        links_[use.link].left_us += static_cast<double>(bytes) * use.us_per_byte;
      }
      ++unsent_hops_;
    }
    for (size_t hop = hops_.size(); hop-- > first;) {
      if (hops_[hop].parent == kNoHop) continue;
      uint32_t& height = hops_[hops_[hop].parent].height;
      height = std::max(height, hops_[hop].height + 1);
    }
  }

  void MakeReady(uint32_t id, uint64_t bytes) {
    Hop& hop = hops_[id];
    const bool waits = hop.ready > hop.sent;
    hop.ready = bytes;
    if (waits || hop.ready == hop.sent) return;
    Sender& sender = senders_[hop.sender];
    sender.waiting.push_back(uint64_t{hop.height} << 32 | ~id);
    std::ranges::push_heap(sender.waiting);
    if (!std::exchange(sender.active, true)) active_.push_back(hop.sender);
  }

  void Release() {
    const double share = options_.paced ? (plan_.steps + 1) / options_.steps : 1;
    for (const uint32_t hop : first_hops_) {
      const uint64_t bytes = plan_.flows[hops_[hop].flow].bytes;
      MakeReady(hop, std::min(bytes, Granules(share * static_cast<double>(bytes))));
    }
    if (share >= 1) first_hops_.clear();
  }

  // Where pairs share links, those on the links with the most work left go first. Among equals,
  // all members serve the peer at the same offset, so that no two pick the same one.
  void SortSenders() {
    bool shared = false;
    for (const uint32_t id : active_) {
      Sender& sender = senders_[id];
      double left_us = 0;
      for (const LinkUse use : graph_.UsesOf(*sender.pair)) {
        left_us = std::max(left_us, links_[use.link].left_us);
      }
      const Rank offset =
          (sender.pair->to + graph_.members() - sender.pair->from) % graph_.members();
      sender.urgency = std::round(left_us / step_us_) * graph_.members() - offset;
      shared = shared || sender.pair->uses > 1;
    }
    if (!shared) return;
    std::ranges::stable_sort(active_, std::greater(),
                             [&](uint32_t id) { return senders_[id].urgency; });
  }

  // The bytes that still fit this step. An idle pair may always send a granule.
  uint64_t RoomOf(const Pair& pair) const {
    const std::span<const LinkUse> uses = graph_.UsesOf(pair);
    double bytes = 1e18;
    bool idle = true;
    for (const LinkUse use : uses) {
      bytes = std::min(bytes,
                       (step_us_ * kRoomForRounding - links_[use.link].used_us) / use.us_per_byte);
      idle = idle && links_[use.link].used_us == 0;
    }
    const uint64_t room = static_cast<uint64_t>(std::max(bytes, 0.0)) & -plan_.granule;
    return idle ? std::max(room, plan_.granule) : room;
  }

  void Send(Sender& sender) {
    const Pair& pair = *sender.pair;
    const std::span<const LinkUse> uses = graph_.UsesOf(pair);
    auto& sends = peers_[pair.from].first;
    auto& receives = peers_[pair.to].second;
    if (std::max(sends, receives) == graph_.most_peers()) return;
    uint32_t transfers = 0;
    for (; !sender.waiting.empty(); ++transfers) {
      const auto id = ~static_cast<uint32_t>(sender.waiting.front());
      Hop& hop = hops_[id];
      const uint64_t bytes = std::min(hop.ready - hop.sent, RoomOf(pair));
      // A part that takes less than its own latency waits for the next step.
      const bool too_small = bytes < hop.ready - hop.sent && transfers > 0 &&
                             static_cast<double>(bytes) * uses[0].us_per_byte < pair.transfer_us;
      if (bytes == 0 || too_small) break;
      const Extent flow = plan_.flows[hop.flow];
      plan_.moves.push_back({plan_.steps, hop.flow, routing_.flows[hop.flow].demand, pair.from,
                             pair.to, pair.over_switch, hop.parent == kNoHop,
                             hop.first_child == kNoHop, flow.offset + hop.sent,
                             flow.offset + hop.sent + bytes});
      moved_.push_back(id);
      for (const LinkUse use : uses) {
        links_[use.link].used_us += static_cast<double>(bytes) * use.us_per_byte;
        links_[use.link].left_us -= static_cast<double>(bytes) * use.us_per_byte;
      }
      hop.sent += bytes;
      unsent_hops_ -= hop.sent == flow.bytes ? 1 : 0;
      if (hop.sent < hop.ready) continue;
      std::ranges::pop_heap(sender.waiting);
      sender.waiting.pop_back();
    }
    if (transfers == 0) return;
    ++sends;
    ++receives;
    sent_.emplace_back(&pair, transfers);
  }

  void EndStep(std::span<StepMove> moves) {
    double longest_us = 0;
    for (const auto& [pair, transfers] : sent_) {
      double bytes_us = 0;
      for (const LinkUse use : graph_.UsesOf(*pair)) {
        bytes_us = std::max(bytes_us, links_[use.link].used_us);
      }
      const uint32_t peers = std::max(peers_[pair->from].first, peers_[pair->to].second);
      longest_us = std::max(longest_us, bytes_us + pair->handshake_us +
                                            double{pair->transfer_us} * transfers +
                                            graph_.fork_us() * (peers - 1));
    }
    plan_.time_us += longest_us;
    for (const auto& [pair, transfers] : sent_) {
      for (const LinkUse use : graph_.UsesOf(*pair)) links_[use.link].used_us = 0;
      peers_[pair->from].first = peers_[pair->to].second = 0;
      // In order of place, so that neighbours join into one transfer.
      std::ranges::sort(moves.first(transfers), {},
                        [](const StepMove& move) { return std::pair(move.demand, move.begin); });
      moves = moves.subspan(transfers);
    }
    sent_.clear();
    std::erase_if(active_, [&](uint32_t id) {
      return !(senders_[id].active = !senders_[id].waiting.empty());
    });
    for (const uint32_t id : moved_) {
      for (uint32_t child = hops_[id].first_child; child != kNoHop;
           child = hops_[child].next_sibling) {
        MakeReady(child, hops_[id].sent);
      }
    }
    moved_.clear();
  }

  const PairGraph& graph_;
  const Routing& routing_;
  StepOptions options_;
  double step_us_;
  StepPlan plan_;
  std::vector<Hop> hops_;
  std::vector<uint32_t> first_hops_;  // from origins, while those hold bytes back
  size_t unsent_hops_ = 0;
  std::vector<Link> links_;
  std::vector<Sender> senders_;
  std::vector<uint32_t> sender_of_pair_;
  std::vector<uint32_t> active_;  // the senders with ready bytes
  // Of this step.
  std::vector<std::pair<uint32_t, uint32_t>> peers_;    // that a member sends to and receives from
  std::vector<std::pair<const Pair*, uint32_t>> sent_;  // with the number of transfers
  std::vector<uint32_t> moved_;                         // hops
};

}  // namespace

StepPlan CutIntoSteps(const PairGraph& graph, std::span<const Demand> demands,
                      const Routing& routing, const StepOptions& options) {
  return StepCutter(graph, demands, routing, options).Run();
}

}  // namespace hcclsim::synthesis
