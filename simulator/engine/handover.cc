// Hands the network's flows to a Refill while that is cheaper than repairs, and takes them back.
//
// Repairs go on until they have cost more than refills by the price of the handover. Refills go on
// for many times that price, and then repairs get another try. The costs are counted steps, weighed
// in rough nanoseconds, so that a run repeats exactly.
#include "simulator/engine/network.h"

namespace hcclsim::internal {
namespace {

constexpr double kHandoversPerTurn = 64;

double RefillCost(size_t flows, size_t links) {
  const auto size = static_cast<double>(links);
  return 3 * static_cast<double>(flows) + 100 * size + size * size / 4;
}

double HandoverCost(size_t flows, size_t links) {
  return 300.0 * static_cast<double>(flows + links);
}

}  // namespace

void Network::ConsiderRefill() {
  const auto cost = static_cast<double>(std::exchange(repair_cost_, 0));
  const bool fits = irregular_flows_ == 0 && links_.size() <= Refill::kMostLinks;
  credit_ = fits ? std::max(0.0, credit_ + cost - RefillCost(live_flows_, links_.size())) : 0;
  if (live_flows_ == 0 || credit_ <= HandoverCost(live_flows_, links_.size())) return;

  const double credit = kHandoversPerTurn * HandoverCost(live_flows_, links_.size());
  std::vector<Refill::Flow> flows;
  std::vector<double> capacities;
  for (uint32_t id = 0; id < links_.size(); ++id) {
    SyncClock(id);
    const Link& link = links_[id];
    capacities.push_back(link.capacity);
    const auto add = [&](uint32_t crossing, double left) {
      const std::array<uint16_t, 2> links = {
          static_cast<uint16_t>(crossings_[crossing].link),
          static_cast<uint16_t>(crossings_[crossings_[crossing].next].link)};
      flows.push_back({left, 0, links, flows_[flow_of_[crossing]].tag});
    };
    for (const Pass& pass : link.passes) add(pass.crossing, pass.finish - link.served);
    for (const Guest& guest : link.guests) {
      const Flow& flow = flows_[flow_of_[guest.crossing]];
      if (guest.owner == kFree && guest.crossing == flow.first_crossing) {
        add(guest.crossing, FreeBytesLeft(flow));
      }
    }
  }
  Network emptied;
  for (const double capacity : capacities) emptied.AddLink(capacity);
  emptied.now_ = now_;
  emptied.credit_ = credit;
  emptied.spare_cap_links_ = std::move(spare_cap_links_);
  emptied.refill_ = std::make_unique<Refill>(std::move(capacities), std::move(flows), now_);
  *this = std::move(emptied);
}

void Network::SettleRefill() {
  if (refill_->NextEnd() != kNever) return;
  credit_ -= RefillCost(refill_->flows(), links_.size());
  credit_ > 0 && refill_->flows() > 0 ? refill_->Settle() : EndRefill();
}

void Network::EndRefill() {
  const std::unique_ptr<Refill> refill = std::move(refill_);
  credit_ = 0;
  for (const Refill::Flow& flow : std::move(*refill).TakeFlows()) {
    const std::array<uint32_t, 2> route = {flow.links[0], flow.links[1]};
    const double peak = std::min(links_[route[0]].capacity, links_[route[1]].capacity);
    Start(route, {flow.left, peak, flow.tag}, now_);
  }
}

}  // namespace hcclsim::internal
