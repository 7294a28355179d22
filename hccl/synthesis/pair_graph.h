// The cluster as synthesis sees it: which members can exchange data, and what that costs.
#pragma once

#include <span>
#include <vector>

#include "hccl/cluster/cluster.h"

namespace hcclsim::synthesis {

// Which of the peers behind a switch a member talks to. Each value includes the ones before it.
enum class Reach : uint8_t {
  kRing,      // the next member
  kNext,      // one peer at each distance
  kDoubling,  // the peers 1, 2, 4, ... places away
  kAll,
};

struct LinkUse {
  uint32_t link = 0;
  float us_per_byte = 0;
};

// One direction between two members.
struct Pair {
  Rank from = 0;
  Rank to = 0;
  bool over_switch = false;  // RoCE, beside the direct link of the two
  Reach reach = Reach::kAll;
  uint16_t uses = 0;
  uint32_t first_use = 0;
  float transfer_us = 0;   // for each transfer, before its first byte
  float handshake_us = 0;  // for each step in which the pair has a transfer
};

class PairGraph {
 public:
  struct Setting {
    ExpansionMode mode = ExpansionMode::kHost;
    // For a reduction, which runs backwards: each pair gets the costs of a reduce the other way.
    bool mirrored = false;

    friend bool operator==(const Setting&, const Setting&) = default;
  };

  // Fails if the members are not connected, or if the chip has too few notifies for any plan.
  static absl::StatusOr<PairGraph> Create(const Cluster& cluster, std::span<const Rank> ranks,
                                          Setting setting);

  Rank members() const { return static_cast<Rank>(first_pairs_.size() - 1); }
  uint32_t links() const { return links_; }
  std::span<const Pair> pairs() const { return pairs_; }
  uint32_t IdOf(const Pair& pair) const { return static_cast<uint32_t>(&pair - pairs_.data()); }
  std::span<const Pair> PairsFrom(Rank member, Reach reach) const {
    return {pairs_.data() + first_pairs_[member], counts_[member][static_cast<size_t>(reach)]};
  }
  // The first is the pair's own stream, whose rate no other pair shares.
  std::span<const LinkUse> UsesOf(const Pair& pair) const {
    return {uses_.data() + pair.first_use, pair.uses};
  }
  // Those that connect all members within the chip's notifies, and differ; in order, and not empty.
  std::span<const Reach> reaches() const { return reaches_; }
  // The widest of them that gives a member few peers, if there is one.
  Reach SparseReach() const {
    const bool drops_all = reaches_.size() > 1 && reaches_.back() == Reach::kAll;
    return reaches_.end()[drops_all ? -2 : -1];
  }
  // In bytes a microsecond, of each link that leaves `member`. Links are full duplex.
  std::span<const double> PortRatesOf(Rank member) const { return port_rates_[member]; }
  size_t CountPairs(Reach reach) const;
  // The most peers that a member may send to in one step, and also receive from.
  uint32_t most_peers() const { return most_peers_; }
  double fork_us() const { return fork_us_; }  // to start and join the stream of one more peer

 private:
  class Maker;

  std::vector<Pair> pairs_;  // by `from`, then by `reach`
  std::vector<LinkUse> uses_;
  std::vector<uint32_t> first_pairs_ = {0};
  std::vector<std::array<uint32_t, 4>> counts_;
  std::vector<std::vector<double>> port_rates_;
  uint32_t links_ = 0;
  std::vector<Reach> reaches_;
  uint32_t most_peers_ = 0;
  double fork_us_ = 0;
};

}  // namespace hcclsim::synthesis
