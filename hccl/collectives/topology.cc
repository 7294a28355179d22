#include "hccl/collectives/topology.h"

#include <algorithm>
#include <numeric>

namespace hcclsim {
namespace {

// Where each run of equal keys starts, and then the count.
template <typename Key>
std::vector<uint32_t> RunStarts(std::span<const Rank> seats, Key key) {
  std::vector<uint32_t> starts;
  for (uint32_t seat = 0; seat < seats.size(); ++seat) {
    if (seat == 0 || key(seats[seat]) != key(seats[seat - 1])) starts.push_back(seat);
  }
  starts.push_back(static_cast<uint32_t>(seats.size()));
  return starts;
}

uint32_t CommonDivisor(const std::vector<uint32_t>& starts) {
  return std::accumulate(starts.begin(), starts.end(), 0U, std::gcd<uint32_t, uint32_t>);
}

}  // namespace

Topology::Topology(const Cluster& cluster, std::span<const Rank> ranks) : seat_of_(ranks.size()) {
  // The two meshes of an A2 Box16 count as two servers.
  const bool has_modules = cluster.chip() == Chip::kA2;
  const auto server_of = [&](Rank position) {
    return std::pair(cluster.ServerOf(ranks[position]),
                     has_modules ? cluster.DeviceOf(ranks[position]) / 8 : 0);
  };
  std::vector<Rank> seats(ranks.size());
  std::iota(seats.begin(), seats.end(), 0);
  if (!std::ranges::is_sorted(seats, {}, server_of)) std::ranges::stable_sort(seats, {}, server_of);
  const std::vector<uint32_t> servers = RunStarts(seats, server_of);
  const std::vector<uint32_t> pods =
      RunStarts(seats, [&](Rank position) { return cluster.PodOf(ranks[position]); });
  servers_ = static_cast<uint32_t>(servers.size() - 1);
  pods_ = static_cast<uint32_t>(pods.size() - 1);
  islands_ = pods_ > 1 ? pods : servers;
  const uint32_t per_pod = CommonDivisor(pods);
  extents_ = {CommonDivisor(servers), per_pod / CommonDivisor(servers), size() / per_pod};
  even_ = extents_[0] * servers_ == size() && extents_[2] == pods_;

  for (std::vector<Rank>& groups : groups_) groups.resize(size());
  for (uint32_t seat = 0; seat < size(); ++seat) {
    const Rank position = seats[seat];
    seat_of_[position] = seat;
    for (size_t level = 0; level < kLevels; ++level) {
      groups_[level][GroupIndex(seat, level) * extents_[level] + CoordinateOf(position, level)] =
          position;
    }
    const Rank twin = seats[std::min(seat ^ 1, size() - 1)];
    in_sio_pairs_ = in_sio_pairs_ && extents_[0] % 2 == 0 &&
                    cluster.DeviceOf(ranks[position]) / 2 == cluster.DeviceOf(ranks[twin]) / 2;
  }
}

std::span<const Rank> Topology::GroupOf(Rank position, size_t level) const {
  return std::span(groups_[level])
      .subspan(size_t{GroupIndex(seat_of_[position], level)} * extents_[level], extents_[level]);
}

}  // namespace hcclsim
