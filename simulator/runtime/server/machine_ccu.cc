// The CCU's instances, kernels and launches.
#include <cmath>

#include "hccl/cluster/description.h"
#include "simulator/runtime/server/machine.h"

namespace hcclsim::runtime {
namespace {

using wire::Verb;

constexpr uint64_t kArgumentsOfTask = 13;

absl::StatusOr<Message> Answering(const absl::Status& status) {
  if (status.ok()) return Message();
  return status;
}

absl::StatusOr<Message> Answering(const absl::StatusOr<uint64_t>& number) {
  if (number.ok()) return Message{*number};
  return number.status();
}

absl::Status CheckArguments(const ccu::Trace& trace, uint64_t count) {
  std::set<uint32_t> ids;
  for (const ccu::Instruction& load : trace.arguments) ids.insert(load.count);
  if (ids.size() == count && ccu::ArgumentsOf(trace) == count) return absl::OkStatus();
  return absl::InternalError(fmt::format(
      "it has {} arguments, and the kernel loads {} ids below {}; load each id below the count",
      count, ids.size(), ccu::ArgumentsOf(trace)));
}

}  // namespace

absl::Status Machine::CheckHasCcu() const {
  if (cluster_.chip() == Chip::k950) return absl::OkStatus();
  return absl::UnimplementedError(fmt::format(
      "the CCU is not supported on chip {}; use a 950 cluster", NameOf(cluster_.chip())));
}

absl::Status Machine::NoteCcuRefusal(const absl::Status& status, SiteId site) {
  if (status.ok()) return status;
  NoteFault(absl::IsUnavailable(status) ? FindingKind::kLimit : FindingKind::kUnsupported,
            MessageOf(status), asking_->rank, site != 0 ? site : asking_->site);
  return status;
}

// HCCL's own library asks for more than there is, and then falls back to another mode.
void Machine::ExcuseShortages() {
  for (Finding& refusal : refusals_) {
    if (refusal.kind == FindingKind::kLimit) refusal.severity = Severity::kWarning;
  }
}

absl::StatusOr<uint64_t> Machine::CreateCcuInstance(Rank rank, const ccu::DieCounts& counts,
                                                    bool of_comm) {
  absl::StatusOr<uint64_t> instance = ccu_registry_.CreateInstance(rank, counts, of_comm);
  HCCLSIM_RETURN_IF_ERROR(NoteCcuRefusal(instance.status()));
  return instance;
}

Machine::Answer Machine::CcuInstanceOfComm(Verb verb, Message& request) {
  HCCLSIM_ASSIGN_OR_RETURN(Member * member, members_.Find(request.Take()));
  if (verb == Verb::kCcuAssignInstance) {
    const uint64_t instance = request.Take();
    if (member->assigned_ccu != 0) return Invalid("the communicator has been assigned one already");
    HCCLSIM_RETURN_IF_ERROR(ccu_registry_.CountsOf(member->rank, instance, 0).status());
    member->assigned_ccu = instance;
    return Message();
  }
  if (request.Take() != 0) return Message{member->assigned_ccu};
  const ExpansionMode mode = member->settings.build.mode.value_or(ExpansionMode::kAiCpu);
  if (!IsCcu(mode)) {
    return absl::UnavailableError(
        "the communicator is in no CCU mode; use --expansion-mode ccu_sched or ccu_ms, or set "
        "HCCL_OP_EXPANSION_MODE");
  }
  if (member->own_ccu == 0) {
    const ccu::Counts counts = ccu::CountsOfMode(mode);
    HCCLSIM_ASSIGN_OR_RETURN(member->own_ccu,
                             CreateCcuInstance(member->rank, {counts, counts}, /*of_comm=*/true));
  }
  return Message{member->own_ccu};
}

void Machine::ReleaseCcu(const Member& member) {
  // The program may have destroyed them itself.
  for (const uint64_t instance : {member.own_ccu, member.assigned_ccu}) {
    ccu_registry_.DestroyInstance(member.rank, instance).IgnoreError();
  }
  for (const uint32_t die : member.ccu_channel_dies) ccu_registry_.ReturnChannel(member.rank, die);
}

Machine::Answer Machine::CreateCcuInstance(Rank rank, Message& request) {
  ccu::DieCounts counts = {};
  const uint64_t tables = request.Take();
  std::set<uint64_t> dies;
  for (uint64_t table = 0; table < tables; ++table) {
    const uint64_t die = request.Take() % ccu::kDies;
    if (!dies.insert(die).second)
      return Invalid("two tables are of die {}; give one for each", die);
    for (uint64_t& count : counts[die]) count = request.Take();
  }
  if (tables == 0) counts = {ccu_registry_.Left(rank, 0), ccu_registry_.Left(rank, 1)};
  return Answering(CreateCcuInstance(rank, counts, /*of_comm=*/false));
}

absl::StatusOr<ccu::Channel> Machine::CcuChannelOf(uint64_t handle, Rank rank) {
  HCCLSIM_ASSIGN_OR_RETURN(const ChannelEnd* end, FindChannel(handle, rank));
  const auto other = channel_ends_.find({end->comm, end->peer, end->rank, end->tag});
  if (!end->ccu_die || other == channel_ends_.end()) {
    return Invalid("the kernel uses a channel that was not acquired for COMM_ENGINE_CCU");
  }
  return ccu::Channel{end->peer,
                      *end->ccu_die,
                      end->over_switch,
                      {handle, end->name},
                      {other->second, (*channels_.Find(other->second))->name}};
}

Machine::Answer Machine::RegisterCcuKernel(Rank rank, Message& request) {
  const uint64_t instance = request.Take();
  HCCLSIM_RETURN_IF_ERROR(ccu_registry_.CheckRoundIsOpen(rank, instance));
  ccu::Kernel kernel{.rank = rank, .die = static_cast<uint32_t>(request.Take())};
  const std::string name = request.TakeText();
  kernel.name = name.empty() ? "a CCU kernel" : "the CCU kernel " + Quoted(name);
  kernel.trace = ccu::TakeTrace(request);
  for (const uint64_t handle : kernel.trace.channels) {
    const absl::StatusOr<ccu::Channel> channel = CcuChannelOf(handle, rank);
    if (!channel.ok()) {
      ccu_registry_.AbortRound(rank, instance);
      return NoteCcuRefusal(channel.status());
    }
    kernel.channels.push_back(*channel);
  }
  SiteId culprit = 0;
  const absl::StatusOr<uint64_t> handle =
      ccu_registry_.Register(instance, std::move(kernel), culprit);
  HCCLSIM_RETURN_IF_ERROR(NoteCcuRefusal(handle.status(), culprit));
  return Message{*handle};
}

// The start of a claimed call already stands for the first task of its first launch.
Picoseconds Machine::CcuLaunchCost(Rank rank, uint64_t arguments) {
  uint64_t tasks = std::max<uint64_t>((arguments + kArgumentsOfTask - 1) / kArgumentsOfTask, 1);
  OpenClaim* claim = nullptr;
  for (const uint64_t stream : devices_[rank].streams) {
    Lane& lane = **lanes_.Find(stream);
    if (!lane.claims.empty()) claim = &lane.claims.back();
  }
  if (claim == nullptr) recorder_.HostSpends(rank, options_.launch);
  if (claim != nullptr && !std::exchange(claim->launched_ccu, true)) --tasks;
  const double launch_us = cluster_.description().mode(ExpansionMode::kCcuSched).launch_us;
  return std::llround(static_cast<double>(tasks) * launch_us * kMicrosecond);
}

Machine::Answer Machine::LaunchCcuKernel(Session& session, Message& request) {
  if (session.kernel) return Invalid("an AI CPU kernel cannot launch it; launch it from the host");
  HCCLSIM_ASSIGN_OR_RETURN(const Lane* lane, lanes_.Find(request.Take()));
  const Thread thread = lane->thread;
  const Rank rank = recorder_.RankOf(thread);
  ccu::Launch launch{.site = session.site};
  HCCLSIM_ASSIGN_OR_RETURN(launch.kernel,
                           ccu_registry_.FindKernel(rank, request.Take(), /*loaded=*/true));
  ccu_host_.SetHeapBase(rank, request.Take());
  launch.expand_loops = request.Take() != 0;
  launch.arguments = request.TakeList();
  HCCLSIM_RETURN_IF_ERROR(CheckArguments(launch.kernel->trace, launch.arguments.size()));
  Drive(session, rank);
  ExcuseShortages();
  launch.cost = CcuLaunchCost(rank, launch.arguments.size());
  recorder_.FollowHost(thread);
  recorder_.Record(thread, launch.start = recorder_.NewEvent());
  recorder_.Follow(thread, launch.end = recorder_.NewEvent());
  ccu_.Add(thread, std::move(launch));
  return Message();
}

Machine::Answer Machine::UseCcu(Session& session, Verb verb, Message& request) {
  using enum Verb;
  HCCLSIM_RETURN_IF_ERROR(CheckHasCcu());
  if (verb == kCcuInstanceOfComm || verb == kCcuAssignInstance) {
    return CcuInstanceOfComm(verb, request);
  }
  if (verb == kCcuLaunch) return LaunchCcuKernel(session, request);
  HCCLSIM_ASSIGN_OR_RETURN(const Rank rank, CurrentRank(session));
  if (verb == kCcuCreateInstance) return CreateCcuInstance(rank, request);
  if (verb == kCcuRegister) return RegisterCcuKernel(rank, request);
  const uint64_t subject = request.Take();
  switch (verb) {
    case kCcuDestroyInstance:
      return Answering(ccu_registry_.DestroyInstance(rank, subject));
    case kCcuCounts: {
      const auto die = static_cast<uint32_t>(request.Take() % ccu::kDies);
      HCCLSIM_ASSIGN_OR_RETURN(const ccu::Counts counts,
                               subject == 0 ? ccu_registry_.Left(rank, die)
                                            : ccu_registry_.CountsOf(rank, subject, die));
      Message reply;
      for (const uint64_t count : counts) reply.Put(count);
      return reply;
    }
    case kCcuReserve: {
      const uint64_t die = request.Take();
      const ccu::Resource type = request.Take() == ccu::kEvents ? ccu::kEvents : ccu::kVariables;
      const absl::StatusOr<uint64_t> reservation =
          ccu_registry_.Reserve(rank, subject, die, type, request.Take());
      if (absl::IsUnavailable(reservation.status())) return NoteCcuRefusal(reservation.status());
      return Answering(reservation);
    }
    case kCcuReservedAddress: {
      const ccu::Resource type = request.Take() == ccu::kEvents ? ccu::kEvents : ccu::kVariables;
      const uint64_t index = request.Take();
      HCCLSIM_RETURN_IF_ERROR(ccu_registry_.CheckReserved(rank, subject, type, index));
      // Only the CCU reaches its registers here, so the address lies in no memory.
      return Message{uint64_t{1} << 63 | subject << 16 | index * sizeof(uint64_t)};
    }
    case kCcuBeginRound:
      return Answering(ccu_registry_.BeginRound(rank, subject));
    case kCcuAbortRound:
      ccu_registry_.AbortRound(rank, subject);
      return Message();
    case kCcuEndRound: {
      HCCLSIM_RETURN_IF_ERROR(ccu_registry_.CheckRoundIsOpen(rank, subject));
      SiteId culprit = 0;
      const absl::Status ended = ccu_registry_.EndRound(rank, subject, culprit);
      return Answering(NoteCcuRefusal(ended, culprit));
    }
    case kCcuArguments: {
      HCCLSIM_ASSIGN_OR_RETURN(const auto kernel,
                               ccu_registry_.FindKernel(rank, subject, /*loaded=*/false));
      return Message{ccu::ArgumentsOf(kernel->trace)};
    }
    default: {  // kCcuToken
      ccu_host_.SetHeapBase(rank, subject);
      const Heap::Block* block = heap_.Near(request.Take());
      return Message{
          ccu::TokenOf(block != nullptr ? resources().buffers[block->buffer].rank : rank)};
    }
  }
}

// A mission starts, and loads from memory, only once the real bytes have come that far.
std::optional<Finding> Machine::Advance() {
  for (uint64_t before = UINT64_MAX; std::exchange(before, ccu_.tasks()) != ccu_.tasks();) {
    if (std::optional<Finding> finding = recorder_.Advance()) return finding;
    const std::optional<ccu::KernelFault> fault = ccu_.Advance();
    if (!fault) continue;
    recorder_.EndSegment();
    const CallSites& sites = recorder_.sites();
    Finding finding{.kind = fault->kind, .message = fault->message};
    finding.tasks.push_back(sites.PlaceOf(fault->site, fault->rank, sites.CalleeOf(fault->site)));
    if (fault->first_read != 0) {
      finding.tasks.push_back(sites.PlaceOf(
          fault->first_read, fault->rank, sites.CalleeOf(fault->first_read) + " (reads it first)"));
    }
    return finding;
  }
  return std::nullopt;
}

}  // namespace hcclsim::runtime
