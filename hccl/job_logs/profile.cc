// What can be worked out about a profile's calls and groups.
#include "hccl/job_logs/profile.h"

#include <algorithm>
#include <cmath>

#include "hccl/collectives/collectives.h"
#include "hccl/job_logs/plog_line.h"
#include "hccl/text/file.h"

namespace hcclsim::job_logs {
namespace {

bool ShowsItsCopies(OpType op) { return !Reduces(op) && !IsPointToPoint(op); }

// The files of 2023 count no SDMA transfer that reduces.
bool OmitsReducingTransfers(const Capture& capture) {
  return std::ranges::any_of(capture.calls, [&](const ProfiledCall& call) {
    return call.op().value_or(OpType::kInvalid) == OpType::kReduceScatter && !call.count &&
           call.sdma_bytes == 0 && !capture.groups.at(call.group).near_peers.empty();
  });
}

}  // namespace

absl::StatusOr<OpType> ProfiledCall::op() const {
  const std::vector<std::string_view> words = Split(name, "_");
  const std::string_view type = words.size() > 1 ? words[1] : "";
  return ParseOperator(SameName(type, "receive") ? "recv" : type);
}

std::optional<uint64_t> ProfiledCall::number() const {
  const std::vector<std::string_view> words = Split(name, "_");
  return words.size() > 4 ? Decimal(words[4]) : std::nullopt;
}

void ProfiledGroup::AddPeer(Rank peer, bool over_network) {
  (over_network ? far_peers : near_peers).insert(peer);
}

void AddTask(const CommunicationTask& task, ProfiledCall& call, ProfiledGroup& group) {
  if (task.position) group.position = task.position;
  if (!task.peer || task.peer == task.position) return;
  call.peer = task.peer;
  if (task.transport == "LOCAL") return;
  group.AddPeer(*task.peer, task.transport == "RDMA" || task.transport == "ROCE");
  // A notify over the network is a write of 4 bytes.
  if (task.bytes > (task.transport == "SDMA" ? 0 : 4)) {
    call.first_transfer = std::min(task.start, call.first_transfer.value_or(task.start));
  }
}

std::string GroupKey(std::string_view name) {
  uint32_t high = 0;
  uint32_t low = 0;
  for (const char letter : name) {
    high = high * 29 + static_cast<unsigned char>(letter);
    low = low * 131 + static_cast<unsigned char>(letter);
  }
  return std::to_string(uint64_t{high} << 32 | low);
}

GroupShape ShapeOf(std::span<const Capture> captures, const std::string& group) {
  GroupShape shape;
  Rank least = 0;
  bool spans_servers = false;
  bool has_peers = false;
  bool only_copies = false;
  for (const Capture& capture : captures) {
    const auto found = capture.groups.find(group);
    if (found == capture.groups.end()) continue;
    const ProfiledGroup& seen = found->second;
    shape.size = std::max(shape.size, static_cast<Rank>(seen.world_ranks.size()));
    bool has_collective = false;
    for (const ProfiledCall& call : capture.calls) {
      if (call.group != group) continue;
      const OpType op = call.op().value_or(OpType::kSend);
      shape.size = std::max(shape.size, call.group_size);
      has_collective |= !IsPointToPoint(op);
      only_copies |= ShowsItsCopies(op) && call.local_bytes > 0;
    }
    // A send shows one peer, which says little of the others.
    if (!has_collective) continue;
    least = std::max(least, seen.position.value_or(0) + 1);
    for (const std::set<Rank>* peers : {&seen.near_peers, &seen.far_peers}) {
      if (!peers->empty()) least = std::max(least, *peers->rbegin() + 1);
      has_peers |= !peers->empty();
    }
    spans_servers |= !seen.far_peers.empty();
    std::set<Rank> near = seen.near_peers;
    near.insert(seen.position.value_or(near.empty() ? 0 : *near.begin()));
    shape.per_server = std::max(shape.per_server, *near.rbegin() - *near.begin() + 1);
  }
  shape.stated = shape.size > 0;
  if (!shape.stated && has_peers) {
    shape.size = (least + shape.per_server - 1) / shape.per_server * shape.per_server;
  } else if (!shape.stated && only_copies && least == 1) {
    shape.size = 1;
  }
  if (!spans_servers || shape.size % std::max<Rank>(shape.per_server, 1) != 0) {
    shape.per_server = has_peers && !spans_servers ? shape.size : 0;
  }
  return shape;
}

absl::StatusOr<uint64_t> DataSizeOf(const Capture& capture, const ProfiledCall& call, Rank ranks,
                                    DataType dtype) {
  HCCLSIM_ASSIGN_OR_RETURN(const OpType op, call.op());
  const bool pair = op == OpType::kSend || op == OpType::kRecv;
  if (HasBlockCounts(op) || (HasMatrix(op) && !pair)) {
    return Invalid("a profile does not hold its counts for each rank");
  }
  const bool whole =
      pair || op == OpType::kAllReduce || op == OpType::kReduce || op == OpType::kBroadcast;
  double bytes = call.sdma_bytes + call.rdma_bytes;
  if (call.count) {
    bytes = static_cast<double>(*call.count) * SizeOf(dtype) * (whole ? 1 : ranks);
  } else if (ranks == 1) {
    bytes = call.local_bytes;
  } else {
    if (op == OpType::kAllReduce && call.sdma_bytes > 0 && OmitsReducingTransfers(capture)) {
      bytes += call.sdma_bytes;
    }
    bytes /= BusFactor(op, ranks);
  }
  const bool has_size = bytes >= 1 && bytes <= kMaxBufferBytes;
  if (!has_size) return Invalid("its size is not recorded");
  return std::max<uint64_t>(SizeOf(dtype), static_cast<uint64_t>(std::llround(bytes)));
}

}  // namespace hcclsim::job_logs
