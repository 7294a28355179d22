#include "hccl/workload/workload.h"

#include <algorithm>
#include <numeric>

#include "hccl/text/json.h"

namespace hcclsim {
namespace {

absl::Status CheckRanks(std::vector<Rank> listed, Rank ranks) {
  std::ranges::sort(listed);
  if (!listed.empty() && listed.back() >= ranks) {
    return Invalid("there is no rank {}; use 0 to {}", listed.back(), ranks - 1);
  }
  if (const auto twice = std::ranges::adjacent_find(listed); twice != listed.end()) {
    return Invalid("rank {} is listed twice; list it once", *twice);
  }
  return absl::OkStatus();
}

absl::Status CheckStream(uint32_t stream) {
  return stream < Workload::kMostStreams
             ? absl::OkStatus()
             : Invalid("stream is {}; use 0 to {}", stream, Workload::kMostStreams - 1);
}

}  // namespace

absl::StatusOr<Workload> Workload::Create(Rank ranks) {
  if (ranks == 0 || ranks > kMaxRanks) return Invalid("ranks is {}; use 1 to {}", ranks, kMaxRanks);
  std::vector<Rank> all(ranks);
  std::iota(all.begin(), all.end(), 0);
  Workload workload;
  HCCLSIM_RETURN_IF_ERROR(workload.AddComm("world", std::move(all)).status());
  return workload;
}

absl::StatusOr<CommId> Workload::AddComm(std::string name, std::vector<Rank> members) {
  const std::string place = "communicator " + Quoted(name);
  if (comm_ids_.contains(name)) {
    return name == "world" && members == comms_[0].members
               ? absl::StatusOr<CommId>(0)
               : Invalid("{} already exists; use another name", place);
  }
  if (members.empty()) return Invalid("{} has no ranks; give it at least one", place);
  if (!comms_.empty()) HCCLSIM_RETURN_IF_ERROR(At(place, CheckRanks(members, ranks())));
  const auto id = static_cast<CommId>(comms_.size());
  for (Rank position = 0; position < members.size(); ++position) {
    positions_[{id, members[position]}] = position;
  }
  comm_ids_[name] = id;
  comms_.push_back({std::move(name), std::move(members)});
  return id;
}

absl::StatusOr<CommId> Workload::FindComm(std::string_view name) const {
  if (const auto found = comm_ids_.find(std::string(name)); found != comm_ids_.end()) {
    return found->second;
  }
  if (SameName(name, "world")) return 0;
  std::vector<std::string_view> names;
  names.reserve(comms_.size());
  for (const Communicator& comm : comms_) names.push_back(comm.name);
  const std::optional<std::string_view> meant = NearMiss(name, names);
  return Invalid(
      "there is no communicator {}; {}", Quoted(name),
      meant ? "did you mean " + Quoted(*meant) + "?" : "use \"world\" or one from \"comms\"");
}

absl::Status Workload::Add(Action action, Placement placement) {
  if (placement.comm >= comms_.size()) {
    return Invalid("there is no communicator {}; use 0 to {}", placement.comm, comms_.size() - 1);
  }
  const Communicator& comm = comms_[placement.comm];
  HCCLSIM_RETURN_IF_ERROR(CheckRanks(placement.ranks, ranks()));
  HCCLSIM_RETURN_IF_ERROR(CheckStream(placement.stream));
  for (const Rank rank : placement.ranks) {
    if (!positions_.contains({placement.comm, rank})) {
      return Invalid("rank {} is not in the communicator {}", rank, Quoted(comm.name));
    }
  }
  const auto* compute = std::get_if<Compute>(&action);
  if (placement.launch.value_or(0) < 0 || (compute != nullptr && compute->time < 0)) {
    return Invalid("a time is negative; use 0 or more");
  }
  if (const auto* wait = std::get_if<StreamWait>(&action)) {
    HCCLSIM_RETURN_IF_ERROR(CheckStream(wait->stream));
  }
  if (const auto* call = std::get_if<RankCall>(&action)) {
    HCCLSIM_RETURN_IF_ERROR(Validate(*call, static_cast<Rank>(comm.members.size())));
    for (const PeerTransfer& transfer : call->transfers) {
      const Rank peer = comm.members[transfer.peer];
      if (call->op != OpType::kBatchSendRecv &&
          (placement.ranks.empty() ||
           std::ranges::find(placement.ranks, peer) != placement.ranks.end())) {
        return Invalid(
            "rank {} has itself as its peer; leave it out of \"ranks\", or put the send and its "
            "receive in one batchsendrecv",
            peer);
      }
    }
  }
  entries_.push_back({std::move(action), std::move(placement)});
  return absl::OkStatus();
}

}  // namespace hcclsim
