// Works out the levels of the network's links after a change, lowest first.
//
// The order saves work, and need not be exact. Where many links change at every instant, a heap of
// them all would cost more than the sums. So the owners that changed lately are kept sorted, and
// each round walks through them. The heap holds only the alerted links: those that are not ahead in
// that walk, and those whose turn cannot wait because a guest has become too fast.
#include <bit>

#include "simulator/engine/network.h"

namespace hcclsim::internal {
namespace {

constexpr size_t kMostRecent = 2048;
constexpr uint32_t kRoundsKept = 8;  // without a change

// Positive floats sort as their bits do.
uint64_t Keyed(double level, uint32_t link) {
  return uint64_t{std::bit_cast<uint32_t>(static_cast<float>(level))} << 32 | link;
}
uint32_t LinkOf(uint64_t key) { return static_cast<uint32_t>(key); }

}  // namespace

// About the level that a link will have, or the one that it has if that is lower.
inline uint64_t Network::Urgency(uint32_t id) const {
  const Link& link = links_[id];
  const Load& load = loads_[id];
  const double even =
      link.capacity / std::max(1.0, static_cast<double>(link.owned + link.guests.size()));
  if (link.owned == 0) return Keyed(even, id);
  return Keyed(std::min(load.level, std::max(even, load.spare / link.owned)), id);
}

// The level at which the owned flows, and the guests held to it, fill the link; infinite if nothing
// does. Leaves those guests in `candidates_`.
double Network::FillLevel(uint32_t id) {
  const Link& link = links_[id];
  Load& load = loads_[id];
  double level = link.capacity / static_cast<double>(link.owned + link.guests.size());
  if (link.owned > 0) level = std::max(level, load.spare / link.owned);
  const double bar = level * kRateSlack;
  double slower = 0;
  double fastest = 0;
  double sum = 0;
  candidates_.clear();
  for (const Guest& guest : link.guests) {
    const double rate =
        guest.owner == kFree ? flows_[flow_of_[guest.crossing]].peak : loads_[guest.owner].level;
    if (rate > bar) [[unlikely]] {
      __builtin_prefetch(&crossings_[guest.crossing]);
      Candidate& candidate = candidates_.emplace_back();
      candidate.rate = rate;
      candidate.guest = guest;
      sum += rate;
    } else {
      slower += rate;
      fastest = fastest > rate ? fastest : rate;
    }
  }
  load.spare = link.capacity - slower - sum;
  const bool fits = link.owned == 0 && slower + sum <= link.capacity * kRateSlack;
  // Newton's method from below, which ends once no more guests turn out to be slower.
  for (size_t held = 0; held != link.owned + candidates_.size();) {
    held = link.owned + candidates_.size();
    level = fits || held == 0 ? kInfinity : (link.capacity - slower) / static_cast<double>(held);
    size_t kept = 0;
    for (const Candidate& candidate : candidates_) {
      if (candidate.rate > level * kRateSlack) {
        candidates_[kept++] = candidate;
      } else {
        slower += candidate.rate;
        fastest = std::max(fastest, candidate.rate);
      }
    }
    candidates_.resize(kept);
  }
  load.fastest = fastest;
  return link.owned + candidates_.size() > 0 ? level : kInfinity;
}

[[gnu::always_inline]] inline void Network::SettleLink(uint32_t id) {
  SyncClock(id);
  const uint32_t owned = links_[id].owned;
  if (owned == 0) links_[id].served = 0;
  const bool takes_over = loads_[id].spare < loads_[id].fastest * WeightOf(links_[id]);
  double level = kInfinity;
  if (takes_over) {
    level = FillLevel(id);
  } else if (owned > 0) {
    level = loads_[id].spare / owned;
  }
  const double old_level = loads_[id].level;
  if (level != kInfinity &&
      (owned == 0 || level > old_level * kRateSlack || old_level > level * kRateSlack)) {
    loads_[id].level = level;
    const double change = level - old_level;
    for (const uint32_t other : links_[id].passed_links) AddLoad(other, change, level);
  }
  repair_cost_ += 50 + 2 * links_[id].passes.size();
  if (takes_over) {
    repair_cost_ += 3 * links_[id].guests.size() + 100 * candidates_.size();
    loads_[id].weight = kAlerted;
    for (const Candidate& candidate : candidates_) TakeOver(id, candidate);
  }
  Link& link = links_[id];
  link.settled_spare = loads_[id].spare;
  loads_[id].weight = link.owned > 0 ? kAnyChange : WeightOf(link);
  if (link.owned > 0 && (link.rounds_left > 0 || recent_.size() < kMostRecent)) {
    if (link.rounds_left == 0) recent_.push_back(id);
    link.rounds_left = kRoundsKept;
  }
  ScheduleEnd(id);
}

void Network::SettleLinks() {
  const size_t recent = recent_.size();
  for (const uint64_t key : recent_) {
    double& weight = loads_[LinkOf(key)].weight;
    if (weight == kAnyChange) weight = WeightOf(links_[LinkOf(key)]);
  }
  for (size_t next = 0;;) {
    for (const uint32_t link : alerted_) unsettled_.Push(Urgency(link));
    alerted_.clear();
    uint32_t id = 0;
    if (!unsettled_.empty() && (next == recent || unsettled_.top() <= recent_[next])) {
      id = LinkOf(unsettled_.Pop());
    } else if (next < recent) {
      id = LinkOf(recent_[next++]);
      Load& load = loads_[id];
      if (load.weight == kAlerted || links_[id].owned == 0) continue;
      if (load.spare == links_[id].settled_spare) {
        load.weight = kAnyChange;
        continue;
      }
    } else {
      break;
    }
    SettleLink(id);
  }
  SortRecent();
}

// By insertion, since few links change places in a round.
void Network::SortRecent() {
  size_t kept = 0;
  size_t moves = 0;
  for (const uint64_t old_key : recent_) {
    const uint32_t id = LinkOf(old_key);
    Link& link = links_[id];
    link.rounds_left = link.owned > 0 ? link.rounds_left - 1 : 0;
    if (link.rounds_left == 0) continue;
    const uint64_t key = Keyed(loads_[id].level, id);
    size_t place = kept++;
    for (; place > 0 && key < recent_[place - 1] && moves < 32 * recent_.size(); --place, ++moves) {
      recent_[place] = recent_[place - 1];
    }
    recent_[place] = key;
  }
  const bool gave_up = moves == 32 * recent_.size();
  recent_.resize(kept);
  if (gave_up) std::ranges::sort(recent_);
}

}  // namespace hcclsim::internal
