// The links that a rank graph reports, and the channels that operators open on them.
#include "hccl/cluster/fabric.h"
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

constexpr uint64_t kMostChannelNotifies = 64;
constexpr size_t kMostChannelsOfPair = 252;

// As CommProtocol and CommTopo number them.
enum Protocol : uint8_t { kHccs = 0, kRoce = 1, kPcie = 2, kSio = 3, kUbCtp = 4, kProtocols = 10 };
enum ServerTopology : uint8_t { kMesh = 1, kOfA3 = 2, kOf310P = 3, kCustom = 5 };

Protocol ProtocolOf(LinkKind kind) {
  if (kind == LinkKind::kSio) return kSio;
  if (kind == LinkKind::kPcie) return kPcie;
  const Transport transport = TransportOf(kind);
  return transport == Transport::kSdma ? kHccs : transport == Transport::kRdma ? kRoce : kUbCtp;
}

}  // namespace

wire::Wiring Machine::WiringOfChip() const {
  switch (cluster_.chip()) {
    case Chip::k950:
      return {kCustom, {kUbCtp, kUbCtp, kRoce}, ClosPorts(cluster_.description())};
    case Chip::kA3:
      return {kOfA3, {kHccs, kHccs, kRoce}};
    case Chip::k300I:
      return {kOf310P, {kHccs, kPcie, kPcie}};
    case Chip::kIdeal:
      return {kMesh, {kHccs, kHccs, kHccs}};
    case Chip::k910A:
    case Chip::kA2:
      break;
  }
  return {kMesh, {kHccs, kRoce, kRoce}};
}

Machine::Answer Machine::Link(Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Member* member, members_.Find(request.Take()));
  const std::vector<Rank>& ranks = resources().comms[member->comm].members;
  const uint64_t src = request.Take();
  const uint64_t dst = request.Take();
  if (src == dst || std::max(src, dst) >= ranks.size()) {
    return Invalid("the ranks are {} and {}; use two different ones below {}", src, dst,
                   ranks.size());
  }
  const std::optional<LinkKind> kind =
      cluster_.fabric().KindBetween(ranks[src], ranks[dst], std::nullopt,
                                    /*over_switch=*/request.Take() != 0);
  return Message{kind ? uint64_t{ProtocolOf(*kind)} : wire::kUnset};
}

absl::StatusOr<uint64_t> Machine::OpenChannelEnd(Member& member, Rank peer, const ChannelKey& key) {
  if (!cluster_.TransportBetween(member.rank, peer)) {
    return Invalid("the cluster has no link between ranks {} and {}", member.rank, peer);
  }
  std::vector<ChannelKey>& keys =
      channel_keys_[{member.comm, std::min(member.rank, peer), std::max(member.rank, peer)}];
  const auto index = static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
  if (index == kMostChannelsOfPair) {
    return Invalid("ranks {} and {} already have {} channels, which is the most", member.rank, peer,
                   index);
  }
  if (index == keys.size()) keys.push_back(key);
  const auto tag = static_cast<uint8_t>(index);
  const auto end = std::tuple(member.comm, member.rank, peer, tag);
  if (!channel_ends_.contains(end)) {
    std::optional<uint32_t> die;
    if (key.engine == kCcuEngine) {
      if (cluster_.TransportBetween(member.rank, peer) != Transport::kUb) {
        return Invalid("no UB link joins ranks {} and {}, and the CCU can use no other",
                       member.rank, peer);
      }
      // The mesh leaves from die 1, and the Clos from die 0.
      die = key.over_switch || cluster_.ServerOf(peer) != cluster_.ServerOf(member.rank) ? 0 : 1;
      HCCLSIM_RETURN_IF_ERROR(NoteCcuRefusal(ccu_registry_.TakeChannel(member.rank, *die)));
      member.ccu_channel_dies.push_back(*die);
    }
    channel_ends_[end] = channels_.Add(
        {recorder_.builder().Connect(member.comm, member.rank, peer, tag, key.over_switch),
         member.comm, member.rank, peer, tag, 0,
         fmt::format("the channel to rank {}{}", peer, Where("acquired")), key.over_switch, die});
  }
  devices_[member.rank].channel_peers.insert(peer);
  return channel_ends_.at(end);
}

