#include "hccl/synthesis/pair_graph.h"

#include <algorithm>

#include "hccl/cluster/fabric.h"

namespace hcclsim::synthesis {
namespace {

constexpr double kUnlimitedRate = 1e9;
constexpr uint64_t kMostPeersInStep = 31;  // with the copies beside them, one count notify's bits
constexpr uint64_t kNotifiesOfPeer = 4;
constexpr uint64_t kNotifiesOfWorker = 2;
constexpr size_t kFewPeers = 8;

double RateOrUnlimited(double rate) { return rate > 0 ? rate : kUnlimitedRate; }
float MicrosecondsPerByte(double rate) { return static_cast<float>(1e-3 / rate); }

std::span<const Hop> LinksOf(const Route& route) {
  const auto memory =
      std::ranges::find(route, LinkKind::kMemory, [](const Hop& hop) { return hop.link.kind; });
  return {route.begin(), memory};
}

double SlowestRate(const Route& route) {
  double rate = kUnlimitedRate;
  for (const Hop& hop : route) rate = std::min(rate, hop.rate);
  return rate;
}

}  // namespace

class PairGraph::Maker {
 public:
  Maker(const Cluster& cluster, std::span<const Rank> ranks, Setting setting)
      : cluster_(cluster),
        ranks_(ranks),
        setting_(setting),
        size_(static_cast<Rank>(ranks.size())) {}

  absl::StatusOr<PairGraph> Make() && {
    const bool spare_roce = HasSpareRoce();
    for (Rank from = 0; from < size_; ++from) AddPairsFrom(from, spare_roce);
    const Limits& limits = cluster_.limits();
    graph_.most_peers_ = static_cast<uint32_t>(std::clamp<uint64_t>(
        std::min(limits.streams - 1, limits.notifies / (4 * kNotifiesOfWorker)), 1,
        kMostPeersInStep));
    graph_.fork_us_ = cluster_.chip() == Chip::k950 ? 0 : 2 * mode_.ForkMicroseconds();
    if (const Rank apart = FirstUnreached(Reach::kAll); apart != size_) {
      return absl::FailedPreconditionError(fmt::format(
          "synth needs a connected cluster, and no chain of links joins ranks {} and {}", ranks_[0],
          ranks_[apart]));
    }
    for (const Reach reach : {Reach::kRing, Reach::kNext, Reach::kDoubling, Reach::kAll}) {
      const bool is_new = graph_.reaches_.empty() ||
                          graph_.CountPairs(reach) > graph_.CountPairs(graph_.reaches_.back());
      if (is_new && FirstUnreached(reach) == size_ && Notifies(reach) <= limits.notifies) {
        graph_.reaches_.push_back(reach);
      }
    }
    if (graph_.reaches_.empty()) {
      return absl::ResourceExhaustedError(
          fmt::format("synth needs up to {} notifies on a device of this cluster, which has {}",
                      Notifies(Reach::kDoubling), limits.notifies));
    }
    return std::move(graph_);
  }

 private:
  // The pairs of one member that leave by the same link and are equally far.
  struct Class {
    uint64_t first_link = 0;
    uint32_t distance = 0;
    std::vector<uint32_t> pairs;  // in the order of their peers, from the next member round
  };

  // With several servers, the ranks of the others already keep a RoCE port busy.
  bool HasSpareRoce() const {
    const auto with_first = [&](Rank rank) {
      return cluster_.ServerOf(rank) == cluster_.ServerOf(ranks_[0]);
    };
    return (cluster_.chip() == Chip::kA2 || cluster_.chip() == Chip::k910A) &&
           setting_.mode != ExpansionMode::kAiv && description_.graph.empty() &&
           std::ranges::all_of(ranks_, with_first);
  }

