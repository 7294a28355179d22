// Communicators, and the calls that are made on them.
#include "hccl/text/numbers.h"
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

using wire::Verb;

constexpr uint64_t kNotConfigured = UINT32_MAX;

// A flag of `exec` comes first, then the communicator's configuration, then the environment.
absl::StatusOr<CommSettings> ReadSettings(const RunOptions& options, Message& request) {
  constexpr uint64_t kMostMegabytes = 1 << 15;
  const uint64_t megabytes = request.Take();
  const uint64_t deterministic = request.Take();
  const uint64_t mode = request.Take();
  const std::string algorithm_variable = request.TakeText();
  const std::string megabytes_variable = request.TakeText();
  const std::string deterministic_variable = request.TakeText();
  const std::string mode_variable = request.TakeText();
  CommSettings settings{options.build, options.deterministic};
  if (settings.build.algorithm == "auto" && !algorithm_variable.empty()) {
    settings.build.algorithm = algorithm_variable;
  }
  if (!options.fixed_buffsize && (megabytes != kNotConfigured || !megabytes_variable.empty())) {
    HCCLSIM_ASSIGN_OR_RETURN(
        const uint64_t size,
        megabytes != kNotConfigured
            ? At("hcclBufferSize", ParseUnsigned(std::to_string(megabytes), 1, kMostMegabytes))
            : At("HCCL_BUFFSIZE", ParseUnsigned(megabytes_variable, 1, kMostMegabytes)));
    settings.build.buffsize = size << 20;
  }
  if (deterministic != kNotConfigured) {
    settings.deterministic |= deterministic != 0;
  } else if (!deterministic_variable.empty()) {
    HCCLSIM_ASSIGN_OR_RETURN(
        const size_t choice,
        At("HCCL_DETERMINISTIC",
           ParseChoice(deterministic_variable, std::to_array<std::string_view>(
                                                   {"false", "0", "true", "strict", "1", "2"}))));
    settings.deterministic |= choice >= 2;
  }
  using enum ExpansionMode;
  constexpr uint64_t kAivOnly = 4;
  constexpr std::array<std::optional<ExpansionMode>, 7> kConfiguredModes = {
      std::nullopt, kHost, kAiCpu, kAiv, kAiv, kCcuMs, kCcuSched};
  if (!settings.build.mode && mode < kConfiguredModes.size()) {
    settings.build.mode = kConfiguredModes[mode];
    settings.build.aiv_only = mode == kAivOnly;
  }
  if (const absl::StatusOr<ExpansionMode> named = ParseEnum<ExpansionMode>(mode_variable);
      !settings.build.mode && named.ok()) {
    settings.build.mode = *named;
  }
  if (settings.build.mode && IsCcu(*settings.build.mode) && options.cluster.chip() != Chip::k950) {
    settings.build.mode.reset();
  }
  return settings;
}

// The mode in which a library expands its calls.
ExpansionMode ModeOf(const CommSettings& settings, Chip chip) {
  return settings.build.mode.value_or(
      chip == Chip::k950 || chip == Chip::kA3 ? ExpansionMode::kAiCpu : ExpansionMode::kHost);
}

// As HcclOpExpansionMode numbers it.
uint64_t ModeCode(const CommSettings& settings, Chip chip) {
  enum : uint8_t {
    kAiCpuCode = 0,
    kAivCode = 1,
    kHostCode = 2,
    kCcuMsCode = 4,
    kCcuSchedCode = 5,
    kAivOnlyCode = 6
  };
  const ExpansionMode mode = ModeOf(settings, chip);
  if (mode == ExpansionMode::kAiv) return settings.build.aiv_only ? kAivOnlyCode : kAivCode;
  if (IsCcu(mode)) return mode == ExpansionMode::kCcuMs ? kCcuMsCode : kCcuSchedCode;
  return mode == ExpansionMode::kAiCpu ? kAiCpuCode : kHostCode;
}

template <typename Enum>
absl::StatusOr<Enum> EnumOf(uint64_t code, std::string_view what) {
  if (code >= EnumNames<Enum>::kMembers.size()) {
    return Invalid("the {} is {}, which HCCL does not have", what, code);
  }
  return static_cast<Enum>(code);
}

}  // namespace

