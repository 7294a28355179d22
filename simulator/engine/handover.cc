// Hands the network's flows to a Ladder while that is cheaper than repairs, and takes them back.
//
// A crowd that starts on an empty network goes there first. Otherwise the flows change sides once
// staying has cost more than the handover would. The costs are counted steps, weighed in rough
// nanoseconds, so that a run repeats exactly.
#include "simulator/engine/network.h"

namespace hcclsim::internal {
namespace {

constexpr double kStepCost = 8;          // of a climb, for each link
constexpr double kSavedPerChange = 100;  // of a level, on a Ladder

// Of entering flows in the network's books, and on a Ladder.
double BooksCost(size_t flows) { return 150 * static_cast<double>(flows); }
double LadderCost(size_t flows, size_t links) {
  return static_cast<double>(30 * flows + 100 * links + 2 * links * links);
}

double HandoverCost(size_t flows, size_t links) {
  return LadderCost(flows, links) + 2 * BooksCost(flows + links);
}

}  // namespace

void Network::Start(std::span<const uint32_t> route, const Demand& demand, Picoseconds start) {
  if (ladder_ != nullptr) EndLadder();
  if (live_flows_ == 0 && route.size() == 2 && !demand.capped &&
      links_.size() <= Ladder::kMostLinks) {
    arrivals_.push_back({demand.bytes - demand.peak * static_cast<double>(now_ - start),
                         {static_cast<uint16_t>(route[0]), static_cast<uint16_t>(route[1])},
                         demand.tag});
    return;
  }
  AdmitAll(arrivals_);
  arrivals_.clear();
  Admit(route, demand, start);
}

void Network::SettleArrivals() {
  if (BooksCost(arrivals_.size()) > 2 * LadderCost(arrivals_.size(), links_.size())) {
    BeginLadder(arrivals_);
  } else {
    AdmitAll(arrivals_);
  }
  arrivals_.clear();
}

void Network::BeginLadder(std::span<const Ladder::Flow> flows) {
  std::vector<double> capacities(links_.size());
  std::ranges::transform(links_, capacities.begin(), &Link::capacity);
  ladder_ = std::make_unique<Ladder>(capacities, flows, now_);
  credit_ = HandoverCost(flows.size(), links_.size());
  SettleLadder();
}

void Network::ConsiderLadder() {
  const double saved = static_cast<double>(std::exchange(repair_cost_, 0)) / 2 -
                       kStepCost * static_cast<double>(links_.size());
  const bool fits = irregular_flows_ == 0 && links_.size() <= Ladder::kMostLinks;
  credit_ = fits ? std::max(0.0, credit_ + saved) : 0;
  if (live_flows_ == 0 || credit_ <= HandoverCost(live_flows_, links_.size())) return;

  std::vector<Ladder::Flow> flows;
  Network emptied;
  for (uint32_t id = 0; id < links_.size(); ++id) {
    SyncClock(id);
    const Link& link = links_[id];
    emptied.AddLink(link.capacity);
    const auto add = [&](uint32_t crossing, double left) {
      const std::array<uint16_t, 2> links = {
          static_cast<uint16_t>(crossings_[crossing].link),
          static_cast<uint16_t>(crossings_[crossings_[crossing].next].link)};
      flows.push_back({left, links, flows_[flow_of_[crossing]].tag});
    };
    for (const Pass& pass : link.passes) add(pass.crossing, pass.finish - link.served);
    for (const Guest& guest : link.guests) {
      const Flow& flow = flows_[flow_of_[guest.crossing]];
      if (guest.owner == kFree && guest.crossing == flow.first_crossing) {
        add(guest.crossing, FreeBytesLeft(flow));
      }
    }
  }
  emptied.now_ = now_;
  emptied.spare_cap_links_ = std::move(spare_cap_links_);
  *this = std::move(emptied);
  BeginLadder(flows);
}

void Network::SettleLadder() {
  if (ladder_->NextEnd() != kNever) return;
  const double handover = HandoverCost(ladder_->flows(), links_.size());
  const std::optional<size_t> changes = ladder_->Settle(static_cast<size_t>(handover / kStepCost));
  credit_ =
      std::min(handover, credit_ + kSavedPerChange * static_cast<double>(changes.value_or(0)) -
                             kStepCost * static_cast<double>(links_.size()));
  if (!changes || credit_ <= 0 || ladder_->flows() == 0) EndLadder();
}

void Network::EndLadder() {
  const std::unique_ptr<Ladder> ladder = std::move(ladder_);
  credit_ = 0;
  AdmitAll(ladder->Flows());
}

void Network::AdmitAll(std::span<const Ladder::Flow> flows) {
  for (const Ladder::Flow& flow : flows) {
    const std::array<uint32_t, 2> route = {flow.links[0], flow.links[1]};
    const double peak = std::min(links_[route[0]].capacity, links_[route[1]].capacity);
    Admit(route, {flow.left, peak, flow.tag}, now_);
  }
}

}  // namespace hcclsim::internal