  void AddPairsFrom(Rank from, bool spare_roce) {
    classes_.clear();
    graph_.port_rates_.emplace_back();
    distances_.assign(size_, UINT32_MAX);
    for (Rank offset = 1; offset < size_; ++offset) {
      const Rank to = (from + offset) % size_;
      const Rank sender = ranks_[setting_.mirrored ? to : from];
      const Rank receiver = ranks_[setting_.mirrored ? from : to];
      const Path path = cluster_.fabric().PathBetween(sender, receiver, std::nullopt);
      distances_[offset] = AddPair({from, to}, path);
      if (spare_roce && path.kind != LinkKind::kRoce) {
        AddPair({from, to, true},
                cluster_.fabric().PathBetween(sender, receiver, Transport::kRdma));
      }
    }
    for (const Class& peers : classes_) SetReaches(peers);
    const auto own = std::span(graph_.pairs_).subspan(graph_.first_pairs_.back());
    if (!own.empty() && own[0].to == (from + 1) % size_) own[0].reach = Reach::kRing;
    std::ranges::stable_sort(own, {}, &Pair::reach);
    auto& counts = graph_.counts_.emplace_back();
    for (size_t reach = 0; reach < counts.size(); ++reach) {
      counts[reach] = static_cast<uint32_t>(
          std::ranges::upper_bound(own, static_cast<Reach>(reach), {}, &Pair::reach) - own.begin());
    }
    graph_.first_pairs_.push_back(static_cast<uint32_t>(graph_.pairs_.size()));
  }

  // Gives the pair's distance.
  uint32_t AddPair(Pair pair, const Path& path) {
    if (path.routes.empty()) return UINT32_MAX;
    const LinkFigures& figures = description_.link(path.kind);
    const bool roce = path.kind == LinkKind::kRoce;
    const bool pulls_with_barrier = TransportOf(path.kind) == Transport::kSdma &&
                                    cluster_.chip() != Chip::kIdeal && cluster_.chip() != Chip::kA3;
    const int signals = roce ? 3 : pulls_with_barrier ? 4 : 2;
    pair.handshake_us = static_cast<float>(
        signals * (SignalMicroseconds(description_, mode_, path.kind) + 2 * mode_.task_us));
    pair.transfer_us = static_cast<float>(figures.latency_us + mode_.task_us);
    pair.first_use = static_cast<uint32_t>(graph_.uses_.size());
    AddUses(path);
    pair.uses = static_cast<uint16_t>(graph_.uses_.size() - pair.first_use);

    const std::span<const Hop> links = LinksOf(path.routes[0]);
    const Hop own_end = links.empty() ? Hop() : setting_.mirrored ? links.back() : links.front();
    const auto distance = static_cast<uint32_t>(links.size() + (roce ? 1 : 0));
    auto known = std::ranges::find_if(classes_, [&](const Class& peers) {
      return peers.first_link == own_end.link.key() && peers.distance == distance;
    });
    if (known == classes_.end()) {
      if (std::ranges::count(classes_, own_end.link.key(), &Class::first_link) == 0) {
        const size_t own_use = pair.uses == 1 ? 0 : setting_.mirrored ? links.size() : 1;
        graph_.port_rates_.back().push_back(1 / double{graph_.UsesOf(pair)[own_use].us_per_byte});
      }
      known = classes_.insert(known, {own_end.link.key(), distance});
    }
    known->pairs.push_back(static_cast<uint32_t>(graph_.pairs_.size()));
    graph_.pairs_.push_back(pair);
    return distance;
  }

  // A transfer is spread over its routes in proportion to their rates.
  void AddUses(const Path& path) {
    double rate = 0;
    for (const Route& route : path.routes) rate += SlowestRate(route);
    const double peak =
        std::min(rate, RateOrUnlimited(mode_.StreamRateOn(description_.link(path.kind)))) *
        (setting_.mirrored ? description_.reduce_efficiency : 1);
    graph_.uses_.push_back({graph_.links_++, MicrosecondsPerByte(peak)});
    const bool direct = path.routes.size() == 1 && LinksOf(path.routes[0]).size() == 1;
    if (direct && description_.routes.empty()) return;
    for (const Route& route : path.routes) {
      for (const Hop& hop : LinksOf(route)) {
        const auto [entry, added] = link_ids_.try_emplace(hop.link.key(), graph_.links_);
        graph_.links_ += added ? 1 : 0;
        graph_.uses_.push_back(
            {entry->second, MicrosecondsPerByte(hop.rate * rate / SlowestRate(route))});
      }
    }
  }

