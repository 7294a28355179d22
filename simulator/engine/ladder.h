// Max-min rates for dense traffic whose flows have two links each, as through one switch.
//
// The links stand in order of level, and the lower of a flow's two links owns it. A link's level
// then follows from those below it, so one climb from the lowest change settles all. Where a
// link turns out too low it sinks, and takes over its flows from the links that it passes. When
// every port sends to every other, one flow's end changes most levels, and a climb costs far less
// than the network's repairs. No flow joins a Ladder: the network hands all of its flows over, and
// takes them back.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "simulator/engine/instants.h"

namespace hcclsim::internal {

class Ladder {
 public:
  static constexpr size_t kMostLinks = INT16_MAX;

  struct Flow {
    double left = 0;  // bytes
    std::array<uint16_t, 2> links = {};
    uint32_t tag = 0;
  };

  Ladder(std::span<const double> capacities, std::span<const Flow> flows, Picoseconds now);

  // As in Network.
  void AdvanceTo(Picoseconds now, Arena<uint32_t>& ended);
  Picoseconds NextEnd() const { return next_end_; }
  bool Idle(uint32_t link) const { return link >= rungs_.size() || rungs_[link].flows == 0; }
  // Gives the number of levels that changed. After `most_steps` it gives up, with nothing; the
  // flows must then be taken back.
  std::optional<size_t> Settle(size_t most_steps);

  size_t flows() const { return flows_; }
  // The flows that have not ended, with what they have left now.
  std::vector<Flow> Flows() const;

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  // Flows are visited this many at a time, since the end of a short loop is hard to predict.
  static constexpr uint32_t kStride = 4;

  struct Rung {
    double level = 0;   // the rate of each flow that it owns
    double served = 0;  // the virtual clock: bytes that an owned flow has moved
    double first_finish = kInfinity;
    double height = 0;  // its key in `order_`
    double capacity = 0;
    uint32_t first = 0;  // its stretch of the tables of flows, with room for all that cross it
    uint32_t owned = 0;
    uint32_t flows = 0;
  };

  // What an empty slot holds: a place in `spares_` that nothing reads.
  uint16_t NoPeer(uint32_t slot) const {
    return static_cast<uint16_t>(rungs_.size() + slot % kStride);
  }
  uint32_t& OwnedWith(uint16_t owner, uint16_t peer) {
    return owned_with_[peer * rungs_.size() + owner];
  }
  void Own(uint16_t owner, uint16_t peer, double left, uint32_t tag);
  double Release(uint16_t owner, uint32_t slot);
  void FindFirstFinish(Rung& rung) const;
  void HandOver(uint16_t from, uint16_t to);

  double HeightOf(uint16_t link) const;
  void Rise(size_t place);
  size_t Sink(size_t place);
  void Climb();
  void Recount();
  void FindNextEnd();

  std::vector<Rung> rungs_;     // by link
  std::vector<double> spares_;  // by link: the capacity that the links below leave it
  std::vector<uint16_t> order_;
  // Of counts of flows. Each level waits for the one before, and a division is slow.
  std::vector<double> reciprocals_ = {0};
  std::vector<uint32_t> owned_with_;  // for each pair of links
  // For each owned flow: its other link, the owner's clock at its end, and its tag.
  std::vector<uint16_t> peers_;
  std::vector<double> finishes_;
  std::vector<uint32_t> tags_;
  std::vector<uint32_t> ending_;  // the places in `order_` where flows end at `next_end_`
  size_t settled_ = 0;            // the places before this one are right
  size_t flows_;
  size_t rounds_ = 0;
  size_t steps_ = 0;    // of this round
  size_t changes_ = 0;  // of level, in this round
  Picoseconds now_;
  Picoseconds served_at_;
  Picoseconds next_end_ = kNever;
};

}  // namespace hcclsim::internal
