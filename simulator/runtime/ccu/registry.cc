#include "simulator/runtime/ccu/registry.h"

#include "simulator/runtime/ccu/reduction.h"

namespace hcclsim::ccu {
namespace {

using Scope = Name::Scope;

constexpr Counts kWholeDie = {200, 1536, 3072, 3072, 1024, 16, 32768};
constexpr Counts kOfSchedMode = {16, 128, 400, 400, 48, 2, 0};
constexpr Counts kOfMsMode = {128, 1024, 400, 400, 160, 2, 0};
constexpr uint64_t kChannelsOfDie = 128;
constexpr std::array<std::string_view, kResourceTypes> kNouns = {
    "loop engines", "buffers", "variables", "addresses", "events", "missions", "instructions"};

absl::Status Shortage(std::string_view asker, uint64_t asked, size_t type, std::string_view holder,
                      uint64_t left, uint64_t all) {
  return absl::UnavailableError(fmt::format("{} needs {} {}, and {} has {}{}", asker, asked,
                                            kNouns[type], holder, left,
                                            left == all ? "" : fmt::format(" left of {}", all)));
}

template <typename Visit>
void ForEachInstruction(const Trace& trace, Visit visit) {
  for (const Instruction& instruction : trace.code) visit(instruction);
  for (const Code& body : trace.bodies) std::ranges::for_each(body, visit);
}

uint32_t FirstSiteOnChannel(const Trace& trace, uint32_t channel) {
  uint32_t site = 0;
  ForEachInstruction(trace, [&](const Instruction& instruction) {
    const Name name = instruction.signal != kNone ? trace.signals[instruction.signal] : Name();
    const bool notifies = name.scope == Scope::kOwnEnd || name.scope == Scope::kPeerEnd;
    if (site == 0 && (instruction.channel == channel || (notifies && name.holder == channel))) {
      site = instruction.site;
    }
  });
  return site;
}

}  // namespace

Counts CountsOfMode(ExpansionMode mode) {
  return mode == ExpansionMode::kCcuMs ? kOfMsMode : kOfSchedMode;
}

Registry::Die& Registry::DieOf(Rank rank, uint32_t die) {
  return dies_.try_emplace({rank, die}, Die{kWholeDie}).first->second;
}

absl::Status Registry::TakeChannel(Rank rank, uint32_t die) {
  if (DieOf(rank, die).channels == kChannelsOfDie) {
    return absl::UnavailableError(fmt::format("rank {} needs {} CCU channels, and die {} has {}",
                                              rank, kChannelsOfDie + 1, die, kChannelsOfDie));
  }
  ++DieOf(rank, die).channels;
  return absl::OkStatus();
}

absl::StatusOr<Registry::Instance*> Registry::FindInstance(Rank rank, uint64_t handle) {
  const auto found = instances_.find(handle);
  if (found == instances_.end() || found->second.rank != rank) {
    return absl::OutOfRangeError("the CCU instance is unknown, destroyed or another device's");
  }
  return &found->second;
}

// The instruction store is shared, so an instance takes none of it.
absl::StatusOr<uint64_t> Registry::CreateInstance(Rank rank, const DieCounts& counts,
                                                  bool picks_die) {
  for (uint32_t die = 0; die < kDies; ++die) {
    for (size_t type = 0; type < kInstructions; ++type) {
      if (counts[die][type] <= Left(rank, die)[type]) continue;
      return Shortage("the instance", counts[die][type], type, fmt::format("die {}", die),
                      Left(rank, die)[type], kWholeDie[type]);
    }
  }
  Instance& instance = instances_[++instances_made_] = {rank, picks_die};
  for (uint32_t die = 0; die < kDies; ++die) {
    Pool& pool = instance.pools[die] = {instances_made_ * kDies + die, ++banks_made_, counts[die]};
    pool.size[kInstructions] = 0;
    for (size_t type = 0; type < kInstructions; ++type)
      DieOf(rank, die).left[type] -= pool.size[type];
  }
  return instances_made_;
}

absl::Status Registry::DestroyInstance(Rank rank, uint64_t handle) {
  HCCLSIM_ASSIGN_OR_RETURN(const Instance* instance, FindInstance(rank, handle));
  for (uint32_t die = 0; die < kDies; ++die) {
    const Pool& pool = instance->pools[die];
    Counts& left = DieOf(rank, die).left;
    for (size_t type = 0; type < kInstructions; ++type) left[type] += pool.size[type];
    left[kInstructions] += pool.used[kInstructions];
  }
  for (const uint64_t kernel : instance->kernels) kernels_.erase(kernel);
  std::erase_if(reservations_, [&](const auto& entry) { return entry.second.instance == handle; });
  instances_.erase(handle);
  return absl::OkStatus();
}

absl::StatusOr<Counts> Registry::CountsOf(Rank rank, uint64_t handle, uint32_t die) {
  HCCLSIM_ASSIGN_OR_RETURN(const Instance* instance, FindInstance(rank, handle));
  return instance->pools[die].size;
}

absl::StatusOr<uint64_t> Registry::Reserve(Rank rank, uint64_t handle, uint64_t die, Resource type,
                                           uint64_t count) {
  HCCLSIM_ASSIGN_OR_RETURN(Instance * instance, FindInstance(rank, handle));
  if (die >= kDies || count == 0) {
    return Invalid("the die is {} and the count {}; use die 0 or 1, and at least 1", die, count);
  }
  Pool& pool = instance->pools[die];
  const uint64_t left = pool.size[type] - pool.reserved[type] - pool.used[type];
  if (count > left) {
    return Shortage("the reservation", count, type, fmt::format("its instance on die {}", die),
                    left, pool.size[type]);
  }
  pool.reserved[type] += count;
  ++banks_made_;
  reservations_[banks_made_] = {handle, static_cast<uint32_t>(die), type,
                                static_cast<uint32_t>(count), banks_made_};
  return banks_made_;
}

absl::Status Registry::CheckReserved(Rank rank, uint64_t handle, Resource type, uint64_t index) {
  const auto found = reservations_.find(handle);
  if (found == reservations_.end() || found->second.type != type ||
      instances_.at(found->second.instance).rank != rank) {
    return Invalid("this device has no reservation of {} with the handle {}", kNouns[type], handle);
  }
  if (index < found->second.count) return absl::OkStatus();
  return Invalid("the index is {}, and {} {} were reserved", index, found->second.count,
                 kNouns[type]);
}

absl::Status Registry::BeginRound(Rank rank, uint64_t handle) {
  HCCLSIM_ASSIGN_OR_RETURN(Instance * instance, FindInstance(rank, handle));
  if (instance->round_is_open) {
    return absl::InternalError("a round is open already; call HcommCcuKernelRegisterEnd first");
  }
  instance->round_is_open = true;
  instance->tag_banks.clear();
  for (Pool& pool : instance->pools) {
    std::fill_n(pool.used.begin(), kInstructions, 0);
    pool.first_of_round = pool.kernels;
  }
  return absl::OkStatus();
}

absl::Status Registry::CheckRoundIsOpen(Rank rank, uint64_t handle) {
  HCCLSIM_ASSIGN_OR_RETURN(const Instance* instance, FindInstance(rank, handle));
  if (instance->round_is_open) return absl::OkStatus();
  return absl::InternalError("no round is open; call HcommCcuKernelRegisterStart first");
}

absl::StatusOr<Shared> Registry::Bind(Instance& instance, const Kernel& kernel, const Name& name,
                                      Resource type) {
  Shared shared{
      .rank = kernel.rank, .index = name.index, .noun = type == kEvents ? "event" : "variable"};
  if (name.scope == Scope::kKernel) {
    const Pool& pool = instance.pools[kernel.die];
    shared.bank = pool.event_bank;
    shared.index += static_cast<uint32_t>(pool.used[kEvents]);
    shared.room = static_cast<uint32_t>(kernel.trace.needs[kEvents]) - name.index;
    shared.private_to_kernel = true;
    shared.holder = fmt::format("die {}", kernel.die);
  } else if (name.scope == Scope::kTag) {
    const std::string& tag = kernel.trace.tags[name.holder];
    shared.bank = instance.tag_banks.try_emplace(tag, ++banks_made_).first->second;
    shared.holder = "the tag " + Quoted(tag);
  } else if (name.scope == Scope::kReserved) {
    HCCLSIM_RETURN_IF_ERROR(CheckReserved(kernel.rank, name.holder, type, name.index));
    const Reservation& reservation = reservations_.at(name.holder);
    if (reservation.die != kernel.die) {
      return Invalid("the kernel is on die {}, and uses {} that are reserved on die {}", kernel.die,
                     kNouns[type], reservation.die);
    }
    shared.bank = reservation.bank;
    shared.room = reservation.count - name.index;
    shared.holder = "a reservation";
  } else {
    const Channel& channel = kernel.channels[name.holder];
    const Channel::End& end = name.scope == Scope::kOwnEnd ? channel.own_end : channel.peer_end;
    if (name.scope == Scope::kPeerEnd) shared.rank = channel.peer;
    if (type == kEvents) shared.noun = "notify";
    shared.bank = bank_of_channel_end_.try_emplace(end.handle, ++banks_made_).first->second;
    shared.holder = end.name;
  }
  return shared;
}

// Gives the kernel its die and its share of the pool.
absl::Status Registry::Place(Instance& instance, Kernel& kernel, uint32_t& culprit) {
  if (instance.picks_die) kernel.die = kernel.channels.empty() ? 0 : kernel.channels[0].die;
  if (kernel.die >= kDies) return Invalid("the die is {}; use 0 or 1", kernel.die);
  for (uint32_t index = 0; index < kernel.channels.size(); ++index) {
    const Channel& channel = kernel.channels[index];
    if (channel.die == kernel.die) continue;
    culprit = FirstSiteOnChannel(kernel.trace, index);
    return Invalid(
        "it is on die {}, and its channel to rank {} uses a port of die {}; give each die its own "
        "kernel",
        kernel.die, channel.peer, channel.die);
  }
  Pool& pool = instance.pools[kernel.die];
  const Counts& needs = kernel.trace.needs;
  for (size_t type = 0; type < kInstructions; ++type) {
    const uint64_t left = pool.size[type] - pool.reserved[type] - pool.used[type];
    if (needs[type] <= left) continue;
    return Shortage("it", needs[type], type, fmt::format("its instance on die {}", kernel.die),
                    left, pool.size[type]);
  }
  uint64_t& instructions_left = DieOf(kernel.rank, kernel.die).left[kInstructions];
  if (needs[kInstructions] > instructions_left) {
    return Shortage("it", needs[kInstructions], kInstructions, fmt::format("die {}", kernel.die),
                    instructions_left, kWholeDie[kInstructions]);
  }
  for (const Name& name : kernel.trace.signals) {
    HCCLSIM_ASSIGN_OR_RETURN(kernel.signals.emplace_back(), Bind(instance, kernel, name, kEvents));
  }
  for (const Name& name : kernel.trace.registers) {
    std::optional<Shared>& variable = kernel.variables.emplace_back();
    if (name.scope == Scope::kKernel) continue;
    HCCLSIM_ASSIGN_OR_RETURN(variable, Bind(instance, kernel, name, kVariables));
  }
  kernel.pool = pool.id;
  kernel.ordinal = pool.kernels++;
  kernel.first_of_round = pool.first_of_round;
  kernel.first_buffer = pool.used[kBuffers];
  for (size_t type = 0; type < kResourceTypes; ++type) pool.used[type] += needs[type];
  instructions_left -= needs[kInstructions];
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Registry::Register(uint64_t handle, Kernel kernel, uint32_t& culprit) {
  HCCLSIM_RETURN_IF_ERROR(CheckRoundIsOpen(kernel.rank, handle));
  Instance& instance = instances_.at(handle);
  absl::Status status;
  ForEachInstruction(kernel.trace, [&](const Instruction& instruction) {
    if (!status.ok() || !instruction.reduces) return;
    status = CheckReduction(instruction);
    if (!status.ok()) culprit = instruction.site;
  });
  if (status.ok()) status = Place(instance, kernel, culprit);
  if (!status.ok()) {
    AbortRound(kernel.rank, handle);
    return absl::Status(status.code(),
                        fmt::format("{} cannot be registered: {}", kernel.name, MessageOf(status)));
  }
  kernels_[++kernels_made_] = {std::make_shared<const Kernel>(std::move(kernel))};
  instance.kernels.push_back(kernels_made_);
  return kernels_made_;
}

void Registry::AbortRound(Rank rank, uint64_t handle) {
  if (!CheckRoundIsOpen(rank, handle).ok()) return;
  Instance& instance = instances_.at(handle);
  instance.round_is_open = false;
  for (; instance.kernels.size() > instance.loaded_kernels; instance.kernels.pop_back()) {
    const Kernel& kernel = *kernels_.at(instance.kernels.back()).kernel;
    Counts& used = instance.pools[kernel.die].used;
    for (size_t type = 0; type < kResourceTypes; ++type) used[type] -= kernel.trace.needs[type];
    DieOf(rank, kernel.die).left[kInstructions] += kernel.trace.needs[kInstructions];
    kernels_.erase(instance.kernels.back());
  }
}

absl::Status Registry::CheckTags(const Instance& instance, uint32_t& culprit) const {
  struct Uses {
    uint32_t record = kNone;  // a site
    const Kernel* waiter = nullptr;
    uint32_t wait_of_another = kNone;
  };
  std::map<std::string, Uses> tags;
  for (const uint64_t handle : std::span(instance.kernels).subspan(instance.loaded_kernels)) {
    const Kernel& kernel = *kernels_.at(handle).kernel;
    ForEachInstruction(kernel.trace, [&](const Instruction& instruction) {
      if (instruction.signal == kNone) return;
      const Name& name = kernel.trace.signals[instruction.signal];
      if (name.scope != Scope::kTag) return;
      Uses& uses = tags[kernel.trace.tags[name.holder]];
      if (instruction.op == Op::kRecord) {
        uses.record = instruction.site;
      } else if (uses.waiter == nullptr) {
        uses.waiter = &kernel;
      } else if (uses.waiter != &kernel) {
        uses.wait_of_another = instruction.site;
      }
    });
  }
  for (const auto& [tag, uses] : tags) {
    if (uses.waiter != nullptr && uses.wait_of_another == kNone) continue;
    culprit = uses.waiter == nullptr ? uses.record : uses.wait_of_another;
    return Invalid("{} of the round waits on the tag {}; exactly one must",
                   uses.waiter == nullptr ? "no kernel" : "more than one kernel", Quoted(tag));
  }
  return absl::OkStatus();
}

absl::Status Registry::EndRound(Rank rank, uint64_t handle, uint32_t& culprit) {
  HCCLSIM_RETURN_IF_ERROR(CheckRoundIsOpen(rank, handle));
  Instance& instance = instances_.at(handle);
  if (absl::Status linked = CheckTags(instance, culprit); !linked.ok()) {
    AbortRound(rank, handle);
    return linked;
  }
  instance.round_is_open = false;
  while (instance.loaded_kernels < instance.kernels.size()) {
    kernels_.at(instance.kernels[instance.loaded_kernels++]).loaded = true;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Kernel>> Registry::FindKernel(Rank rank, uint64_t handle,
                                                                   bool loaded) {
  const auto found = kernels_.find(handle);
  if (found == kernels_.end() || found->second.kernel->rank != rank) {
    return absl::OutOfRangeError("the CCU kernel is unknown, destroyed or another device's");
  }
  if (loaded && !found->second.loaded) {
    return absl::InternalError("the kernel's round is open; call HcommCcuKernelRegisterEnd first");
  }
  return found->second.kernel;
}

}  // namespace hcclsim::ccu
