// The network's books: who owns which flow, and when flows end.
#include "simulator/engine/network.h"

namespace hcclsim::internal {

uint32_t Network::AddLink(double capacity) {
  Link& link = links_.emplace_back();
  link.capacity = capacity;
  loads_.push_back({.spare = capacity, .weight = WeightOf(link)});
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
  crossings_.resize(crossings_.size() + hops + 1);
  flow_of_.resize(crossings_.size(), flow);
  return flow;
}

[[gnu::always_inline]] inline void Network::AddGuest(uint32_t id, uint32_t owner, double rate) {
  Crossing& crossing = crossings_[id];
  std::vector<Guest>& guests = links_[crossing.link].guests;
  crossing.guest_position = static_cast<uint32_t>(guests.size());
  guests.push_back({id, owner});
  AddLoad(crossing.link, rate, rate);
}

[[gnu::always_inline]] inline void Network::RemoveGuest(uint32_t id, double rate) {
  const uint32_t link_id = crossings_[id].link;
  const uint32_t position = crossings_[id].guest_position;
  Link& link = links_[link_id];
  const Guest last = link.guests.back();
  link.guests[position] = last;
  crossings_[last.crossing].guest_position = position;
  link.guests.pop_back();
  AddLoad(link_id, -rate, 0);
  if (link.guests.empty()) {  // Sums drift.
    loads_[link_id].spare = link.capacity;
    loads_[link_id].fastest = 0;
  }
}

[[gnu::always_inline]] inline void Network::AddPass(Link& owner, uint32_t id, double finish) {
  crossings_[id].pass_position = static_cast<uint32_t>(owner.passes.size());
  Pass& pass = owner.passes.emplace_back();
  pass.finish = finish;
  pass.crossing = id;
  owner.passed_links.push_back(crossings_[id].link);
}

[[gnu::always_inline]] inline void Network::RemovePass(Link& owner, uint32_t id) {
  const uint32_t position = crossings_[id].pass_position;
  crossings_[owner.passes.back().crossing].pass_position = position;
  owner.passes[position] = owner.passes.back();
  owner.passed_links[position] = owner.passed_links.back();
  owner.passes.pop_back();
  owner.passed_links.pop_back();
}

void Network::Admit(std::span<const uint32_t> route, const Demand& demand, Picoseconds start) {
  const uint32_t id = NewFlow(route.size());
  Flow& flow = flows_[id];
  flow.bytes = demand.bytes;
  flow.peak = demand.peak;
  flow.start = start;
  flow.tag = demand.tag;
  // An owner knows a flow by its other crossings, so it must have one.
  flow.needs_cap_link = demand.capped || route.size() == 1;
  flow.free = true;
  ++live_flows_;
  irregular_flows_ += flow.fits_ladder() ? 0 : 1;
  uint32_t crossing = flow.first_crossing;
  for (const uint32_t link : route) {
    crossings_[crossing].link = link;
    crossings_[crossing].next = crossing + 1;
    AddGuest(crossing++, kFree, demand.peak);
  }
  crossings_[crossing - 1].next = flow.first_crossing;
  started_.push_back(id);
}

// Takes the flow of a guest crossing from its owner's books, and gives the bytes that it has left.
[[gnu::always_inline]] inline double Network::Disown(uint32_t id, uint32_t guest) {
  SyncClock(id);
  Link& owner = links_[id];
  const double finish = owner.passes[crossings_[guest].pass_position].finish;
  uint32_t crossing = guest;
  do {
    if (crossings_[crossing].link != id) RemovePass(owner, crossing);
    crossing = crossings_[crossing].next;
  } while (crossing != guest);
  --owner.owned;
  if (finish <= owner.first_finish) owner.first_finish = -kInfinity;  // ScheduleEnd finds it.
  Alert(id);
  return finish - owner.served;
}

// Ends the freedom of the flow of a crossing, and gives the bytes that it has left. A capped flow
// gets a link of its own, which takes it back at its cap.
double Network::Capture(uint32_t crossing) {
  Flow& flow = flows_[flow_of_[crossing]];
  flow.free = false;
  if (flow.needs_cap_link) {
    if (spare_cap_links_.empty()) spare_cap_links_.push_back(AddLink(flow.peak));
    const uint32_t link = spare_cap_links_.back();
    spare_cap_links_.pop_back();
    links_[link].capacity = loads_[link].spare = flow.peak;
    const uint32_t last = flow.first_crossing + flow.hops;
    crossings_[last - 1].next = last;
    crossings_[last] = {link, flow.first_crossing};
    AddGuest(last, kFree, flow.peak);
  }
  return FreeBytesLeft(flow);
}

void Network::TakeOver(uint32_t id, const Candidate& candidate) {
  const auto [guest, old_owner] = candidate.guest;
  const double left = old_owner == kFree ? Capture(guest) : Disown(old_owner, guest);
  const double rate = loads_[id].level;
  Link& owner = links_[id];
  const double finish = owner.served + left;
  RemoveGuest(guest, candidate.rate);
  for (uint32_t other = crossings_[guest].next; other != guest; other = crossings_[other].next) {
    const Crossing& crossing = crossings_[other];
    if (crossing.link == old_owner) {
      AddGuest(other, id, rate);
    } else {
      links_[crossing.link].guests[crossing.guest_position].owner = id;
      AddLoad(crossing.link, rate - candidate.rate, rate);
    }
    AddPass(owner, other, finish);
  }
  ++owner.owned;
  owner.first_finish = std::min(owner.first_finish, finish);
}

inline void Network::Retire(uint32_t id, Arena<uint32_t>& ended) {
  Flow& flow = flows_[id];
  if (!flow.free && flow.needs_cap_link) {
    spare_cap_links_.push_back(crossings_[flow.first_crossing + flow.hops].link);
  }
  flow.free = false;
  --live_flows_;
  irregular_flows_ -= flow.fits_ladder() ? 0 : 1;
  spare_flows_[flow.hops].push_back(id);
  ended.push_back(flow.tag);
}

void Network::EndFreeFlows(Arena<uint32_t>& ended) {
  free_ends_.Pop(batch_);
  for (size_t index = 0; index < batch_.size(); ++index) {
    if (batch_.size() > kBatchInCache && index + kLookAhead < batch_.size()) {
      __builtin_prefetch(&flows_[batch_[index + kLookAhead]]);
      __builtin_prefetch(&crossings_[flows_[batch_[index + kLookAhead / 2]].first_crossing]);
      const Flow& soon = flows_[batch_[index + kLookAhead / 4]];
      for (uint32_t hop = 0; hop < soon.hops; ++hop) {
        Prefetch(crossings_[soon.first_crossing + hop].link);
      }
    }
    const Flow& flow = flows_[batch_[index]];
    // The event is stale if a link has taken the flow over since.
    if (!flow.free || FreeEndOf(flow) != now_) continue;
    for (uint32_t hop = 0; hop < flow.hops; ++hop) {
      RemoveGuest(flow.first_crossing + hop, flow.peak);
    }
    Retire(batch_[index], ended);
  }
}

void Network::EndOwnedFlows(uint32_t id, Arena<uint32_t>& ended) {
  SyncClock(id);
  const Link& link = links_[id];
  const double level = loads_[id].level;
  const double reached = std::max(link.first_finish, link.served + level / 2);
  for (const Pass& pass : link.passes) {
    if (pass.finish > reached) continue;
    __builtin_prefetch(&crossings_[pass.crossing]);
    __builtin_prefetch(&flow_of_[pass.crossing]);
  }
  for (const Pass& pass : link.passes) {
    if (pass.finish > reached) continue;
    const Crossing& crossing = crossings_[pass.crossing];
    __builtin_prefetch(&crossings_[crossing.next]);
    __builtin_prefetch(&flows_[flow_of_[pass.crossing]].hops);
    __builtin_prefetch(&links_[crossing.link].guests.back());
    __builtin_prefetch(&links_[crossing.link].guests[crossing.guest_position]);
  }
  // From the back, since a removal moves the last pass, which has then been seen.
  for (size_t position = link.passes.size(); position-- > 0;) {
    if (link.passes[position].finish > reached) continue;
    const uint32_t guest = link.passes[position].crossing;
    Disown(id, guest);
    uint32_t crossing = guest;
    do {
      if (crossings_[crossing].link != id) RemoveGuest(crossing, level);
      crossing = crossings_[crossing].next;
    } while (crossing != guest);
    Retire(flow_of_[guest], ended);
    position = std::min(position, link.passes.size());
  }
}

void Network::AdvanceTo(Picoseconds now, Arena<uint32_t>& ended) {
  now_ = now;
  if (ladder_ != nullptr) ladder_->AdvanceTo(now, ended);
  while (free_ends_.Next() == now) EndFreeFlows(ended);
  while (!link_ends_.empty() && link_ends_.top().key == now) {
    const uint32_t id = link_ends_.top().id;
    link_ends_.Remove(0, [&](uint32_t moved, uint32_t at) { links_[moved].end_position = at; });
    links_[id].end_position = kNone;
    EndOwnedFlows(id, ended);
    RefineFirstEnd();
  }
}

void Network::ScheduleEnd(uint32_t id) {
  const auto moved = [&](uint32_t link, uint32_t at) { links_[link].end_position = at; };
  Link& link = links_[id];
  if (link.first_finish == -kInfinity) {
    double first = kInfinity;
    for (const Pass& pass : link.passes) first = std::min(first, pass.finish);
    link.first_finish = first;
  }
  if (link.owned == 0) {
    if (link.end_position != kNone) link_ends_.Remove(link.end_position, moved);
    link.end_position = kNone;
    return;
  }
  link.end = After(now_, (link.first_finish - link.served) / loads_[id].level);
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
  if (repair_cost_ > 0) ConsiderLadder();
  if (!arrivals_.empty()) SettleArrivals();
  if (ladder_ != nullptr) SettleLadder();
  if (!alerted_.empty()) SettleLinks();
  RefineFirstEnd();
  for (const uint32_t id : started_) {
    if (flows_[id].free) free_ends_.Push(FreeEndOf(flows_[id]), id);
  }
  started_.clear();
}

}  // namespace hcclsim::internal
