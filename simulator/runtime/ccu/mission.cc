#include "simulator/runtime/ccu/mission.h"

#include <cstring>

#include "hccl/text/numbers.h"

namespace hcclsim::ccu {
namespace {

using enum FindingKind;

constexpr ExpansionMode kModeOfMissions = ExpansionMode::kCcuSched;

// A software loop that passes either of these is taken never to end.
constexpr uint64_t kMostRepeats = uint64_t{1} << 24;
constexpr uint64_t kMostWork = uint64_t{1} << 20;
constexpr uint64_t kMostWorkOfGroup = 4096;  // that counts for it
constexpr uint64_t kMostAbandonedRepeats = 16;

}  // namespace

// A kernel writes its own registers, and reads those that it may share with earlier rounds, so the
// checker finds launches that are not ordered.
void Mission::UseRegisters() {
  writer_.Access(thread(), launch_.site, Kind::kHostRead, {pool_.kernels, kernel_.first_of_round});
  writer_.Access(thread(), launch_.site, Kind::kHostWrite, {pool_.kernels + kernel_.ordinal, 1});
}

absl::Status Mission::Begin() {
  writer_.WaitForEvent(thread(), site_, launch_.start);
  writer_.Spend(thread(), site_, "ccu_launch", launch_.cost);
  for (const Kernel* other : pool_.running) {
    if (other != &kernel_ && other->first_of_round == kernel_.first_of_round) continue;
    return Fault(kRace,
                 "it starts while {} runs on die {} with the same registers; order the two "
                 "launches, or register two kernels in one round",
                 other->name, kernel_.die);
  }
  pool_.running.push_back(&kernel_);
  if (pool_.kernels == 0) {
    const std::string die = fmt::format("of a CCU instance on die {}", kernel_.die);
    pool_.kernels = writer_.NewBuffer(kernel_.rank, kKernelsBuffer, "the registers " + die, 0);
    pool_.buffers = writer_.NewBuffer(kernel_.rank, "ccu_buffers",
                                      "the buffers " + die + ", 4096 bytes each", 0);
  }
  writer_.GrowBuffer(pool_.kernels, kernel_.ordinal + 1);
  writer_.GrowBuffer(pool_.buffers,
                     (kernel_.first_buffer + kernel_.trace.needs[kBuffers]) * kBufferBytes);
  UseRegisters();
  if (std::exchange(pool_.round, kernel_.first_of_round) != kernel_.first_of_round) {
    pool_.registers.clear();
  }
  registers_ = &pool_.registers[kernel_.ordinal];
  registers_->resize(kernel_.trace.registers.size());
  for (const Instruction& load : kernel_.trace.arguments) {
    site_ = load.site;
    Write(load.target, {launch_.arguments[load.count], true});
  }
  return absl::OkStatus();
}

void Mission::End() {
  if (registers_ != nullptr) {
    UseRegisters();
    std::erase(pool_.running, &kernel_);
  }
  writer_.RecordEvent(thread(), launch_.site, launch_.end);
  ended_ = true;
}

absl::Status Mission::Advance() {
  if (registers_ == nullptr && !abandoned_ && !writer_.host().Passed(launch_.start)) {
    return absl::OkStatus();
  }
  writer_.SetMode(kModeOfMissions);
  if (registers_ == nullptr) HCCLSIM_RETURN_IF_ERROR(Begin());
  while (next_ < kernel_.trace.code.size()) {
    const Instruction& instruction = kernel_.trace.code[next_++];
    const uint64_t tasks = writer_.tasks();
    site_ = instruction.site;
    HCCLSIM_ASSIGN_OR_RETURN(const bool done, Execute(instruction));
    work_ += std::min(writer_.tasks() - tasks, kMostWorkOfGroup);
    if (done) continue;
    --next_;
    return absl::OkStatus();
  }
  End();
  return absl::OkStatus();
}

void Mission::Abandon() {
  abandoned_ = true;
  repeats_ = kMostRepeats - kMostAbandonedRepeats;
  if (!Advance().ok()) End();
}

Value Mission::Read(Operand operand) {
  if (operand.reg == kNone) return {operand.constant, true};
  const std::optional<Shared>& shared = kernel_.variables[operand.reg];
  Value value = shared ? writer_.Read(thread(), site_, *shared) : (*registers_)[operand.reg];
  if (!value.written && value.first_read == 0) {
    value.first_read = site_;
    value.variable = shared ? &*shared : nullptr;
  }
  return value;
}

// Copying a register that has no value does no harm, so only its use is a fault.
absl::StatusOr<uint64_t> Mission::Number(Operand operand, std::string_view role) {
  const Value value = Read(operand);
  if (value.written) return value.number;
  if (value.first_read != site_) first_read_ = value.first_read;
  if (value.variable == nullptr) {
    return Fault(kUnsupported, "{} comes from a register that was never written; assign it first",
                 role);
  }
  return Fault(kRace,
               "{} comes from a shared variable that is read before its value is sure to be there; "
               "first wait for the bit that is set after it is written\nthat is {}",
               role, value.variable->NameAt(0));
}

void Mission::Write(uint32_t reg, Value value) {
  if (const std::optional<Shared>& shared = kernel_.variables[reg]) {
    return writer_.Write(thread(), site_, *shared, value);
  }
  (*registers_)[reg] = value;
}

absl::StatusOr<bool> Mission::Execute(const Instruction& instruction) {
  Sequencer& sequencer = streams_.mission;
  const Shared* signal =
      instruction.signal != kNone ? &kernel_.signals[instruction.signal] : nullptr;
  switch (instruction.op) {
    case Op::kAdd: {
      const Value left = Read(instruction.left);
      const Value right = Read(instruction.right);
      Write(instruction.target, !left.written    ? left
                                : !right.written ? right
                                                 : Value{left.number + right.number, true});
      return true;
    }
    case Op::kLoadArgument:
      return true;
    case Op::kLoad:
    case Op::kStore:
      return LoadOrStore(instruction);
    case Op::kJumpIfEqual:
    case Op::kJumpIfUnequal:
      return Jump(instruction);
    case Op::kRecord:
      writer_.Record(thread(), site_, *signal, 0, instruction.mask);
      return true;
    case Op::kWait:
      if (writer_.Wait(sequencer, site_, *signal, 0, instruction.mask)) return true;
      if (abandoned_) sequencer.waiting = false;
      return abandoned_;
    case Op::kRunGroup:
      return RunGroup(kernel_.trace.groups[instruction.target]);
    case Op::kSendVariable:
    case Op::kMove:
    case Op::kReduceBuffers:
      break;
  }
  if (abandoned_) {
    writer_.Record(thread(), site_, *signal, 0, instruction.mask);
  } else if (instruction.op == Op::kSendVariable) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, Number(instruction.left, "the value to send"));
    writer_.Send(sequencer, site_, *kernel_.variables[instruction.target], {number, true}, *signal,
                 instruction.mask);
  } else {
    HCCLSIM_ASSIGN_OR_RETURN(const Step step, StepOf(instruction, Loop()));
    HCCLSIM_RETURN_IF_ERROR(writer_.Start(sequencer, step, Pass(), pool_.buffer_moves));
  }
  return true;
}

