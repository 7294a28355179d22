// The members of a communicator as a grid: devices in a server, servers in a super-pod, super-pods.
//
// Where servers or super-pods differ in size, the grid uses the greatest common divisor of their
// sizes, as HCCL's NHR-HCF does, so that it is always full.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "hccl/algorithms/group.h"
#include "hccl/cluster/cluster.h"

namespace hcclsim {

class Topology {
 public:
  static constexpr size_t kLevels = 3;

  // `ranks` are the members, by position.
  Topology(const Cluster& cluster, std::span<const Rank> ranks);

  uint32_t size() const { return static_cast<uint32_t>(seat_of_.size()); }
  uint32_t extent(size_t level) const { return extents_[level]; }
  uint32_t servers() const { return servers_; }  // as they really are, as are the pods
  uint32_t pods() const { return pods_; }
  bool even() const { return even_; }
  bool in_sio_pairs() const { return in_sio_pairs_; }

  // All positions, in the order of their seats.
  std::span<const Rank> seats() const { return groups_[0]; }
  uint32_t SeatOf(Rank position) const { return seat_of_[position]; }
  Seating seating() const { return {extents_[0], extents_[0] * extents_[1], islands_}; }
  uint32_t CoordinateOf(Rank position, size_t level) const {
    return seat_of_[position] / StrideOf(level) % extents_[level];
  }
  // The positions that differ from `position` at `level` alone.
  std::span<const Rank> GroupOf(Rank position, size_t level) const;

 private:
  uint32_t StrideOf(size_t level) const {
    return level == 0 ? 1 : extents_[0] * (level == 1 ? 1 : extents_[1]);
  }
  uint32_t GroupIndex(uint32_t seat, size_t level) const {
    return seat / (StrideOf(level) * extents_[level]) * StrideOf(level) + seat % StrideOf(level);
  }

  std::array<uint32_t, kLevels> extents_ = {};
  std::array<std::vector<Rank>, kLevels> groups_;  // each level's groups, one after another
  std::vector<uint32_t> seat_of_;
  std::vector<uint32_t> islands_;
  uint32_t servers_ = 0;
  uint32_t pods_ = 0;
  bool even_ = true;
  bool in_sio_pairs_ = true;
};

}  // namespace hcclsim