Machine::Answer Machine::AcquireChannels(Session& session, Message& request) {
  constexpr size_t kWordsInDescription = 4;
  HCCLSIM_ASSIGN_OR_RETURN(Member * member, members_.Find(request.Take()));
  const uint64_t engine = request.Take();
  HCCLSIM_RETURN_IF_ERROR(CheckEngine(engine));
  const std::vector<Rank>& ranks = resources().comms[member->comm].members;
  const std::vector<uint64_t> words = request.TakeList();
  Wait wait{"HcclChannelAcquire", member->rank};
  std::vector<decltype(channel_ends_)::key_type> other_ends;
  std::map<std::pair<Rank, ChannelKey>, uint64_t> seen;
  Message reply;
  for (size_t first = 0; first + kWordsInDescription <= words.size();
       first += kWordsInDescription) {
    const auto [position, protocol, over_switch, notifies] =
        std::tuple(words[first], words[first + 1], words[first + 2] != 0, words[first + 3]);
    if (position >= ranks.size() || position == member->position) {
      return Invalid("remoteRank is {}; use another rank below {}", position, ranks.size());
    }
    if (protocol >= kProtocols) {
      return Invalid("channelProtocol is {}; use 0 to {}", static_cast<int32_t>(protocol),
                     kProtocols - 1);
    }
    if (notifies > kMostChannelNotifies) {
      return Invalid("notifyNum is {}; use 0 to {}", notifies, kMostChannelNotifies);
    }
    const Rank peer = ranks[position];
    // Between servers there is only the switched layer. Where that is RoCE, the protocol names it.
    const bool switched = WiringOfChip().protocols[1] == kRoce ? protocol == kRoce : over_switch;
    ChannelKey key{engine, protocol,
                   switched && cluster_.ServerOf(peer) == cluster_.ServerOf(member->rank)};
    if (cluster_.chip() == Chip::k950) key.position = seen[{peer, key}]++;
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t handle, OpenChannelEnd(*member, peer, key));
    ChannelEnd& end = **channels_.Find(handle);
    end.notifies = std::max(end.notifies, notifies);
    other_ends.emplace_back(member->comm, peer, member->rank, end.tag);
    wait.peers.push_back(peer);
    reply.Put(handle);
  }
  Drive(session, member->rank);
  wait.poll = [this, &session, other_ends, reply]() -> std::optional<Answer> {
    session.wait->peers.clear();
    for (const auto& end : other_ends) {
      if (!channel_ends_.contains(end)) session.wait->peers.push_back(std::get<1>(end));
    }
    return session.wait->peers.empty() ? std::optional(reply) : std::nullopt;
  };
  session.wait = std::move(wait);
  return Message();
}

absl::StatusOr<Machine::ChannelEnd*> Machine::FindChannel(uint64_t handle, Rank rank) {
  HCCLSIM_ASSIGN_OR_RETURN(ChannelEnd * end, channels_.Find(handle));
  if (end->rank != rank) {
    return Invalid("the channel is rank {}'s, and is used on rank {}", end->rank, rank);
  }
  return end;
}

Machine::Answer Machine::StagingBuffer(Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Member* member, members_.Find(request.Take()));
  Rank owner = member->rank;
  if (const uint64_t channel = request.Take(); channel != 0) {
    HCCLSIM_ASSIGN_OR_RETURN(const ChannelEnd* end, FindChannel(channel, member->rank));
    owner = end->peer;
  }
  const uint64_t bytes = 2 * member->settings.build.buffsize;
  const Heap::Block* block =
      heap_.Place(BufferOf(recorder_.builder().CclBuffer(member->comm, owner, bytes)), bytes);
  if (block == nullptr) {
    return absl::ResourceExhaustedError("the run has used up its 4 TiB of device addresses");
  }
  return Message{block->offset, bytes};
}

}  // namespace hcclsim::runtime