  // The members that are nearer than `peers` form a run, such as a server. A member talks to those
  // that have its own place in other runs, so that every member is picked equally often.
  void SetReaches(const Class& peers) {
    size_t place = 0;
    while (place + 1 < size_ && distances_[size_ - 1 - place] < peers.distance) ++place;
    size_t run = place + 1;
    while (run < size_ && distances_[run - place] < peers.distance) ++run;
    const size_t count = peers.pairs.size();
    const auto pair_at = [&](size_t index) -> Pair& {
      return graph_.pairs_[peers.pairs[index % count]];
    };
    for (size_t index = 0; count <= kFewPeers && index < count; ++index) {
      pair_at(index).reach = Reach::kDoubling;
    }
    for (size_t runs = 2; (runs - 1) * run < count; runs *= 2) {
      pair_at(place + (runs - 1) * run).reach = Reach::kDoubling;
    }
    pair_at(place).reach = Reach::kNext;
  }

  // A member that member 0 cannot reach, or that cannot reach it; or else `size_`.
  Rank FirstUnreached(Reach reach) const {
    for (const bool outwards : {true, false}) {
      std::vector<bool> reached(size_);
      reached[0] = true;
      for (Rank count = 1, before = 0; count > before && count < size_;) {
        before = count;
        for (Rank turn = 0; turn < size_; ++turn) {
          for (const Pair& pair : graph_.PairsFrom(outwards ? turn : size_ - 1 - turn, reach)) {
            const auto [near, far] =
                outwards ? std::pair(pair.from, pair.to) : std::pair(pair.to, pair.from);
            if (!reached[near] || reached[far]) continue;
            reached[far] = true;
            ++count;
          }
        }
      }
      const auto first = std::find(reached.begin(), reached.end(), false);
      if (first != reached.end()) return static_cast<Rank>(first - reached.begin());
    }
    return size_;
  }

  // The most that one member can need, also in an AllReduce, which uses its pairs both ways.
  uint64_t Notifies(Reach reach) const {
    std::vector<uint64_t> ends(size_);
    for (Rank member = 0; member < size_; ++member) {
      for (const Pair& pair : graph_.PairsFrom(member, reach)) {
        ++ends[pair.from];
        ++ends[pair.to];
      }
    }
    uint64_t peers = 0;
    for (Rank member = 0; member < size_; ++member) {
      peers = std::max<uint64_t>(
          peers, std::min<uint64_t>(ends[member], graph_.PairsFrom(member, Reach::kAll).size()));
    }
    return kNotifiesOfPeer * peers +
           kNotifiesOfWorker * std::min<uint64_t>(peers, graph_.most_peers_);
  }

  const Cluster& cluster_;
  std::span<const Rank> ranks_;
  Setting setting_;
  Rank size_;
  const ClusterDescription& description_ = cluster_.description();
  const ModeFigures& mode_ = description_.mode(setting_.mode);
  PairGraph graph_;
  absl::flat_hash_map<uint64_t, uint32_t> link_ids_;
  // Of the member whose pairs are being added.
  std::vector<Class> classes_;
  std::vector<uint32_t> distances_;  // by the peer's offset
};

absl::StatusOr<PairGraph> PairGraph::Create(const Cluster& cluster, std::span<const Rank> ranks,
                                            Setting setting) {
  return Maker(cluster, ranks, setting).Make();
}

size_t PairGraph::CountPairs(Reach reach) const {
  size_t pairs = 0;
  for (Rank member = 0; member < members(); ++member) pairs += PairsFrom(member, reach).size();
  return pairs;
}

}  // namespace hcclsim::synthesis
