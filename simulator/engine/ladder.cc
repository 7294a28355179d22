#include "simulator/engine/ladder.h"

namespace hcclsim::internal {
namespace {

constexpr size_t kRoundsPerRecount = 256;
// Links of nearly one level often sink one after another. So a climb goes on for this many places
// before it starts again from where one has sunk to.
constexpr size_t kPlacesAfterSinking = 3;

}  // namespace

Ladder::Ladder(std::span<const double> capacities, std::span<const Flow> flows, Picoseconds now)
    : rungs_(capacities.size()),
      spares_(capacities.size() + kStride),
      owned_with_(capacities.size() * capacities.size()),

      flows_(flows.size()),
      now_(now),
      served_at_(now) {
  for (const Flow& flow : flows) {
    for (const uint16_t link : flow.links) ++rungs_[link].flows;
  }
  uint32_t slots = 0;
  for (size_t link = 0; link < rungs_.size(); ++link) {
    Rung& rung = rungs_[link];
    if (rung.flows == 0) continue;
    rung.capacity = spares_[link] = capacities[link];
    rung.height = rung.capacity / rung.flows;
    rung.first = std::exchange(slots, slots + (rung.flows + kStride - 1) / kStride * kStride);
    order_.push_back(static_cast<uint16_t>(link));
    while (reciprocals_.size() <= rung.flows) {
      reciprocals_.push_back(1 / static_cast<double>(reciprocals_.size()));
    }
  }
  peers_.resize(slots);
  for (uint32_t slot = 0; slot < slots; ++slot) peers_[slot] = NoPeer(slot);
  finishes_.resize(slots);
  tags_.resize(slots);
  const auto key = [&](uint16_t link) { return std::pair(rungs_[link].height, link); };
  std::ranges::sort(order_, {}, key);
  for (const Flow& flow : flows) {
    const size_t owner = key(flow.links[0]) < key(flow.links[1]) ? 0 : 1;
    Own(flow.links[owner], flow.links[1 - owner], flow.left, flow.tag);
  }
}

inline void Ladder::Own(uint16_t owner, uint16_t peer, double left, uint32_t tag) {
  Rung& rung = rungs_[owner];
  const uint32_t slot = rung.first + rung.owned++;
  peers_[slot] = peer;
  finishes_[slot] = rung.served + left;
  tags_[slot] = tag;
  rung.first_finish = std::min(rung.first_finish, finishes_[slot]);
  spares_[peer] -= rung.level;
  ++OwnedWith(owner, peer);
}

// Puts the owner's last flow in `slot`, and gives the finish of the one that was there.
inline double Ladder::Release(uint16_t owner, uint32_t slot) {
  Rung& rung = rungs_[owner];
  const uint32_t last = rung.first + --rung.owned;
  spares_[peers_[slot]] += rung.level;
  --OwnedWith(owner, peers_[slot]);
  peers_[slot] = peers_[last];
  peers_[last] = NoPeer(last);
  tags_[slot] = tags_[last];
  return std::exchange(finishes_[slot], finishes_[last]);
}

void Ladder::FindFirstFinish(Rung& rung) const {
  double first = kInfinity;
  for (uint32_t slot = rung.first; slot < rung.first + rung.owned; ++slot) {
    first = std::min(first, finishes_[slot]);
  }
  rung.first_finish = first;
}

inline void Ladder::HandOver(uint16_t from, uint16_t to) {
  Rung& rung = rungs_[from];
  for (uint32_t slot = rung.first + rung.owned; OwnedWith(from, to) > 0;) {
    while (peers_[--slot] != to) continue;
    const uint32_t tag = tags_[slot];
    const double finish = Release(from, slot);
    Own(to, from, finish - rung.served, tag);
    if (finish == rung.first_finish) FindFirstFinish(rung);
  }
}

// The level that a link would have where it stands. One that owns no flow belongs at the top,
// unless it is asked for more than it has.
inline double Ladder::HeightOf(uint16_t link) const {
  const Rung& rung = rungs_[link];
  if (rung.owned > 0) return spares_[link] * reciprocals_[rung.owned];
  return spares_[link] < rung.capacity * (1 - kRateSlack) ? -kInfinity : kInfinity;
}

// Moves a link that has lost a flow above those that were lower than it now is. They would each
// sink past it anyway, at a higher cost.
void Ladder::Rise(size_t place) {
  const uint16_t link = order_[place];
  double height = HeightOf(link);
  for (; place + 1 < order_.size() && rungs_[order_[place + 1]].height * kRateSlack < height;
       ++place) {
    const uint16_t passed = order_[place] = order_[place + 1];
    if (OwnedWith(link, passed) == 0) continue;
    HandOver(link, passed);
    height = HeightOf(link);
  }
  order_[place] = link;
  rungs_[link].height = height;
}

void Ladder::AdvanceTo(Picoseconds now, Arena<uint32_t>& ended) {
  now_ = now;
  if (now != next_end_) return;
  const auto elapsed = static_cast<double>(now - std::exchange(served_at_, now));
  for (const uint16_t link : order_) rungs_[link].served += rungs_[link].level * elapsed;
  for (const uint32_t place : ending_) {
    const uint16_t link = order_[place];
    Rung& rung = rungs_[link];
    const double reached = std::max(rung.first_finish, rung.served + rung.level / 2);
    for (uint32_t slot = rung.first + rung.owned; slot-- > rung.first;) {
      if (finishes_[slot] > reached) continue;
      ended.push_back(tags_[slot]);
      --rungs_[peers_[slot]].flows;
      --rung.flows;
      --flows_;
      Release(link, slot);
    }
    FindFirstFinish(rung);
  }
  settled_ = ending_.front();
  next_end_ = kNever;
  for (; flows_ > 0 && !ending_.empty(); ending_.pop_back()) Rise(ending_.back());
}

// Moves the link at `place` below all that are higher. Gives the place above its new one if it took
// flows from them, and otherwise the top.
inline size_t Ladder::Sink(size_t place) {
  const uint16_t link = order_[place];
  const uint32_t owned = rungs_[link].owned;
  double height = rungs_[link].height;
  for (; place > 0 && height * kRateSlack < rungs_[order_[place - 1]].height; --place, ++steps_) {
    const uint16_t passed = order_[place] = order_[place - 1];
    if (OwnedWith(passed, link) == 0) continue;
    HandOver(passed, link);
    height = HeightOf(link);
  }
  order_[place] = link;
  rungs_[link].height = height;
  return rungs_[link].owned > owned ? place + 1 : order_.size();
}

// Works out the levels from `settled_` up, as far as the top or a little past a link that sinks.
void Ladder::Climb() {
  const size_t top = order_.size();
  const size_t bottom = std::exchange(settled_, top);
  double* const spares = spares_.data();
  double below = bottom > 0 ? rungs_[order_[bottom - 1]].height : 0;
  size_t stop = top;
  size_t changes = 0;
  for (size_t place = bottom; place < stop; ++place) {
    const uint16_t link = order_[place];
    Rung& rung = rungs_[link];
    rung.height = HeightOf(link);
    if (rung.height * kRateSlack >= below) [[likely]] {
      below = rung.height;
    } else if (const size_t unsettled = Sink(place); unsettled < top) {
      settled_ = std::min(settled_, unsettled);
      stop = std::min(top, place + kPlacesAfterSinking);
    }
    if (rung.owned == 0 || rung.height == rung.level) continue;
    const double change = rung.height - rung.level;
    rung.level = rung.height;
    const uint16_t* const end = &peers_[rung.first] + rung.owned;
    for (const uint16_t* peer = &peers_[rung.first]; peer < end; peer += kStride) {
      for (uint32_t index = 0; index < kStride; ++index) spares[peer[index]] -= change;
    }
    ++changes;
  }
  steps_ += stop - bottom;
  changes_ += changes;
}

// Sums drift.
void Ladder::Recount() {
  std::erase_if(order_, [&](uint16_t link) { return rungs_[link].flows == 0; });
  for (const uint16_t link : order_) {
    spares_[link] = rungs_[link].capacity;
    rungs_[link].level = 0;
  }
  settled_ = 0;
}

std::optional<size_t> Ladder::Settle(size_t most_steps) {
  if (++rounds_ % kRoundsPerRecount == 0) Recount();
  for (steps_ = changes_ = 0; settled_ < order_.size(); Climb()) {
    if (steps_ >= most_steps) return std::nullopt;
  }
  FindNextEnd();
  return changes_;
}

void Ladder::FindNextEnd() {
  // A picosecond above the shortest time that any flow needs. Infinity times 0 would be no number.
  double bar = 1e300;
  for (uint32_t place = 0; place < order_.size(); ++place) {
    const Rung& rung = rungs_[order_[place]];
    const double left = rung.first_finish - rung.served;
    if (left > bar * rung.level) [[likely]] {
      continue;
    }
    bar = std::min(bar, left / rung.level + 1);
    const Picoseconds end = After(now_, left / rung.level);
    if (end < next_end_) ending_.clear();
    next_end_ = std::min(next_end_, end);
    if (end == next_end_) ending_.push_back(place);
  }
}

std::vector<Ladder::Flow> Ladder::Flows() const {
  std::vector<Flow> flows;
  flows.reserve(flows_);
  for (const uint16_t link : order_) {
    const Rung& rung = rungs_[link];
    const double served = rung.served + rung.level * static_cast<double>(now_ - served_at_);
    for (uint32_t slot = rung.first; slot < rung.first + rung.owned; ++slot) {
      flows.push_back({finishes_[slot] - served, {link, peers_[slot]}, tags_[slot]});
    }
  }
  return flows;
}

}  // namespace hcclsim::internal