absl::StatusOr<bool> Mission::Jump(const Instruction& instruction) {
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t number, Number(instruction.left, "the condition"));
  if ((number == instruction.right.constant) != (instruction.op == Op::kJumpIfEqual)) return true;
  if (instruction.target < next_ && (++repeats_ > kMostRepeats || work_ > kMostWork)) {
    return Fault(kDeadlock,
                 "a loop never ends: it has repeated {} times, and its condition still holds. A "
                 "counter must meet the constant exactly",
                 repeats_);
  }
  next_ = instruction.target;
  return true;
}

// The real bytes must first catch up with the mission.
absl::StatusOr<bool> Mission::LoadOrStore(const Instruction& instruction) {
  if (abandoned_) return absl::AbortedError("");
  Host& host = writer_.host();
  if (access_turn_ == kNoId) writer_.RecordEvent(thread(), site_, access_turn_ = host.NewEvent());
  if (!host.Passed(access_turn_)) return false;
  access_turn_ = kNoId;
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t pointer, Number(instruction.left, "the address"));
  const uint64_t bytes = instruction.count * sizeof(uint64_t);
  const absl::StatusOr<Address> address = host.Resolve(pointer, bytes, kernel_.rank, kernel_.rank);
  if (!address.ok()) return Fault(kOutOfBounds, "the address {}", MessageOf(address.status()));
  const bool loads = instruction.op == Op::kLoad;
  writer_.Access(thread(), site_, loads ? Kind::kHostRead : Kind::kHostWrite, {*address, bytes});
  for (uint32_t index = 0; index < instruction.count; ++index) {
    std::byte* const word = host.BytesAt(*address + index * sizeof(uint64_t));
    uint64_t number = 0;
    if (loads) {
      std::memcpy(&number, word, sizeof(number));
      Write(instruction.target + index, {number, true});
    } else {
      HCCLSIM_ASSIGN_OR_RETURN(number, Number({instruction.target + index}, "the value to store"));
      std::memcpy(word, &number, sizeof(number));
    }
  }
  return true;
}

