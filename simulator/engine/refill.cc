#include "simulator/engine/refill.h"

#include <limits>

namespace hcclsim::internal {
namespace {

constexpr double kHuge = 1e300;  // Unlike infinity, it gives 0 when multiplied by 0.

}  // namespace

Refill::Refill(std::vector<double> capacities, std::vector<Flow> flows, Picoseconds now)
    : capacities_(std::move(capacities)),
      flows_(std::move(flows)),
      peers_(capacities_.size()),
      shares_(capacities_.size()),
      levels_(capacities_.size()),
      now_(now),
      counted_at_(now) {
  for (const Flow& flow : flows_) {
    peers_[flow.links[0]].push_back(flow.links[1]);
    peers_[flow.links[1]].push_back(flow.links[0]);
  }
  for (size_t link = 0; link < peers_.size(); ++link) {
    if (!peers_[link].empty()) order_.push_back(static_cast<uint16_t>(link));
  }
  Settle();
}

void Refill::AdvanceTo(Picoseconds now, Arena<uint32_t>& ended) {
  now_ = now;
  if (now != next_end_) return;
  for (; !ending_.empty(); ending_.pop_back()) {
    Flow& flow = flows_[ending_.back()];
    for (size_t side = 0; side < 2; ++side) {
      std::vector<uint16_t>& peers = peers_[flow.links[side]];
      // From the back, where it is when all flows end at once.
      *std::find(peers.rbegin(), peers.rend(), flow.links[1 - side]) = peers.back();
      peers.pop_back();
    }
    ended.push_back(flow.tag);
    flow = flows_.back();
    flows_.pop_back();
  }
  next_end_ = kNever;
}

void Refill::Settle() {
  if (next_end_ != kNever) return;
  FillLevels();
  FindNextEnd();
}

// The lowest share among the links from position `first` on; leaves all that have it in `lowest_`.
// The order changes little between instants, so few links pass the test.
inline double Refill::FindLowest(size_t first) {
  double lowest = kHuge;
  double bar = kHuge;
  lowest_.clear();
  for (size_t position = first; position < order_.size(); ++position) {
    const Share share = shares_[order_[position]];
    if (share.spare > bar * share.flows || share.flows == 0) [[likely]] {
      continue;
    }
    const double level = share.spare / share.flows;
    if (level * kRateSlack < lowest) lowest_.clear();
    lowest = std::min(lowest, level);
    bar = lowest * kRateSlack;
    lowest_.push_back(static_cast<uint32_t>(position));
  }
  return lowest;
}

void Refill::FillLevels() {
  for (const uint16_t link : order_) {
    shares_[link] = {capacities_[link], static_cast<double>(peers_[link].size())};
    levels_[link] = std::numeric_limits<double>::infinity();
  }
  for (size_t full = 0; full < order_.size();) {
    const double level = FindLowest(full);
    if (lowest_.empty()) return;
    for (const uint32_t position : lowest_) {
      const uint16_t link = order_[position];
      std::swap(order_[full++], order_[position]);
      levels_[link] = level;
      // A peer that is already full gets a wrong share, which nothing reads.
      for (const uint16_t peer : peers_[link]) {
        shares_[peer].spare -= level;
        shares_[peer].flows -= 1;
      }
    }
  }
}

void Refill::FindNextEnd() {
  const auto elapsed = static_cast<double>(now_ - std::exchange(counted_at_, now_));
  const double* const levels = levels_.data();
  double bar = kHuge;  // a picosecond above the shortest time that any flow needs
  for (Flow& flow : flows_) {
    const double left = flow.left - flow.rate * elapsed;
    const double rate = std::min(levels[flow.links[0]], levels[flow.links[1]]);
    flow.left = left;
    flow.rate = rate;
    if (left > bar * rate) [[likely]] {
      continue;
    }
    bar = std::min(bar, left / rate + 1);
    const Picoseconds end = After(now_, left / rate);
    if (end < next_end_) ending_.clear();
    next_end_ = std::min(next_end_, end);
    if (end == next_end_) ending_.push_back(static_cast<uint32_t>(&flow - flows_.data()));
  }
}

std::vector<Refill::Flow> Refill::TakeFlows() && {
  for (Flow& flow : flows_) flow.left -= flow.rate * static_cast<double>(now_ - counted_at_);
  return std::move(flows_);
}

}  // namespace hcclsim::internal
