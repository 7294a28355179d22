// Marks where a call that the runtime does not serve itself begins and ends, and what it must give.
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

// Of a pair's communicator: so many of its transfers can be proved in one batch.
constexpr uint32_t kCopiesOfPair = 64;

// Where the last block that is not empty ends.
uint64_t BytesSpanned(const std::vector<uint64_t>& counts, const std::vector<uint64_t>& displs,
                      DataType type) {
  const uint64_t most = kMaxBufferBytes / SizeOf(type);
  uint64_t packed = 0;
  uint64_t end = 0;
  for (size_t peer = 0; peer < counts.size(); ++peer) {
    const uint64_t count = std::min(counts[peer], most);
    const uint64_t start = displs.empty() ? packed : std::min(displs[peer], most);
    if (count > 0) end = std::max(end, start + count);
    packed += count;
  }
  return std::min(end, most) * SizeOf(type);
}

CallNote NoteOfTransfers(const ProgramCall& program) {
  CallNote note{program.call.op, program.comm};
  for (const PeerTransfer& transfer : program.call.transfers) {
    note.dtype = program.call.transfers[0].dtype;
    note.count += transfer.count;
    (transfer.receives ? note.output_bytes : note.input_bytes) +=
        transfer.count * SizeOf(transfer.dtype);
  }
  return note;
}

}  // namespace

Call Machine::ClaimedCall(const ProgramCall& program, bool row_only) const {
  const RankCall& call = program.call;
  const auto ranks = static_cast<Rank>(resources().comms[program.comm].members.size());
  Collective claim{call.op, call.dtype, call.reduce, call.count, call.root};
  claim.deterministic = program.settings.deterministic;
  Range input{program.send};
  Range output{program.recv};
  if (row_only) {
    input.bytes = BytesSpanned(call.counts, call.displs, call.dtype);
    output.bytes = BytesSpanned(call.recv_counts, call.recv_displs, call.dtype);
  } else {
    claim.counts = call.counts;
    claim.displs = call.displs;
    input.bytes = program.send == 0 ? 0 : InputBytes(claim, ranks, program.position);
    output.bytes = program.recv == 0 ? 0 : OutputBytes(claim, ranks, program.position);
  }
  return {program.comm,
          program.position,
          input,
          output,
          std::make_shared<const Collective>(std::move(claim)),
          "custom"};
}

void Machine::BeginClaim(Lane& lane, const ProgramCall& program) {
  OpenClaim& open = lane.claims.emplace_back(OpenClaim{ClaimedCall(program, /*row_only=*/false)});
  if (const auto mode = program.settings.build.mode; mode && IsCcu(*mode)) open.mode = *mode;
  recorder_.claims().Open(open.call);
  recorder_.QueueClaim(lane.thread, Kind::kCallBegin, open.call, open.mode);
}

// A claim for each transfer with another rank. The n-th send to a peer is its n-th receive.
std::vector<Call> Machine::ClaimTransfers(Member& member, const ProgramCall& program) {
  std::vector<Call> calls;
  for (size_t index = 0; index < program.transfers.size(); ++index) {
    const auto [receives, position, count, dtype] = program.call.transfers[index];
    if (count == 0 || position == member.position) continue;
    const Rank peer = resources().comms[member.comm].members[position];
    const auto copy =
        static_cast<uint32_t>(member.transfers_claimed[{receives, peer}]++ % kCopiesOfPair);
    const Range range{program.transfers[index], count * SizeOf(dtype)};
    const Range none{range.address, 0};
    calls.push_back(
        {recorder_.CommOf(
             member.comm,
             receives ? std::vector{peer, member.rank} : std::vector{member.rank, peer}, copy),
         receives ? 1U : 0U, receives ? none : range, receives ? range : none,
         std::make_shared<const Collective>(
             Collective{.op = OpType::kSend, .dtype = dtype, .counts = {0, count, 0, 0}}),
         "custom"});
  }
  return calls;
}

