// The builder's threads, buffers, channels and calls.
#include "hccl/builder/builder.h"

namespace hcclsim {

ScheduleBuilder::ScheduleBuilder(Cluster cluster, WqeMode wqe_mode)
    : cluster_(std::move(cluster)),
      chip_(cluster_.chip()),
      limits_(cluster_.limits()),
      wqe_mode_(wqe_mode),
      writer_(cluster_.ranks()),
      ranks_(cluster_.ranks()),
      channels_(cluster_.ranks()) {}

CommId ScheduleBuilder::World() {
  if (world_ == kNoId) world_ = writer_.AddWorld();
  return world_;
}

ScheduleBuilder::MemberState& ScheduleBuilder::MemberOf(CommId comm, Rank rank) {
  if (last_member_ == nullptr || last_member_->first != std::pair(comm, rank)) {
    last_member_ = &*members_.try_emplace({comm, rank}).first;
  }
  return last_member_->second;
}

Thread ScheduleBuilder::AddThread(Rank rank, uint32_t number, StreamRole role) {
  const Thread thread = writer_.AddStream(rank, number, role);
  ranks_[rank].streams = std::max(ranks_[rank].streams, number + 1);
  threads_.resize(thread + 1, {.rank = rank});
  return thread;
}

Thread ScheduleBuilder::UserThread(Rank rank, uint32_t number) {
  const auto [entry, added] = user_threads_.try_emplace({rank, number});
  if (!added) return entry->second;
  const bool has_workers = ranks_[rank].has_workers;
  return entry->second =
             AddThread(rank, has_workers ? std::max(number, ranks_[rank].streams) : number,
                       StreamRole::kUser);
}

[[gnu::flatten]] Thread ScheduleBuilder::Worker(CommId comm, Rank rank, uint32_t index) {
  std::vector<Thread>& workers = MemberOf(comm, rank).workers;
  while (workers.size() <= index) {
    workers.push_back(AddThread(rank, std::max(ranks_[rank].streams, 1U), StreamRole::kForked));
    ranks_[rank].has_workers = true;
  }
  return workers[index];
}

Address ScheduleBuilder::CclBuffer(CommId comm, Rank rank, uint64_t bytes) {
  Address& ccl = MemberOf(comm, rank).ccl;
  if (ccl == 0) {
    ccl = writer_.AddBuffer(rank, comm == 0 ? "ccl" : fmt::format("ccl{}", comm), bytes, false);
  }
  writer_.GrowBuffer(BufferOf(ccl), bytes);
  return ccl;
}

ChannelHandle ScheduleBuilder::Connect(CommId comm, Rank rank, Rank peer, uint8_t tag,
                                       bool over_switch) {
  const Rank low = std::min(rank, peer);
  const Rank high = std::max(rank, peer);
  // Tags come in pairs, like the two directions of messages, and one entry serves both.
  const uint32_t four_ends =
      channels_[low].FindOrAdd(high, uint64_t{comm} << 8 | (over_switch ? 128U : 0U) | tag / 2U,
                               static_cast<uint32_t>(ends_.size()));
  if (four_ends == ends_.size()) {
    // With no link at all, the tasks are still made, so that the finding can point at them.
    const bool switch_is_roce = chip_ == Chip::kA2 || chip_ == Chip::k910A;
    const Transport transport =
        over_switch && switch_is_roce
            ? Transport::kRdma
            : cluster_.TransportBetween(low, high).value_or(Transport::kSdma);
    ends_.resize(four_ends + 4, {.rank = low, .transport = transport, .over_switch = over_switch});
    ends_[four_ends + 1].rank = ends_[four_ends + 3].rank = high;
  }
  const uint32_t first_end = four_ends + tag % 2 * 2;
  // The caller is about to use both ends.
  __builtin_prefetch(&ends_[first_end]);
  __builtin_prefetch(&ends_[first_end + 1].notifies.back());
  return {first_end + (rank == low ? 0 : 1)};
}

[[gnu::flatten]] ChannelHandle ScheduleBuilder::MessageChannel(CommId comm, Rank rank, Rank sender,
                                                               Rank receiver) {
  // One for each direction, so that two threads never ring one queue; and apart for the vector
  // cores, whose handshake uses the notifies in another order.
  const int tag = 252 + (sender < receiver ? 0 : 1) + (mode_ == ExpansionMode::kAiv ? 2 : 0);
  return Connect(comm, rank, rank == sender ? receiver : sender, static_cast<uint8_t>(tag));
}

NotifyId ScheduleBuilder::RareNotify(bool of_thread, uint32_t holder, uint32_t index, Rank rank) {
  const auto [entry, added] = rare_notifies_.try_emplace({of_thread, holder, index});
  if (added) entry->second = AddNotify(rank);
  return entry->second;
}

absl::StatusOr<Invocation> ScheduleBuilder::WorldCall(Collective collective) {
  const Rank ranks = cluster_.ranks();
  HCCLSIM_RETURN_IF_ERROR(Validate(collective, ranks));
  Invocation call{World(), std::make_shared<const Collective>(std::move(collective)), {}};
  const std::string suffix = world_calls_++ == 0 ? "" : std::to_string(world_calls_);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const UserBuffers buffers = writer_.AddUserBuffers(rank, *call.collective, ranks, rank, suffix);
    call.members.push_back({rank, UserThread(rank), buffers.input, buffers.output});
  }
  return call;
}

void ScheduleBuilder::BeginCall(const Invocation& call, std::string_view algorithm,
                                ExpansionMode mode) {
  mode_ = mode;
  writer_.SetMode(mode);
  for (Rank position = 0; position < call.members.size(); ++position) {
    const Invocation::Member& member = call.members[position];
    const Task begin =
        writer_.CallTask(Kind::kCallBegin, {call.comm, position, member.input, member.output,
                                            call.collective, std::string(algorithm)});
    writer_.Append(member.thread, begin);
    open_calls_[member.thread].push_back(begin.operand);
  }
  writer_.Flush();
}

void ScheduleBuilder::EndCall(const Invocation& call) {
  for (const Invocation::Member& member : call.members) {
    std::vector<uint32_t>& open = open_calls_[member.thread];
    if (open.empty()) continue;
    writer_.Append(member.thread, {.kind = Kind::kCallEnd, .operand = open.back()});
    open.pop_back();
  }
  writer_.Flush();
}

}  // namespace hcclsim
