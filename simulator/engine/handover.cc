// Hands the network's flows to a Refill while that is cheaper than repairs, and takes them back.
//
// A crowd that starts on an empty network goes there first. Otherwise repairs go on until they have
// cost more than refills by the price of the handover. Refills go on for many times that price, and
// then repairs get another try. The costs are counted steps, weighed in rough nanoseconds, so that
// a run repeats exactly.
#include "simulator/engine/network.h"

namespace hcclsim::internal {
namespace {

constexpr double kHandoversPerTurn = 64;
constexpr double kLeastInstants = 8;

double RefillCost(size_t flows, size_t links) {
  const auto size = static_cast<double>(links);
  return 3 * static_cast<double>(flows) + 100 * size + size * size / 4;
}

double HandoverCost(size_t flows, size_t links) {
  return 300.0 * static_cast<double>(flows + links);
}

}  // namespace

void Network::Start(std::span<const uint32_t> route, const Demand& demand, Picoseconds start) {
  if (refill_ != nullptr) EndRefill();
  if (live_flows_ == 0 && route.size() == 2 && !demand.capped &&
      links_.size() <= Refill::kMostLinks) {
    Refill::Flow& flow = arrivals_.emplace_back();
    flow.left = demand.bytes - demand.peak * static_cast<double>(now_ - start);
    flow.links = {static_cast<uint16_t>(route[0]), static_cast<uint16_t>(route[1])};
    flow.tag = demand.tag;
    return;
  }
  AdmitAll(arrivals_);
  arrivals_.clear();
  Admit(route, demand, start);
}

// Flows that start together may all end within a few instants, before any books would pay.
void Network::SettleArrivals() {
  const double books = HandoverCost(arrivals_.size(), 0) / 2;
  if (books > kLeastInstants * RefillCost(arrivals_.size(), links_.size())) {
    BeginRefill(std::move(arrivals_), books);
  } else {
    AdmitAll(arrivals_);
  }
  arrivals_.clear();
}

void Network::BeginRefill(std::vector<Refill::Flow> flows, double credit) {
  std::vector<double> capacities(links_.size());
  std::ranges::transform(links_, capacities.begin(), &Link::capacity);
  refill_ = std::make_unique<Refill>(std::move(capacities), std::move(flows), now_);
  credit_ = credit;
}

void Network::ConsiderRefill() {
  const auto cost = static_cast<double>(std::exchange(repair_cost_, 0));
  const bool fits = irregular_flows_ == 0 && links_.size() <= Refill::kMostLinks;
  credit_ = fits ? std::max(0.0, credit_ + cost - RefillCost(live_flows_, links_.size())) : 0;
  if (live_flows_ == 0 || credit_ <= HandoverCost(live_flows_, links_.size())) return;

  const double credit = kHandoversPerTurn * HandoverCost(live_flows_, links_.size());
  std::vector<Refill::Flow> flows;
  Network emptied;
  for (uint32_t id = 0; id < links_.size(); ++id) {
    SyncClock(id);
    const Link& link = links_[id];
    emptied.AddLink(link.capacity);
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

  emptied.now_ = now_;

  emptied.spare_cap_links_ = std::move(spare_cap_links_);
  emptied.BeginRefill(std::move(flows), credit);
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
  AdmitAll(std::move(*refill).TakeFlows());
}

void Network::AdmitAll(std::span<const Refill::Flow> flows) {
  for (const Refill::Flow& flow : flows) {
    const std::array<uint32_t, 2> route = {flow.links[0], flow.links[1]};
    const double peak = std::min(links_[route[0]].capacity, links_[route[1]].capacity);
    Admit(route, {flow.left, peak, flow.tag}, now_);
  }
}

}  // namespace hcclsim::internal
