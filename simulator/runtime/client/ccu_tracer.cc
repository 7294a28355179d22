#include "simulator/runtime/client/ccu_tracer.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "simulator/runtime/client/call_site.h"

namespace hcclsim::client {
namespace {

using ccu::Instruction;
using ccu::Name;
using ccu::Op;

constexpr ccu::Field kHandleIndex{0, 32};
constexpr ccu::Field kHandleSerial{32, 24};
constexpr ccu::Field kHandleType{56, 8};

// What the translator adds, in instructions or in variables.
constexpr uint64_t kKernelSize = 4;
constexpr uint64_t kEqualBranchSize = 2;
constexpr uint64_t kUnequalBranchSize = 5;
constexpr uint64_t kCallSize = 4;
constexpr uint64_t kGroupSize = 4;
constexpr uint64_t kGroupLoopSize = 3;
constexpr uint64_t kBranchVariables = 2;

thread_local Tracer* current = nullptr;

uint64_t NextSerial() {
  static std::atomic<uint64_t> made = 0;
  return made++ & kHandleSerial.most();
}

template <typename Row>
uint32_t Push(std::vector<Row>& table, Row row) {
  table.push_back(std::move(row));
  return static_cast<uint32_t>(table.size() - 1);
}

template <typename Row>
uint32_t FindOrPush(std::vector<Row>& table, const Row& row) {
  const auto found = std::ranges::find(table, row);
  return found != table.end() ? static_cast<uint32_t>(found - table.begin()) : Push(table, row);
}

uint32_t EndOf(const ccu::Code& code) { return static_cast<uint32_t>(code.size()); }

bool IsJump(Op op) { return op == Op::kJumpIfEqual || op == Op::kJumpIfUnequal; }

}  // namespace

CcuResult CcuResultOf(const Reply& reply) {
  constexpr std::array kCodes = {CCU_SUCCESS,   CCU_E_PARA,    CCU_E_PTR,
                                 CCU_E_RUNTIME, CCU_E_UNAVAIL, CCU_E_NOT_SUPPORT,
                                 CCU_E_RUNTIME, CCU_E_UNAVAIL, CCU_E_INTERNAL};
  return kCodes[static_cast<size_t>(reply.outcome)];
}

Tracer::Tracer() : serial_(NextSerial()) {
  trace_.needs[ccu::kMissions] = 1;
  trace_.needs[ccu::kInstructions] = kKernelSize;
}

Tracer* Tracer::Current() { return current; }

CcuResult Tracer::Run(const char* caller, const void* function, const void** arguments,
                      uint32_t count, ccu::Trace& trace) {
  if (count > 1) {
    return CcuResultOf(
        client::Refuse(caller, Outcome::kBadArgument,
                       "a kernel is given " + std::to_string(count) + " arguments; use 0 or 1"));
  }
  if (function == nullptr || (count == 1 && arguments == nullptr)) {
    return CcuResultOf(NullArgument(caller));
  }
  Tracer tracer;
  Tracer* const outer = std::exchange(current, &tracer);
  CcuResult result = CCU_E_INTERNAL;
  std::string failure;
  try {
    const auto kernel = reinterpret_cast<unsigned int (*)(void*)>(const_cast<void*>(function));
    result = static_cast<CcuResult>(
        CallKernel(kernel, count == 1 ? const_cast<void*>(arguments[0]) : nullptr));
    if (result != CCU_SUCCESS) failure = "the kernel returned " + std::to_string(result);
  } catch (const std::exception& exception) {
    failure = std::string("the kernel threw an exception: ") + exception.what();
  } catch (...) {
    failure = "the kernel threw an exception";
  }
  current = outer;
  tracer.Call(caller, [&](Tracer&) {
    if (!failure.empty()) return tracer.Refuse(Outcome::kOutOfOrder, failure);
    tracer.trace_.code = tracer.CloseBody(0);
  });
  trace = std::move(tracer.trace_);
  return result != CCU_SUCCESS ? result : tracer.first_failure_;
}

// Later refusals follow from the first, so only that one is told.
void Tracer::Refuse(Outcome outcome, const std::string& reason) {
  if (!refused()) result_ = CcuResultOf({outcome});
  if (first_failure_ != CCU_SUCCESS) return;
  first_failure_ = result_;
  client::Refuse(caller_, outcome, reason);
  Ask(caller_, Verb::kRefusal, Message{static_cast<uint64_t>(outcome)}.PutText(reason));
}

void Tracer::RefuseNextChip() {
  Refuse(Outcome::kNotSupported,
         "the 950's CCU lacks this operation. It adds two registers, compares a variable with a "
         "constant by == or !=, and sets a loop by one word and a group by two");
  result_ = CCU_SUCCESS;
}

uint64_t Tracer::HandleOf(Type type, size_t index) const {
  return kHandleType.Word(static_cast<uint64_t>(type)) | kHandleSerial.Word(serial_) | index;
}

uint32_t Tracer::IndexOf(Type type, uint64_t handle) {
  const auto sizes = std::to_array<uint64_t>(
      {0, trace_.registers.size(), trace_.registers.size(), trace_.signals.size(),
       trace_.needs[ccu::kBuffers], locations_.size(), locations_.size(), trace_.bodies.size(),
       trace_.groups.size(), functions_.size()});
  const uint64_t index = kHandleIndex.Of(handle);
  if (handle == HandleOf(type, index) && index < sizes[static_cast<size_t>(type)]) {
    return static_cast<uint32_t>(index);
  }
  Refuse(Outcome::kBadArgument,
         "an object is of another type, or was made in another kernel; make it in this kernel");
  return 0;
}

uint64_t Tracer::New(Type type) {
  if (type == Type::kLoop) return HandleOf(type, Push(trace_.bodies, {}));
  if (type == Type::kBuffer) return HandleOf(type, trace_.needs[ccu::kBuffers]++);
  if (type == Type::kEvent) {
    const auto id = static_cast<uint32_t>(trace_.needs[ccu::kEvents]++);
    return HandleOf(type, Push(trace_.signals, {.index = id}));
  }
  ++trace_.needs[type == Type::kVariable ? ccu::kVariables : ccu::kAddresses];
  return HandleOf(type, Push(trace_.registers, {}));
}

uint64_t Tracer::NewLocation(Type type, uint64_t address, uint64_t token) {
  return HandleOf(type, Push(locations_, {.address = IndexOf(Type::kAddress, address),
                                          .token = IndexOf(Type::kVariable, token)}));
}

uint64_t Tracer::Shared(Type type, Name name) {
  return HandleOf(type, type == Type::kEvent ? SignalOf(name) : RegisterOf(name));
}

ccu::Location Tracer::LocationOf(Type type, uint64_t handle) {
  const uint32_t index = IndexOf(type, handle);
  if (refused()) return {};
  return type == Type::kBuffer ? ccu::Location{.buffer = index} : locations_[index];
}

uint32_t Tracer::ConsecutiveVariables(uint64_t first, uint32_t count) {
  const uint32_t index = IndexOf(Type::kVariable, first);
  if (count == 0 || count > trace_.registers.size() - index) {
    Refuse(Outcome::kBadArgument, "the count is " + std::to_string(count) +
                                      "; use 1 to the size of the array of variables");
  }
  return index;
}

Name Tracer::Slot(Name::Scope end, uint64_t channel, uint32_t index) {
  if (index >= ccu::kChannelSlots) {
    Refuse(Outcome::kBadArgument, "the index is " + std::to_string(index) + ", and a channel has " +
                                      std::to_string(ccu::kChannelSlots) +
                                      " notifies and as many variables at each end");
  }
  return {end, ChannelOf(channel), index};
}

Name Tracer::Tag(const char* text) {
  if (text == nullptr) Refuse(Outcome::kBadPointer, "the tag is null");
  return {Name::Scope::kTag, FindOrPush(trace_.tags, std::string(text != nullptr ? text : ""))};
}

uint32_t Tracer::ChannelOf(uint64_t handle) { return FindOrPush(trace_.channels, handle); }

uint32_t Tracer::RegisterOf(Name name) {
  const auto [entry, added] = shared_registers_.try_emplace(name);
  if (added) entry->second = Push(trace_.registers, name);
  return entry->second;
}

uint32_t Tracer::SignalOf(Name name) {
  const auto [entry, added] = shared_signals_.try_emplace(name);
  if (added) entry->second = Push(trace_.signals, name);
  return entry->second;
}

uint64_t Tracer::Pack(ccu::Field field, uint64_t value, const char* name) {
  if (value > field.most()) {
    Refuse(Outcome::kBadArgument, std::string(name) + " is " + std::to_string(value) +
                                      "; the most is " + std::to_string(field.most()));
  }
  return field.Word(value);
}

bool Tracer::IsIn(Type body) const {
  return kHandleType.Of(bodies_.back().handle) == static_cast<uint64_t>(body);
}

void Tracer::Append(Instruction instruction, uint64_t size) {
  const Op op = instruction.op;
  if (IsIn(Type::kLoop) && op != Op::kMove && op != Op::kReduceBuffers && op != Op::kWait &&
      op != Op::kLoadArgument) {
    Refuse(Outcome::kOutOfOrder, "the body of a Loop may hold only moves, reductions and waits");
  }
  CloseEndedIfs();
  if (HasJustEnded(Block::kDo)) {
    Refuse(Outcome::kOutOfOrder, "CCU_WHILE must directly follow the block of a CCU_DO");
  }
  if (refused()) return;
  instruction.site = static_cast<uint32_t>(CurrentSite(caller_));
  trace_.needs[ccu::kInstructions] += size;
  (op == Op::kLoadArgument ? trace_.arguments : bodies_.back().code).push_back(instruction);
}

void Tracer::AppendJump(Condition condition, bool if_it_holds, uint32_t target) {
  if (condition.type > CCU_CONDITION_NE) RefuseNextChip();
  const bool equal = condition.type == CCU_CONDITION_EQ;
  trace_.needs[ccu::kVariables] += kBranchVariables;
  Append({.op = equal == if_it_holds ? Op::kJumpIfEqual : Op::kJumpIfUnequal,
          .target = target,
          .left = Variable(condition.variable),
          .right = {.constant = condition.value}},
         equal ? kEqualBranchSize : kUnequalBranchSize);
}

void Tracer::OpenBlockAtLastJump(Block block) {
  if (!refused()) bodies_.back().blocks.push_back({block, EndOf(bodies_.back().code) - 1});
}

void Tracer::BeginIf(Condition condition) {
  AppendJump(condition, /*if_it_holds=*/false, 0);
  OpenBlockAtLastJump(Block::kIf);
}

void Tracer::BeginElse() {
  if (!HasJustEnded(Block::kIf)) return Refuse(Outcome::kOutOfOrder, "no CCU_IF has just ended");
  Body& body = bodies_.back();
  body.blocks.back().done = false;
  Append({.op = Op::kJumpIfEqual});
  End(Block::kIf);
  OpenBlockAtLastJump(Block::kElse);
}

void Tracer::BeginWhile(Condition condition) {
  AppendJump(condition, /*if_it_holds=*/false, 0);
  OpenBlockAtLastJump(Block::kWhile);
}

void Tracer::BeginDo() {
  if (IsIn(Type::kLoop)) return Refuse(Outcome::kOutOfOrder, "the body of a Loop cannot branch");
  CloseEndedIfs();
  bodies_.back().blocks.push_back({Block::kDo, EndOf(bodies_.back().code)});
}

void Tracer::EndDo(Condition condition) {
  if (!HasJustEnded(Block::kDo)) return Refuse(Outcome::kOutOfOrder, "no CCU_DO has just ended");
  const uint32_t start = bodies_.back().blocks.back().start;
  bodies_.back().blocks.pop_back();
  AppendJump(condition, /*if_it_holds=*/true, start);
}

void Tracer::End(Block block) {
  CloseEndedIfs();
  Body& body = bodies_.back();
  if (body.blocks.empty() || body.blocks.back().block != block) {
    return Refuse(Outcome::kOutOfOrder, "a block ends that is not the innermost open one");
  }
  const uint32_t start = body.blocks.back().start;
  body.blocks.pop_back();
  if (block == Block::kWhile) Append({.op = Op::kJumpIfEqual, .target = start});
  body.code[start].target = EndOf(body.code);
}

void Tracer::MarkBlockDone(Block block) {
  CloseEndedIfs();
  std::vector<OpenBlock>& blocks = bodies_.back().blocks;
  if (!blocks.empty() && blocks.back().block == block) blocks.back().done = true;
}

bool Tracer::HasJustEnded(Block block) const {
  const std::vector<OpenBlock>& blocks = bodies_.back().blocks;
  return !blocks.empty() && blocks.back().block == block && blocks.back().done;
}

void Tracer::CloseEndedIfs() {
  for (Body& body = bodies_.back(); HasJustEnded(Block::kIf); body.blocks.pop_back()) {
    body.code[body.blocks.back().start].target = EndOf(body.code);
  }
}

ccu::Code Tracer::CloseBody(uint64_t handle) {
  CloseEndedIfs();
  if (bodies_.back().handle != handle || !bodies_.back().blocks.empty()) {
    Refuse(
        Outcome::kOutOfOrder,
        "a block is left open; do not return or break out of one, and end CCU_DO with CCU_WHILE");
    return {};
  }
  ccu::Code code = std::move(bodies_.back().code);
  if (bodies_.size() > 1) bodies_.pop_back();
  return code;
}

void Tracer::BeginLoopBody(uint64_t loop) {
  IndexOf(Type::kLoop, loop);
  if (bodies_.size() > 1) {
    Refuse(Outcome::kOutOfOrder, "a Loop cannot stand in the body of a Loop or of a function");
  }
  if (!refused()) bodies_.push_back({loop});
}

void Tracer::EndLoopBody(uint64_t loop) {
  const uint32_t index = IndexOf(Type::kLoop, loop);
  if (!refused()) trace_.bodies[index] = CloseBody(loop);
}

uint64_t Tracer::NewGroup(uint32_t engines, ccu::Operand parallel, ccu::Operand offsets) {
  if (engines == 0)
    Refuse(Outcome::kBadArgument, "the number of loop engines is 0; use at least 1");
  if (IsIn(Type::kFunction)) Refuse(Outcome::kOutOfOrder, "a function cannot hold a LoopGroup");
  const uint32_t group = Push(trace_.groups, {parallel, offsets});
  Append({.op = Op::kRunGroup, .target = group}, kGroupSize);
  trace_.needs[ccu::kLoopEngines] = std::max<uint64_t>(trace_.needs[ccu::kLoopEngines], engines);
  if (parallel.reg == ccu::kNone) trace_.needs[ccu::kVariables] += 2;  // for its two words
  return HandleOf(Type::kGroup, group);
}

void Tracer::AddLoop(uint64_t group, uint64_t loop, ccu::Operand word) {
  const uint32_t index = IndexOf(Type::kGroup, group);
  const uint32_t body = IndexOf(Type::kLoop, loop);
  if (refused()) return;
  ccu::Group& joined = trace_.groups[index];
  joined.loops.push_back({body, word});
  Pack(ccu::kRunningLoops, joined.loops.size(), "the number of loops");
  // A group that is set by constants runs all of its loops.
  if (joined.parallel.reg == ccu::kNone) joined.parallel.constant += ccu::kRunningLoops.Word(1);
  trace_.needs[ccu::kInstructions] += kGroupLoopSize;
  if (word.reg == ccu::kNone) ++trace_.needs[ccu::kVariables];
}

uint64_t Tracer::FindFunction(const void* key) const {
  const auto found = function_of_key_.find(key);
  return found == function_of_key_.end() ? 0 : found->second;
}

uint64_t Tracer::BeginFunction(const void* key) {
  if (bodies_.size() > 1) {
    Refuse(Outcome::kOutOfOrder, "the body of a Loop or of a function cannot call a function");
    return 0;
  }
  bodies_.push_back({HandleOf(Type::kFunction, Push(functions_, {}))});
  return function_of_key_[key] = bodies_.back().handle;
}

void Tracer::AddParameter(uint64_t function, uint64_t variable) {
  const uint32_t index = IndexOf(Type::kFunction, function);
  const uint32_t parameter = IndexOf(Type::kVariable, variable);
  if (!refused()) functions_[index].parameters.push_back(parameter);
}

void Tracer::EndFunction(uint64_t function) {
  const uint32_t index = IndexOf(Type::kFunction, function);
  if (!refused()) functions_[index].code = CloseBody(function);
}

void Tracer::CallFunction(uint64_t function, const uint64_t* arguments, uint32_t count) {
  const uint32_t index = IndexOf(Type::kFunction, function);
  if (bodies_.size() > 1) {
    Refuse(Outcome::kOutOfOrder, "the body of a Loop or of a function cannot call a function");
  }
  if (refused()) return;
  const Function& called = functions_[index];
  if (count != called.parameters.size() || (count > 0 && arguments == nullptr)) {
    return Refuse(Outcome::kBadArgument, "the call has " + std::to_string(count) +
                                             " arguments, and the function takes " +
                                             std::to_string(called.parameters.size()));
  }
  for (uint32_t position = 0; position < count; ++position) {
    Append({.target = called.parameters[position], .left = Variable(arguments[position])});
  }
  CloseEndedIfs();
  trace_.needs[ccu::kInstructions] += kCallSize;
  ccu::Code& code = bodies_.back().code;
  const uint32_t start = EndOf(code);
  for (Instruction instruction : called.code) {
    if (IsJump(instruction.op)) instruction.target += start;
    code.push_back(instruction);
  }
}

}  // namespace hcclsim::client