Machine::Answer Machine::JoinComm(Session& session, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, CurrentRank(session));
  const uint64_t ranks = request.Take();
  const uint64_t position = request.Take();
  const std::string key = request.TakeText();
  std::string name = request.TakeText();
  HCCLSIM_ASSIGN_OR_RETURN(CommSettings settings, ReadSettings(options_, request));
  if (ranks > cluster_.ranks()) {
    return Invalid("the communicator has {} ranks and the cluster {}; use a larger cluster", ranks,
                   cluster_.ranks());
  }
  if (position >= ranks) return Invalid("the rank is {}, in a communicator of {}", position, ranks);
  std::shared_ptr<Meeting>& open = meetings_[key];
  if (open == nullptr) open = std::make_shared<Meeting>(Meeting{decltype(Meeting::seats)(ranks)});
  const std::shared_ptr<Meeting> meeting = open;
  for (size_t other = 0; other < meeting->seats.size(); ++other) {
    const auto& seat = meeting->seats[other];
    if (!seat) continue;
    const std::string fault =
        meeting->seats.size() != ranks
            ? fmt::format("give {} and {} as its size", meeting->seats.size(), ranks)
        : other == position ? fmt::format("both call themselves its rank {}", position)
        : seat->first == rank
            ? fmt::format("are one device, which joins as its ranks {} and {}", other, position)
        : seat->second.build.buffsize != settings.build.buffsize   ? "differ in HCCL_BUFFSIZE"
        : seat->second.build.algorithm != settings.build.algorithm ? "differ in HCCL_ALGO"
        : seat->second.deterministic != settings.deterministic     ? "differ in HCCL_DETERMINISTIC"
                                                                   : "";
    if (fault.empty()) continue;
    Fail({.kind = FindingKind::kMismatch,
          .message = fmt::format("ranks {} and {} join one communicator and {}", seat->first, rank,
                                 fault)});
    return Invalid("the ranks {}", fault);
  }
  meeting->seats[position] = {rank, std::move(settings)};
  Drive(session, rank);
  if (std::ranges::all_of(meeting->seats, [](const auto& seat) { return seat.has_value(); })) {
    meetings_.erase(key);
    OpenComm(*meeting, std::move(name));
  }
  session.wait = {"the creation of a communicator",
                  rank,
                  [this, meeting, position]() -> std::optional<Answer> {
                    if (meeting->members.empty()) return std::nullopt;
                    return DescribeComm(meeting->members[position]);
                  },
                  {},
                  key};
  return Message();
}

Machine::Answer Machine::DescribeComm(uint64_t handle) {
  HCCLSIM_ASSIGN_OR_RETURN(const Member* member, members_.Find(handle));
  const Communicator& comm = resources().comms[member->comm];
  const wire::Wiring wiring = WiringOfChip();
  Message reply{handle, ModeCode(member->settings, cluster_.chip()), wiring.server_topology};
  for (const uint64_t protocol : wiring.protocols) reply.Put(protocol);
  reply.Put(wiring.switch_ports).Put(comm.members.size());
  for (const Rank rank : comm.members) {
    reply.Put(cluster_.ServerOf(rank)).Put(cluster_.PodOf(rank)).Put(cluster_.DeviceOf(rank));
  }
  const std::string& algorithm = member->settings.build.algorithm;
  return reply.PutText(comm.name).PutText(algorithm == "auto" ? "" : algorithm);
}

void Machine::OpenComm(Meeting& meeting, std::string name) {
  Communicator comm{name.empty() ? fmt::format("group_{}", members_left_.size()) : std::move(name)};
  for (const auto& seat : meeting.seats) comm.members.push_back(seat->first);
  const CommId id = recorder_.builder().writer().AddComm(std::move(comm));
  members_left_[id] = meeting.seats.size();
  for (const auto& seat : meeting.seats) {
    const auto& [rank, settings] = *seat;
    meeting.members.push_back(
        members_.Add({id, static_cast<Rank>(meeting.members.size()), rank, settings}));
    Label(Labelled::kBuffer,
          BufferOf(recorder_.builder().CclBuffer(id, rank, 2 * settings.build.buffsize)),
          "the HCCL buffer, as HcclGetHcclBuffer gives it");
    ++devices_[rank].live_comms;
  }
}

Machine::Answer Machine::LeaveComm(uint64_t handle) {
  HCCLSIM_ASSIGN_OR_RETURN(const Member* member, members_.Find(handle));
  const CommId comm = member->comm;
  --devices_[member->rank].live_comms;
  ReleaseCcu(*member);
  members_.Erase(handle);
  if (--members_left_[comm] > 0 || failed_) return Message();
  // What is still queued runs before the staging memory goes.
  if (std::optional<Finding> finding = Advance()) Fail(*std::move(finding));
  for (const Rank rank : resources().comms[comm].members) {
    heap_.Free(BufferOf(recorder_.builder().CclBuffer(comm, rank, 0)));
  }
  return Message();
}