absl::StatusOr<Place> Mission::PlaceOf(Location location, uint64_t bytes, Rank owner,
                                       std::string_view role, const Loop& loop,
                                       std::optional<Rank> receiver) {
  if (location.buffer != kNone) {
    const uint64_t last =
        location.buffer + (loop.copies - 1) * loop.buffer_step + (bytes - 1) / kBufferBytes;
    if (last >= kernel_.trace.needs[kBuffers]) {
      return Fault(kOutOfBounds, "{} reaches buffer {}, and the kernel has {} buffers", role, last,
                   kernel_.trace.needs[kBuffers]);
    }
    return Place{pool_.buffers + (kernel_.first_buffer + location.buffer) * kBufferBytes, true};
  }
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t pointer,
                           Number({location.address}, fmt::format("the address of {}", role)));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t token,
                           Number({location.token}, fmt::format("the token of {}", role)));
  const auto shift = static_cast<uint32_t>(kTokenShift.Of(token));
  const absl::StatusOr<Address> address =
      writer_.host().Resolve(pointer, (loop.LastOffset() << shift) + bytes, owner, kernel_.rank);
  if (!address.ok()) return Fault(kOutOfBounds, "{} {}", role, MessageOf(address.status()));
  // HCCL's own AlltoAll and Scatter do this, so the hardware seems not to check that token.
  if (receiver && kTokenKey.Of(token) == TokenOf(*receiver)) {
    writer_.host().Warn(kOutOfBounds,
                        "the local source of a CCU write has the token of the peer, which CANN's "
                        "manual forbids; use this rank's own token",
                        kernel_.rank, site_);
  } else if (kTokenKey.Of(token) != TokenOf(owner)) {
    return Fault(kOutOfBounds,
                 "the token of {} is {:#x}, which is not that of rank {}'s memory; use what "
                 "HcommCcuGetMemToken gives on that rank",
                 role, token, owner);
  }
  return Place{*address, false, shift};
}

absl::StatusOr<Step> Mission::StepOf(const Instruction& instruction, const Loop& loop) {
  site_ = instruction.site;
  Step step{instruction.op, site_, &kernel_.signals[instruction.signal], instruction.mask};
  if (const uint64_t last = (loop.copies - 1) * loop.event_step;
      step.signal->room > 0 && last >= step.signal->room) {
    return Fault(kOutOfBounds,
                 "the last copy of a loop steps {} events on, and only {} follow the body's event",
                 last, step.signal->room - 1);
  }
  if (step.op == Op::kWait) return step;
  HCCLSIM_ASSIGN_OR_RETURN(step.bytes, Number(instruction.left, "the length"));
  if (step.bytes == 0) {
    return Fault(kUnsupported,
                 "it moves 0 bytes, which is undefined on the CCU; skip the move with CCU_IF");
  }
  if (step.bytes > kMostMoveBytes) {
    return Fault(kLimit, "it moves {} bytes, and one move takes at most {} ({})", step.bytes,
                 kMostMoveBytes, BytesText(kMostMoveBytes));
  }
  step.result_bytes = step.bytes;
  if (instruction.reduces) {
    step.reduction = {static_cast<DataType>(instruction.type),
                      static_cast<ReduceOp>(instruction.reduce_op)};
    step.result_type = static_cast<DataType>(instruction.result_type);
    step.result_bytes *= SizeOf(step.result_type) / SizeOf(step.reduction->dtype);
  }
  if (instruction.channel != kNone) step.channel = &kernel_.channels[instruction.channel];
  step.reads = instruction.reads;
  const Rank peer = step.channel != nullptr ? step.channel->peer : kernel_.rank;
  HCCLSIM_ASSIGN_OR_RETURN(
      step.dst, PlaceOf(instruction.dst, step.result_bytes, step.reads ? kernel_.rank : peer,
                        "the destination", loop));
  const bool writes = step.channel != nullptr && !step.reads;
  const std::optional<Rank> receiver = writes ? std::optional(peer) : std::nullopt;
  for (uint32_t index = 0; index < std::max(instruction.count, 1U); ++index) {
    const Location source =
        step.op == Op::kMove ? instruction.src : Location{instruction.buffers[index]};
    HCCLSIM_ASSIGN_OR_RETURN(step.sources.emplace_back(),
                             PlaceOf(source, step.bytes, step.reads ? peer : kernel_.rank,
                                     "the source", loop, receiver));
  }
  return step;
}

