// Max-min rates solved anew at every instant, by progressive filling, for flows of two links each.
//
// When every port of a switch sends to every other, one flow's end moves the bottleneck of hundreds
// more, and repairing their books costs more than this does. No flow joins a Refill: the network
// hands all of its flows over, and takes them back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simulator/engine/instants.h"

namespace hcclsim::internal {

class Refill {
 public:
  static constexpr size_t kMostLinks = UINT16_MAX;

  struct Flow {
    double left = 0;  // bytes
    double rate = 0;
    std::array<uint16_t, 2> links = {};
    uint32_t tag = 0;
  };

  Refill(std::vector<double> capacities, std::vector<Flow> flows, Picoseconds now);

  // As in Network.
  void AdvanceTo(Picoseconds now, Arena<uint32_t>& ended);
  void Settle();
  Picoseconds NextEnd() const { return next_end_; }
  bool Idle(uint32_t link) const { return link >= peers_.size() || peers_[link].empty(); }

  size_t flows() const { return flows_.size(); }
  // The flows that have not ended, with what they have left now.
  std::vector<Flow> TakeFlows() &&;

 private:
  // What a link has left for its flows whose rate is still rising.
  struct Share {
    double spare = 0;
    double flows = 0;
  };

  double FindLowest(size_t first);
  void FillLevels();
  void FindNextEnd();

  std::vector<double> capacities_;
  std::vector<Flow> flows_;
  std::vector<std::vector<uint16_t>> peers_;  // for each flow on a link, its other link
  std::vector<Share> shares_;
  std::vector<double> levels_;    // infinite for a link that holds no flow back
  std::vector<uint16_t> order_;   // links, in the order in which they filled last time
  std::vector<uint32_t> lowest_;  // positions in `order_`
  std::vector<uint32_t> ending_;  // the flows that end at `next_end_`
  Picoseconds now_;
  Picoseconds counted_at_;  // when Flow::left held
  Picoseconds next_end_ = kNever;
};

}  // namespace hcclsim::internal