absl::StatusOr<ProgramCall> Machine::ReadCall(const Member& member, Message& request, Verb verb) {
  constexpr size_t kWordsInItem = 5;
  const bool claimed = verb == Verb::kBeginClaim;
  ProgramCall program{
      .comm = member.comm, .position = member.position, .settings = member.settings};
  RankCall& call = program.call;
  const auto ranks = static_cast<Rank>(resources().comms[member.comm].members.size());
  const uint64_t send = request.Take();
  const uint64_t recv = request.Take();
  HCCLSIM_ASSIGN_OR_RETURN(call.op, ParseOperator(request.TakeText()));
  call.count = request.Take();
  HCCLSIM_ASSIGN_OR_RETURN(call.dtype, EnumOf<DataType>(request.Take(), "data type"));
  HCCLSIM_ASSIGN_OR_RETURN(call.reduce, EnumOf<ReduceOp>(request.Take(), "reduction"));
  call.root = static_cast<Rank>(request.Take());
  for (std::vector<uint64_t>* list :
       {&call.counts, &call.displs, &call.recv_counts, &call.recv_displs}) {
    *list = request.TakeList();
  }
  const std::vector<uint64_t> items = request.TakeList();
  for (size_t first = 0; first + kWordsInItem <= items.size(); first += kWordsInItem) {
    const auto [direction, pointer, count, type, peer] = std::tuple(
        items[first], items[first + 1], items[first + 2], items[first + 3], items[first + 4]);
    HCCLSIM_ASSIGN_OR_RETURN(const DataType dtype, EnumOf<DataType>(type, "data type"));
    if (peer == member.position && verb != Verb::kBeginPublicCall) {
      return absl::UnimplementedError("a send or receive with the rank itself is not supported");
    }
    call.transfers.push_back({direction != 0, static_cast<Rank>(peer), count, dtype});
    HCCLSIM_ASSIGN_OR_RETURN(
        program.transfers.emplace_back(),
        count == 0 ? 0 : Resolve(pointer, member.rank, "the buffer of a send or receive"));
  }
  const Collective alone{call.op,   call.dtype,  call.reduce, call.count,
                         call.root, call.counts, call.displs};
  HCCLSIM_RETURN_IF_ERROR(claimed ? Validate(alone, ranks) : Validate(call, ranks));
  if (!claimed && IsPointToPoint(call.op)) return program;
  const auto any = [](const std::vector<uint64_t>& counts) {
    return std::ranges::any_of(counts, [](uint64_t count) { return count > 0; });
  };
  const bool own_lists = call.op == OpType::kAllToAllV && !claimed;
  const bool is_root = call.root == member.position;
  if ((own_lists ? any(call.counts) : InputBytes(alone, ranks, member.position) > 0) &&
      (call.op != OpType::kScatter || is_root)) {
    HCCLSIM_ASSIGN_OR_RETURN(program.send, Resolve(send, member.rank, "the send buffer"));
  }
  if ((own_lists ? any(call.recv_counts) : OutputBytes(alone, ranks, member.position) > 0) &&
      (call.op != OpType::kReduce || is_root)) {
    HCCLSIM_ASSIGN_OR_RETURN(program.recv, Resolve(recv, member.rank, "the receive buffer"));
  }
  for (const Address address : {program.send, program.recv}) {
    if (address == 0 || !resources().LabelOf(Labelled::kBuffer, BufferOf(address)).empty())
      continue;
    const bool both =
        program.send != 0 && program.recv != 0 && BufferOf(program.send) == BufferOf(program.recv);
    Label(Labelled::kBuffer, BufferOf(address),
          both                      ? "the operator's send and receive buffer"
          : address == program.send ? "the operator's send buffer"
                                    : "the operator's receive buffer");
  }
  return program;
}

Machine::Answer Machine::QueueCall(Session& session, Verb verb, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(Member * member, members_.Find(request.Take()));
  HCCLSIM_ASSIGN_OR_RETURN(Lane * lane, FindStream(session, request.Take()));
  const Thread thread = lane->thread;
  if (recorder_.RankOf(thread) != member->rank) {
    return Invalid("the stream is rank {}'s, and the communicator rank {}'s",
                   recorder_.RankOf(thread), member->rank);
  }
  if (verb == Verb::kEndClaim) {
    if (lane->claims.empty()) return Invalid("no claim is open on this stream");
    EndClaim(*lane);
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(ProgramCall program, ReadCall(*member, request, verb));
    if (verb != Verb::kBeginClaim) recorder_.HostSpends(member->rank, options_.launch);
    recorder_.FollowHost(thread);
    if (member->latest_end != kNoId && member->latest_thread != thread) {
      recorder_.Follow(thread, member->latest_end);
    }
    if (verb == Verb::kBeginClaim) {
      BeginClaim(*lane, program);
      return Message();
    }
    if (verb == Verb::kBeginPublicCall) {
      BeginPublicCall(*member, *lane, program, ModeOf(member->settings, cluster_.chip()));
      return Message();
    }
    ExcuseShortages();
    recorder_.QueueCall(thread, std::move(program));
  }
  member->latest_thread = thread;
  recorder_.Record(thread, member->latest_end = recorder_.NewEvent());
  return Message();
}

}  // namespace hcclsim::runtime