absl::StatusOr<std::vector<Loop>> Mission::LoopsOf(const Group& group) {
  const SiteId group_site = site_;
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t parallel, Number(group.parallel, "the parallel word"));
  HCCLSIM_ASSIGN_OR_RETURN(const uint64_t offsets, Number(group.offsets, "the offsets word"));
  if (kRunningLoops.Of(parallel) > group.loops.size()) {
    return Fault(kOutOfBounds, "the parallel word runs {} loops, and the group has {}",
                 kRunningLoops.Of(parallel), group.loops.size());
  }
  std::vector<Loop> loops(kRunningLoops.Of(parallel));
  uint64_t copies = 0;
  for (size_t index = 0; index < loops.size(); ++index) {
    HCCLSIM_ASSIGN_OR_RETURN(const uint64_t word, Number(group.loops[index].word, "a loop's word"));
    if (kIterations.Of(word) == 0) {
      return Fault(kUnsupported, "loop {} of a group has 0 iterations; use 1 to {}", index,
                   kIterations.most());
    }
    loops[index] = {
        .iterations = kIterations.Of(word),
        .iteration_step = kIterationStep.Of(word),
        .copies = index < kFirstClonedLoop.Of(parallel) ? 1 : kExtraCopies.Of(parallel) + 1,
        .copy_step = kCopyStep.Of(offsets),
        .buffer_step = kBufferStep.Of(offsets),
        .event_step = kEventStep.Of(offsets)};
    copies += loops[index].copies;
  }
  if (copies > kernel_.trace.needs[kLoopEngines]) {
    return Fault(kLimit, "a loop group needs {} loop engines, and the kernel has reserved {}",
                 copies, kernel_.trace.needs[kLoopEngines]);
  }
  for (size_t index = 0; index < loops.size(); ++index) {
    for (const Instruction& instruction : kernel_.trace.bodies[group.loops[index].body]) {
      HCCLSIM_ASSIGN_OR_RETURN(Step step, StepOf(instruction, loops[index]));
      loops[index].body.push_back(std::move(step));
    }
  }
  site_ = group_site;
  return loops;
}

absl::StatusOr<bool> Mission::RunGroup(const Group& group) {
  if (!group_ && abandoned_) return true;
  if (!group_) {
    HCCLSIM_ASSIGN_OR_RETURN(std::vector<Loop> loops, LoopsOf(group));
    const bool may_summarise =
        !launch_.expand_loops &&
        !NeedsLeftBuffers(kernel_.trace, loops,
                          pool_.buffers + kernel_.first_buffer * kBufferBytes);
    group_.emplace(writer_, streams_, pool_.buffer_moves, site_, std::move(loops));
    HCCLSIM_RETURN_IF_ERROR(group_->Start(may_summarise));
  }
  if (!abandoned_) {
    HCCLSIM_ASSIGN_OR_RETURN(const bool ended, group_->Advance());
    if (!ended) return false;
  }
  group_->Join();
  group_.reset();
  writer_.SetMode(kModeOfMissions);
  return true;
}

}  // namespace hcclsim::ccu