// A transfer of the rank with itself is an AllGather on that one rank.
void Machine::ClaimOwnTransfers(const Member& member, const ProgramCall& program,
                                std::vector<Call>& calls) {
  std::array<std::vector<size_t>, 2> own;  // the indices of the sends, and of the receives
  const std::vector<PeerTransfer>& transfers = program.call.transfers;
  for (size_t index = 0; index < transfers.size(); ++index) {
    if (transfers[index].peer == member.position && transfers[index].count > 0) {
      own[transfers[index].receives ? 1 : 0].push_back(index);
    }
  }
  for (uint32_t pair = 0; pair < std::min(own[0].size(), own[1].size()); ++pair) {
    const auto range = [&](size_t index) {
      return Range{program.transfers[index],
                   transfers[index].count * SizeOf(transfers[index].dtype)};
    };
    const PeerTransfer& sent = transfers[own[0][pair]];
    calls.push_back({recorder_.CommOf(member.comm, {member.rank}, pair + 1), 0, range(own[0][pair]),
                     range(own[1][pair]),
                     std::make_shared<const Collective>(Collective{
                         .op = OpType::kAllGather, .dtype = sent.dtype, .count = sent.count}),
                     "custom"});
  }
}

// The checker proves one call at a time on a stream, so each transfer's claim gets a thread, which
// begins before the batch's tasks and ends after them.
void Machine::BeginBatch(Member& member, Thread stream, const std::vector<Call>& calls,
                         OpenClaim& open) {
  for (const Call& call : calls) {
    recorder_.claims().Open(call);
    if (open.transfers.size() == member.claim_threads.size()) {
      member.claim_threads.push_back(recorder_.NewThread(member.rank));
    }
    const Thread thread = member.claim_threads[open.transfers.size()];
    Call& recorded = open.transfers.emplace_back(thread, call).second;
    recorded.algorithm = "batch item";  // A profile shows only the batch.
    for (const Call& other : calls) {
      const bool shares_input = Overlap(call.input, other.input);
      if (&other == &call || (!shares_input && other.comm != call.comm)) continue;
      recorder_.claims().CompareBytes(call, shares_input
                                                ? "its batch sends the same bytes more than once"
                                                : "its batch has over 64 transfers on one pair");
      // A call counts as writing its input, and the two would race.
      if (shares_input) recorded.input.bytes = 0;
    }
    recorder_.FollowThread(thread, stream);
    recorder_.QueueClaim(thread, Kind::kCallBegin, recorded, open.mode);
  }
}

void Machine::BeginPublicCall(Member& member, Lane& lane, const ProgramCall& program,
                              ExpansionMode mode) {
  OpenClaim& open = lane.claims.emplace_back(OpenClaim{.mode = mode});
  if (!IsPointToPoint(program.call.op)) {
    const bool row_only = program.call.op == OpType::kAllToAllV;
    open.call = ClaimedCall(program, row_only);
    recorder_.claims().Open(open.call, row_only ? std::optional(program.call) : std::nullopt);
    return recorder_.QueueClaim(lane.thread, Kind::kCallBegin, open.call, mode);
  }
  std::vector<Call> calls = ClaimTransfers(member, program);
  ClaimOwnTransfers(member, program, calls);
  if (calls.size() == 1) {
    recorder_.claims().Open(open.call = calls[0]);
  } else {
    open.call = {.comm = recorder_.CommOf(member.comm, {member.rank}), .algorithm = "batch"};
    BeginBatch(member, lane.thread, calls, open);
  }
  recorder_.QueueClaim(lane.thread, Kind::kCallBegin, open.call, mode, NoteOfTransfers(program));
  for (const auto& [thread, call] : open.transfers) recorder_.FollowThread(lane.thread, thread);
}

void Machine::EndClaim(Lane& lane) {
  const OpenClaim open = std::move(lane.claims.back());
  lane.claims.pop_back();
  for (const auto& [thread, call] : open.transfers) {
    recorder_.claims().Close(call);
    recorder_.FollowThread(thread, lane.thread);
    recorder_.QueueClaim(thread, Kind::kCallEnd, call, open.mode);
  }
  for (const auto& [thread, call] : open.transfers) recorder_.FollowThread(lane.thread, thread);
  recorder_.claims().Close(open.call);
  recorder_.QueueClaim(lane.thread, Kind::kCallEnd, open.call, open.mode);
}

void Machine::GiveUpProofs(Rank rank, std::string_view reason, std::optional<Range> written) {
  const auto give_up = [&](const Call& call) {
    if (!written || Overlap(*written, call.output)) recorder_.claims().CompareBytes(call, reason);
  };
  for (const uint64_t stream : devices_[rank].streams) {
    for (const OpenClaim& open : (*lanes_.Find(stream))->claims) {
      give_up(open.call);
      for (const auto& [thread, call] : open.transfers) give_up(call);
    }
  }
}

}  // namespace hcclsim::runtime
