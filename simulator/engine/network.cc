#include "simulator/engine/network.h"

#include <bit>
#include <limits>

namespace hcclsim::internal {
namespace {

// Rates this close count as equal, so that rounding never sets off a repair.
constexpr double kSlack = 1 + 1e-11;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

uint32_t Network::AddLink(double capacity) {
  links_.emplace_back().capacity = capacity;
  loads_.push_back({.trigger = capacity * kSlack});
  return static_cast<uint32_t>(links_.size() - 1);
}

inline uint32_t Network::NewFlow(size_t hops) {
  if (hops >= spare_flows_.size()) spare_flows_.resize(hops + 1);
  if (std::vector<uint32_t>& spare = spare_flows_[hops]; !spare.empty()) {
    const uint32_t flow = spare.back();
    spare.pop_back();
    return flow;
  }
  const auto flow = static_cast<uint32_t>(flows_.size());
  flows_.push_back({.first_crossing = static_cast<uint32_t>(crossings_.size()),
                    .hops = static_cast<uint16_t>(hops)});
  crossings_.resize(crossings_.size() + hops + 1, {.flow = flow});
  return flow;
}

inline void Network::Touch(uint32_t link) {
  if (loads_[link].trigger == kInfinity) return;
  loads_[link].trigger = kInfinity;
  touched_.push_back(link);
}

[[gnu::always_inline]] inline void Network::AddLoad(uint32_t link, double change, double rate) {
  Load& load = loads_[link];
  load.guests += change;
  load.fastest = std::max(load.fastest, rate);
  if (load.guests > load.trigger) Touch(link);
}

[[gnu::always_inline]] inline void Network::AddGuest(Crossing& crossing, uint32_t owner,
                                                     double rate) {
  std::vector<Guest>& guests = links_[crossing.link].guests;
  crossing.guest_position = static_cast<uint32_t>(guests.size());
  guests.push_back({IdOf(crossing), owner});
  AddLoad(crossing.link, rate, rate);
}

[[gnu::always_inline]] inline void Network::RemoveGuest(const Crossing& crossing, double rate) {
  std::vector<Guest>& guests = links_[crossing.link].guests;
  guests[crossing.guest_position] = guests.back();
  crossings_[guests.back().crossing].guest_position = crossing.guest_position;
  guests.pop_back();
  AddLoad(crossing.link, -rate, 0);
  if (guests.empty())
    loads_[crossing.link].guests = loads_[crossing.link].fastest = 0;  // Ends drift.
}

inline void Network::AddPass(Link& owner, Crossing& crossing) {
  crossing.pass_position = static_cast<uint32_t>(owner.passes.size());
  owner.passes.push_back(crossing.link);
  owner.pass_crossings.push_back(IdOf(crossing));
}

inline void Network::RemovePass(Link& owner, const Crossing& crossing) {
  const uint32_t position = crossing.pass_position;
  owner.passes[position] = owner.passes.back();
  owner.pass_crossings[position] = owner.pass_crossings.back();
  crossings_[owner.pass_crossings.back()].pass_position = position;
  owner.passes.pop_back();
  owner.pass_crossings.pop_back();
}

inline void Network::SyncClock(uint32_t id) {
  Link& link = links_[id];
  link.served = link.owned.empty()
                    ? 0
                    : link.served + loads_[id].level * static_cast<double>(now_ - link.served_at);
  link.served_at = now_;
}

void Network::Start(std::span<const uint32_t> route, double bytes, double peak, bool capped,
                    uint32_t tag) {
  const uint32_t id = NewFlow(route.size());
  Flow& flow = flows_[id];
  flow.bytes = bytes;
  flow.peak = peak;
  flow.start = now_;
  flow.owner = kFree;
  flow.tag = tag;
  flow.capped = capped;
  flow.has_cap_link = false;
  Crossing* crossing = &crossings_[flow.first_crossing];
  for (const uint32_t link : route) {
    crossing->link = link;
    AddGuest(*crossing++, kFree, peak);
  }
  started_.push_back(id);
}

// Takes a flow from its owner's books, and gives the bytes that it has left.
double Network::Disown(uint32_t flow_id) {
  const Flow& flow = flows_[flow_id];
  if (flow.owner == kFree) return flow.bytes - flow.peak * static_cast<double>(now_ - flow.start);
  SyncClock(flow.owner);
  Link& owner = links_[flow.owner];
  const double left = owner.owned.at(flow.heap_position).key - owner.served;
  owner.owned.Remove(flow.heap_position,
                     [&](uint32_t id, uint32_t at) { flows_[id].heap_position = at; });
  for (const Crossing& crossing : CrossingsOf(flow)) {
    if (crossing.link != flow.owner) RemovePass(owner, crossing);
  }
  Touch(flow.owner);
  return left;
}

// A capped flow that is no longer free gets a link of its own, which takes it back at its cap.
void Network::AddCapLink(uint32_t flow_id) {
  Flow& flow = flows_[flow_id];
  if (spare_cap_links_.empty()) spare_cap_links_.push_back(AddLink(flow.peak));
  const uint32_t link = spare_cap_links_.back();
  spare_cap_links_.pop_back();
  links_[link].capacity = flow.peak;
  if (loads_[link].trigger != kInfinity) loads_[link].trigger = flow.peak * kSlack;
  flow.has_cap_link = true;
  Crossing& crossing = CrossingsOf(flow).back();
  crossing.link = link;
  AddGuest(crossing, kFree, flow.peak);
}

void Network::TakeOver(uint32_t link, uint32_t flow_id) {
  Flow& flow = flows_[flow_id];
  if (flow.capped && !flow.has_cap_link) AddCapLink(flow_id);
  const uint32_t old_owner = flow.owner;
  const double old_rate = old_owner == kFree ? flow.peak : loads_[old_owner].level;
  const double rate = loads_[link].level;
  const double left = Disown(flow_id);
  Link& owner = links_[link];
  for (Crossing& crossing : CrossingsOf(flow)) {
    if (crossing.link == link) {
      RemoveGuest(crossing, old_rate);
      continue;
    }
    if (crossing.link == old_owner) {
      AddGuest(crossing, link, rate);
    } else {
      links_[crossing.link].guests[crossing.guest_position].owner = link;
      AddLoad(crossing.link, rate - old_rate, rate);
    }
    AddPass(owner, crossing);
  }
  flow.owner = link;
  owner.owned.Push({owner.served + left, flow_id},
                   [&](uint32_t id, uint32_t at) { flows_[id].heap_position = at; });
}

[[gnu::always_inline]] inline void Network::End(uint32_t flow_id, std::vector<uint32_t>& ended) {
  Flow& flow = flows_[flow_id];
  const double rate = flow.owner == kFree ? flow.peak : loads_[flow.owner].level;
  if (flow.owner != kFree) Disown(flow_id);
  for (const Crossing& crossing : CrossingsOf(flow)) {
    if (crossing.link != flow.owner) RemoveGuest(crossing, rate);
  }
  if (flow.has_cap_link) spare_cap_links_.push_back(CrossingsOf(flow).back().link);
  flow.owner = kNone;
  spare_flows_[flow.hops].push_back(flow_id);
  ended.push_back(flow.tag);
}

void Network::AdvanceTo(Picoseconds now, std::vector<uint32_t>& ended) {
  now_ = now;
  while (free_ends_.Next() == now) {
    free_ends_.Pop(batch_);
    for (size_t index = 0; index < batch_.size(); ++index) {
      if (batch_.size() > kBatchInCache && index + kLookAhead < batch_.size()) {
        __builtin_prefetch(&flows_[batch_[index + kLookAhead]]);
        __builtin_prefetch(&crossings_[flows_[batch_[index + kLookAhead / 2]].first_crossing]);
        for (const Crossing& crossing : CrossingsOf(flows_[batch_[index + kLookAhead / 4]]))
          Prefetch(crossing.link);
      }
      const uint32_t id = batch_[index];
      // The event is stale if a link has taken the flow over since.
      if (flows_[id].owner == kFree && FreeEndOf(flows_[id]) == now) End(id, ended);
    }
  }
  while (!link_ends_.empty() && link_ends_.top().key == now) {
    const uint32_t id = link_ends_.top().id;
    link_ends_.Remove(0, [&](uint32_t moved, uint32_t at) { links_[moved].end_position = at; });
    Link& link = links_[id];
    link.end_position = kNone;
    SyncClock(id);
    const double reached = std::max(link.owned.top().key, link.served + loads_[id].level / 2);
    while (!link.owned.empty() && link.owned.top().key <= reached) End(link.owned.top().id, ended);
    RefineFirstEnd();
  }
}

// A lower bound on the level that a link is about to have.
inline double Network::Urgency(uint32_t id) const {
  const Link& link = links_[id];
  const auto owned = static_cast<double>(link.owned.size());
  const double even =
      link.capacity / std::max(1.0, owned + static_cast<double>(link.guests.size()));
  if (link.owned.empty()) return even;
  return std::min(loads_[id].level, std::max(even, (link.capacity - loads_[id].guests) / owned));
}

// The level at which the owned flows, and the guests held to it, fill the link; infinite if nothing
// does. Leaves the guests' rates in `rates_`.
double Network::FillLevel(uint32_t id) {
  const Link& link = links_[id];
  rates_.resize(link.guests.size());
  double sum = 0;
  for (size_t index = 0; index < rates_.size(); ++index) {
    sum += rates_[index] = RateOf(link.guests[index]);
  }
  loads_[id].guests = sum;
  const size_t owned = link.owned.size();
  if (owned == 0 && sum <= link.capacity * kSlack) return kInfinity;
  double level = link.capacity / static_cast<double>(owned + rates_.size());
  if (owned > 0) level = std::max(level, (link.capacity - sum) / static_cast<double>(owned));
  // Newton's method from below, which ends once no more guests turn out to be slower.
  for (size_t last_held = SIZE_MAX;;) {
    double slower = 0;
    size_t held = owned;
    for (const double rate : rates_) {
      const bool faster = rate > level * kSlack;
      slower += faster ? 0 : rate;
      held += faster ? 1 : 0;
    }
    if (held == 0) return kInfinity;
    if (held >= last_held) return level;
    level = std::max(level, (link.capacity - slower) / static_cast<double>(held));
    if (held == owned) return level;
    last_held = held;
  }
}

void Network::SettleLink(uint32_t id) {
  SyncClock(id);
  const size_t owned = links_[id].owned.size();
  const double spare = links_[id].capacity - loads_[id].guests;
  double level = owned > 0 ? spare / static_cast<double>(owned) : kInfinity;
  const bool may_take_over = owned > 0 ? loads_[id].fastest > level * kSlack
                                       : loads_[id].guests > links_[id].capacity * kSlack;
  if (may_take_over) level = FillLevel(id);

  const double old_level = loads_[id].level;
  if (level != kInfinity &&
      (owned == 0 || level > old_level * kSlack || old_level > level * kSlack)) {
    loads_[id].level = level;
    const double change = level - old_level;
    for (const uint32_t other : links_[id].passes) AddLoad(other, change, level);
  }
  if (may_take_over) {
    batch_.clear();
    double fastest = 0;
    for (size_t index = 0; index < rates_.size(); ++index) {
      if (rates_[index] > level * kSlack) {
        batch_.push_back(crossings_[links_[id].guests[index].crossing].flow);
      } else {
        fastest = std::max(fastest, rates_[index]);
      }
    }
    for (const uint32_t flow : batch_) TakeOver(id, flow);
    loads_[id].fastest = fastest;
  }
  loads_[id].trigger = links_[id].owned.empty() ? links_[id].capacity * kSlack : -kInfinity;
  ScheduleEnd(id);
}

void Network::ScheduleEnd(uint32_t id) {
  const auto moved = [&](uint32_t link, uint32_t at) { links_[link].end_position = at; };
  Link& link = links_[id];
  if (link.owned.empty()) {
    if (link.end_position != kNone) link_ends_.Remove(link.end_position, moved);
    link.end_position = kNone;
    return;
  }
  link.end = After(now_, (link.owned.top().key - link.served) / loads_[id].level);
  // An end moves a little with every repair, so the heap gets a bound with room to spare.
  const IndexedHeap<Picoseconds>::Entry bound{link.end - (link.end - now_) / 8, id};
  if (link.end_position == kNone) {
    link_ends_.Push(bound, moved);
  } else if (link.end < link_ends_.at(link.end_position).key) {
    link_ends_.Replace(link.end_position, bound, moved);
  }
}

// Moves links whose time in the heap is only a lower bound, until the first one's is exact.
void Network::RefineFirstEnd() {
  while (!link_ends_.empty() && link_ends_.top().key != links_[link_ends_.top().id].end) {
    const uint32_t id = link_ends_.top().id;
    link_ends_.Replace(0, {links_[id].end, id},
                       [&](uint32_t link, uint32_t at) { links_[link].end_position = at; });
  }
}

void Network::Settle() {
  while (!touched_.empty() || !unsettled_.empty()) {
    // Positive floats sort as their bits do. The order saves work, and need not be exact.
    for (const uint32_t link : touched_) {
      unsettled_.Push(uint64_t{std::bit_cast<uint32_t>(static_cast<float>(Urgency(link)))} << 32 |
                      link);
    }
    touched_.clear();
    SettleLink(static_cast<uint32_t>(unsettled_.Pop()));
  }
  RefineFirstEnd();
  for (const uint32_t id : started_) {
    if (flows_[id].owner == kFree) free_ends_.Push(FreeEndOf(flows_[id]), id);
  }
  started_.clear();
}

}  // namespace hcclsim::internal
