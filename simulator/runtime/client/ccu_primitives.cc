// The C functions under the classes of a CCU kernel. Each adds to the kernel's trace.
#include <hcomm/ccu/ccu_primitives_impl.h>

#include "simulator/runtime/client/ccu_tracer.h"

using namespace hcclsim::client;
namespace ccu = hcclsim::ccu;

namespace {

using ccu::Op;
using Block = Tracer::Block;
using Scope = ccu::Name::Scope;
using enum Tracer::Type;

constexpr uint64_t kLoadOrStoreSize = 7;  // instructions

CcuResult NoKernel(const char* caller) {
  return CcuResultOf(Refuse(caller, Outcome::kBadPointer,
                            "no kernel is being registered; make CCU objects only in a kernel"));
}

template <typename Use>
CcuResult Trace(const char* caller, Use use) {
  Tracer* tracer = Tracer::Current();
  return tracer != nullptr ? tracer->Call(caller, use) : NoKernel(caller);
}

// Stores `count` handles that `make` gives.
template <typename Make>
CcuResult Give(const char* caller, uint64_t* handles, uint32_t count, Make make) {
  return Trace(caller, [&](Tracer& tracer) {
    if (handles == nullptr) return tracer.Refuse(Outcome::kBadPointer, "an argument is null");
    for (uint32_t index = 0; index < count; ++index) handles[index] = make(tracer);
  });
}

CcuResult Allocate(const char* caller, Tracer::Type type, uint64_t* handles, uint32_t count = 1) {
  return Give(caller, handles, count, [&](Tracer& tracer) { return tracer.New(type); });
}

CcuResult AllocateLocation(const char* caller, Tracer::Type type, uint64_t* location,
                           uint64_t* address, uint64_t* token) {
  return Give(caller, address != nullptr && token != nullptr ? location : nullptr, 1,
              [&](Tracer& tracer) {
                *address = tracer.New(kAddress);
                *token = tracer.New(kVariable);
                return tracer.NewLocation(type, *address, *token);
              });
}

// An object of the program, or a constant if it has no type.
struct Argument {
  uint64_t number = 0;
  Tracer::Type type = {};

  ccu::Operand OperandIn(Tracer& tracer) const {
    return type == Tracer::Type() ? ccu::Operand{.constant = number}
                                  : ccu::Operand{tracer.IndexOf(type, number)};
  }
};

CcuResult Add(const char* caller, Argument result, Argument left, Argument right = {}) {
  return Trace(caller, [&](Tracer& tracer) {
    tracer.Append({.op = Op::kAdd,
                   .target = tracer.IndexOf(result.type, result.number),
                   .left = left.OperandIn(tracer),
                   .right = right.OperandIn(tracer)});
  });
}

CcuResult Access(const char* caller, Op op, Argument address, uint64_t first, uint32_t count) {
  return Trace(caller, [&](Tracer& tracer) {
    tracer.Append({.op = op,
                   .target = tracer.ConsecutiveVariables(first, count),
                   .count = count,
                   .left = address.OperandIn(tracer)},
                  kLoadOrStoreSize);
  });
}

template <typename FindSignal>
CcuResult Signal(const char* caller, Op op, uint16_t mask, FindSignal find) {
  return Trace(caller, [&](Tracer& tracer) {
    tracer.Append({.op = op, .signal = find(tracer), .mask = mask});
  });
}

struct MoveCall {
  Argument dst;
  Argument src;
  uint64_t bytes = 0;
  uint64_t event = 0;
  uint16_t mask = 0;
  ChannelHandle channel = 0;  // if one end is remote
  std::optional<std::pair<HcclDataType, HcclReduceOp>> reduction;
};

CcuResult Move(const char* caller, const MoveCall& call) {
  return Trace(caller, [&](Tracer& tracer) {
    const bool reads = call.src.type == kRemoteAddr;
    const bool remote = reads || call.dst.type == kRemoteAddr;
    ccu::Instruction move{.op = Op::kMove,
                          .left = tracer.Variable(call.bytes),
                          .signal = tracer.IndexOf(kEvent, call.event),
                          .mask = call.mask,
                          .dst = tracer.LocationOf(call.dst.type, call.dst.number),
                          .src = tracer.LocationOf(call.src.type, call.src.number),
                          .channel = remote ? tracer.ChannelOf(call.channel) : ccu::kNone,
                          .reads = reads,
                          .reduces = call.reduction.has_value()};
    if (call.reduction) {
      move.type = move.result_type = call.reduction->first;
      move.reduce_op = call.reduction->second;
    }
    tracer.Append(move);
  });
}

template <typename Config>
CcuResult CreateConstantGroup(const char* caller, CcuLoopGroup* group, uint32_t engines,
                              const Config* config) {
  return Give(caller, config != nullptr ? group : nullptr, 1, [&](Tracer& tracer) {
    const uint64_t parallel =
        tracer.Pack(ccu::kExtraCopies, config->cloneNum, "cloneNum") |
        tracer.Pack(ccu::kFirstClonedLoop, config->cloneLoopOffset, "cloneLoopOffset");
    const uint64_t offsets =
        ccu::kCopyStep.Word(config->addrOffset) |
        tracer.Pack(ccu::kBufferStep, config->ccuBufferOffset, "ccuBufferOffset") |
        tracer.Pack(ccu::kEventStep, config->eventOffset, "eventOffset");
    return tracer.NewGroup(engines, {.constant = parallel}, {.constant = offsets});
  });
}

template <typename Config>
CcuResult AddConstantLoop(const char* caller, CcuLoopGroup group, CcuLoop loop,
                          const Config* config) {
  return Trace(caller, [&](Tracer& tracer) {
    if (config == nullptr) return tracer.Refuse(Outcome::kBadPointer, "an argument is null");
    tracer.AddLoop(
        group, loop,
        {.constant = tracer.Pack(ccu::kIterations, config->iterNum, "iterNum") |
                     tracer.Pack(ccu::kIterationStep, config->addrOffset, "addrOffset")});
  });
}

CcuResult OfNextChip(const char* caller) {
  return Trace(caller, [](Tracer& tracer) { tracer.RefuseNextChip(); });
}

// Blocks nest, so they need no labels.
const char* LabelIfJustEnded(Block block) {
  return Tracer::Current() != nullptr && Tracer::Current()->HasJustEnded(block) ? "" : nullptr;
}

}  // namespace

CcuResult CcuVariableAlloc(uint64_t* variable) { return Allocate(__func__, kVariable, variable); }
CcuResult CcuAddressAlloc(uint64_t* address) { return Allocate(__func__, kAddress, address); }
CcuResult CcuEventAlloc(uint64_t* event) { return Allocate(__func__, kEvent, event); }
CcuResult CcuBufferAlloc(uint64_t* buffer) { return Allocate(__func__, kBuffer, buffer); }
CcuResult CcuLocalAddrAlloc(uint64_t* place, uint64_t* address, uint64_t* token) {
  return AllocateLocation(__func__, kLocalAddr, place, address, token);
}
CcuResult CcuRemoteAddrAlloc(uint64_t* place, uint64_t* address, uint64_t* token) {
  return AllocateLocation(__func__, kRemoteAddr, place, address, token);
}
CcuResult CcuBlockVariableAlloc(uint64_t* variables, uint32_t count) {
  return Allocate(__func__, kVariable, variables, count);
}
CcuResult CcuBlockEventAlloc(uint64_t* events, uint32_t count) {
  return Allocate(__func__, kEvent, events, count);
}
CcuResult CcuBlockBufferAlloc(uint64_t* buffers, uint32_t count) {
  return Allocate(__func__, kBuffer, buffers, count);
}
CcuResult CcuVariableCreateByChannel(ChannelHandle channel, uint32_t index, uint64_t* variable) {
  return Give(__func__, variable, 1, [&](Tracer& tracer) {
    return tracer.Shared(kVariable, tracer.Slot(Scope::kOwnEnd, channel, index));
  });
}
CcuResult CcuVariableGetByIndex(uint64_t reserved, uint32_t index, uint64_t* variable) {
  return Give(__func__, variable, 1, [&](Tracer& tracer) {
    return tracer.Shared(kVariable, {Scope::kReserved, reserved, index});
  });
}
CcuResult CcuEventGetByIndex(uint64_t reserved, uint32_t index, uint64_t* event) {
  return Give(__func__, event, 1, [&](Tracer& tracer) {
    return tracer.Shared(kEvent, {Scope::kReserved, reserved, index});
  });
}

CcuResult CcuVariableAssignImm(uint64_t result, uint64_t value) {
  return Add(__func__, {result, kVariable}, {value});
}
CcuResult CcuVariableAssignVar(uint64_t result, uint64_t value) {
  return Add(__func__, {result, kVariable}, {value, kVariable});
}
CcuResult CcuVariableAddVarToVar(uint64_t result, uint64_t left, uint64_t right) {
  return Add(__func__, {result, kVariable}, {left, kVariable}, {right, kVariable});
}
CcuResult CcuAddressAssignImm(uint64_t result, uint64_t value) {
  return Add(__func__, {result, kAddress}, {value});
}
CcuResult CcuAddressAssignAddr(uint64_t result, uint64_t value) {
  return Add(__func__, {result, kAddress}, {value, kAddress});
}
CcuResult CcuAddressAssignVar(uint64_t result, uint64_t value) {
  return Add(__func__, {result, kAddress}, {value, kVariable});
}
CcuResult CcuAddressAddVarToAddr(uint64_t result, uint64_t left, uint64_t right) {
  return Add(__func__, {result, kAddress}, {left, kAddress}, {right, kVariable});
}
CcuResult CcuAddressAddAddrToAddr(uint64_t result, uint64_t left, uint64_t right) {
  return Add(__func__, {result, kAddress}, {left, kAddress}, {right, kAddress});
}
CcuResult CcuAddressAddAssignVar(uint64_t result, uint64_t right) {
  return Add(__func__, {result, kAddress}, {result, kAddress}, {right, kVariable});
}

CcuResult CcuLoadArg(uint64_t result, uint32_t id) {
  return Trace(__func__, [&](Tracer& tracer) {
    tracer.Append(
        {.op = Op::kLoadArgument, .target = tracer.IndexOf(kVariable, result), .count = id});
  });
}
CcuResult CcuLoadVar(uint64_t address, uint64_t first, uint32_t count) {
  return Access(__func__, Op::kLoad, {address}, first, count);
}
CcuResult CcuLoadVarFromVarAddr(uint64_t address, uint64_t first, uint32_t count) {
  return Access(__func__, Op::kLoad, {address, kVariable}, first, count);
}
CcuResult CcuStoreVar(uint64_t address, uint64_t first, uint32_t count) {
  return Access(__func__, Op::kStore, {address}, first, count);
}
CcuResult CcuStoreVarToVarAddr(uint64_t address, uint64_t first, uint32_t count) {
  return Access(__func__, Op::kStore, {address, kVariable}, first, count);
}

CcuResult CcuEventRecord(uint64_t event, uint16_t mask) {
  return Signal(__func__, Op::kRecord, mask,
                [&](Tracer& tracer) { return tracer.IndexOf(kEvent, event); });
}
CcuResult CcuEventWait(uint64_t event, uint16_t mask) {
  return Signal(__func__, Op::kWait, mask,
                [&](Tracer& tracer) { return tracer.IndexOf(kEvent, event); });
}
CcuResult CcuLocalNotifyRecord(const char* tag, uint16_t mask) {
  return Signal(__func__, Op::kRecord, mask,
                [&](Tracer& tracer) { return tracer.SignalOf(tracer.Tag(tag)); });
}
CcuResult CcuLocalNotifyWait(const char* tag, uint16_t mask) {
  return Signal(__func__, Op::kWait, mask,
                [&](Tracer& tracer) { return tracer.SignalOf(tracer.Tag(tag)); });
}
CcuResult CcuNotifyRecord(ChannelHandle channel, uint32_t index, uint16_t mask) {
  return Signal(__func__, Op::kRecord, mask, [&](Tracer& tracer) {
    return tracer.SignalOf(tracer.Slot(Scope::kPeerEnd, channel, index));
  });
}
CcuResult CcuNotifyWait(ChannelHandle channel, uint32_t index, uint16_t mask) {
  return Signal(__func__, Op::kWait, mask, [&](Tracer& tracer) {
    return tracer.SignalOf(tracer.Slot(Scope::kOwnEnd, channel, index));
  });
}
CcuResult CcuWriteVariableWithNotify(ChannelHandle channel, uint64_t value, uint32_t variable,
                                     uint32_t notify, uint16_t mask) {
  return Trace(__func__, [&](Tracer& tracer) {
    tracer.Append({.op = Op::kSendVariable,
                   .target = tracer.RegisterOf(tracer.Slot(Scope::kPeerEnd, channel, variable)),
                   .left = tracer.Variable(value),
                   .signal = tracer.SignalOf(tracer.Slot(Scope::kPeerEnd, channel, notify)),
                   .mask = mask});
  });
}

CcuResult CcuLocalCopyMemToMem(uint64_t dst, uint64_t src, uint64_t bytes, uint64_t event,
                               uint16_t mask) {
  return Move(__func__, {{dst, kLocalAddr}, {src, kLocalAddr}, bytes, event, mask});
}
CcuResult CcuLocalCopyMemToBuffer(uint64_t dst, uint64_t src, uint64_t bytes, uint64_t event,
                                  uint16_t mask) {
  return Move(__func__, {{dst, kBuffer}, {src, kLocalAddr}, bytes, event, mask});
}
CcuResult CcuLocalCopyBufferToMem(uint64_t dst, uint64_t src, uint64_t bytes, uint64_t event,
                                  uint16_t mask) {
  return Move(__func__, {{dst, kLocalAddr}, {src, kBuffer}, bytes, event, mask});
}
CcuResult CcuLocalMemReduce(uint64_t dst, uint64_t src, uint64_t bytes, HcclDataType type,
                            HcclReduceOp op, uint64_t event, uint16_t mask) {
  return Move(__func__,
              {{dst, kLocalAddr}, {src, kLocalAddr}, bytes, event, mask, 0, std::pair(type, op)});
}
CcuResult CcuReadMemToMem(ChannelHandle channel, uint64_t dst, uint64_t src, uint64_t bytes,
                          uint64_t event, uint16_t mask) {
  return Move(__func__, {{dst, kLocalAddr}, {src, kRemoteAddr}, bytes, event, mask, channel});
}
CcuResult CcuReadMemToBuffer(ChannelHandle channel, uint64_t dst, uint64_t src, uint64_t bytes,
                             uint64_t event, uint16_t mask) {
  return Move(__func__, {{dst, kBuffer}, {src, kRemoteAddr}, bytes, event, mask, channel});
}
CcuResult CcuReadMemToMemReduce(ChannelHandle channel, uint64_t dst, uint64_t src, uint64_t bytes,
                                HcclDataType type, HcclReduceOp op, uint64_t event, uint16_t mask) {
  return Move(
      __func__,
      {{dst, kLocalAddr}, {src, kRemoteAddr}, bytes, event, mask, channel, std::pair(type, op)});
}
CcuResult CcuWriteMemToMem(ChannelHandle channel, uint64_t dst, uint64_t src, uint64_t bytes,
                           uint64_t event, uint16_t mask) {
  return Move(__func__, {{dst, kRemoteAddr}, {src, kLocalAddr}, bytes, event, mask, channel});
}
CcuResult CcuWriteBufferToMem(ChannelHandle channel, uint64_t dst, uint64_t src, uint64_t bytes,
                              uint64_t event, uint16_t mask) {
  return Move(__func__, {{dst, kRemoteAddr}, {src, kBuffer}, bytes, event, mask, channel});
}
CcuResult CcuWriteMemToMemReduce(ChannelHandle channel, uint64_t dst, uint64_t src, uint64_t bytes,
                                 HcclDataType type, HcclReduceOp op, uint64_t event,
                                 uint16_t mask) {
  return Move(
      __func__,
      {{dst, kRemoteAddr}, {src, kLocalAddr}, bytes, event, mask, channel, std::pair(type, op)});
}
CcuResult CcuLocalBufferReduce(uint64_t* buffers, uint32_t count, HcclDataType type,
                               HcclDataType result_type, HcclReduceOp op, uint64_t bytes,
                               uint64_t event, uint16_t mask) {
  return Trace(__func__, [&](Tracer& tracer) {
    if (buffers == nullptr || count < 2 || count > ccu::kMostReducedBuffers) {
      return tracer.Refuse(Outcome::kBadArgument,
                           "it reduces " + std::to_string(count) + " buffers; use 2 to 8");
    }
    ccu::Instruction reduce{.op = Op::kReduceBuffers,
                            .count = count,
                            .left = tracer.Variable(bytes),
                            .signal = tracer.IndexOf(kEvent, event),
                            .mask = mask,
                            .reduces = true,
                            .type = type,
                            .result_type = result_type,
                            .reduce_op = op};
    for (uint32_t index = 0; index < count; ++index) {
      reduce.buffers[index] = tracer.IndexOf(kBuffer, buffers[index]);
    }
    reduce.dst.buffer = reduce.buffers[0];
    tracer.Append(reduce);
  });
}

CcuResult CcuIfBegin(uint64_t variable, uint64_t value, CcuConditionType condition, const char*) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.BeginIf({variable, value, condition}); });
}
// CcuIfBegin has opened the block already.
void _CcuIfStackPush(const char*) {}
CcuResult CcuFlushPendingIfs() {
  return Trace(__func__, [](Tracer& tracer) { tracer.CloseEndedIfs(); });
}
void _CcuIfStackMarkBodyDone() {
  Trace(__func__, [](Tracer& tracer) { tracer.MarkBlockDone(Block::kIf); });
}
const char* _CcuIfStackPopForElse() {
  const char* label = LabelIfJustEnded(Block::kIf);
  if (label == nullptr) {
    Refuse("CCU_ELSE", Outcome::kOutOfOrder,
           "its block is dropped, since it does not directly follow the block of a CCU_IF");
  }
  return label;
}
CcuResult CcuIfElse(const char*) {
  return Trace(__func__, [](Tracer& tracer) { tracer.BeginElse(); });
}
CcuResult CcuIfEnd(const char*) {
  return Trace(__func__, [](Tracer& tracer) { tracer.End(Block::kElse); });
}
CcuResult CcuWhileBegin(uint64_t variable, uint64_t value, CcuConditionType condition,
                        const char*) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.BeginWhile({variable, value, condition}); });
}
CcuResult CcuWhileEnd(const char*) {
  return Trace(__func__, [](Tracer& tracer) { tracer.End(Block::kWhile); });
}
CcuResult CcuDoWhileBegin(const char*) {
  return Trace(__func__, [](Tracer& tracer) { tracer.BeginDo(); });
}
void _CcuDoWhileStackPush(const char*) {
  Trace(__func__, [](Tracer& tracer) { tracer.MarkBlockDone(Block::kDo); });
}
const char* _CcuDoWhileStackPopForWhile() { return LabelIfJustEnded(Block::kDo); }
CcuResult CcuDoWhileEnd(uint64_t variable, uint64_t value, CcuConditionType condition,
                        const char*) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.EndDo({variable, value, condition}); });
}

CcuResult CcuFuncBlockLookup(const void* key, uint64_t* function) {
  return Give(__func__, function, 1, [&](Tracer& tracer) { return tracer.FindFunction(key); });
}
CcuResult CcuFuncBlockBegin(const void* key, uint64_t* function) {
  return Give(__func__, function, 1, [&](Tracer& tracer) { return tracer.BeginFunction(key); });
}
CcuResult CcuFuncDefineInArg(uint64_t function, uint64_t parameter) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.AddParameter(function, parameter); });
}
CcuResult CcuFuncBlockEnd(uint64_t function) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.EndFunction(function); });
}
CcuResult CcuFuncCall(uint64_t function, const uint64_t* arguments, uint32_t count) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.CallFunction(function, arguments, count); });
}

CcuResult CcuLoopCreate(CcuLoop* loop) { return Allocate(__func__, kLoop, loop); }
CcuResult _CcuLoopBodyEnter(CcuLoop loop) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.BeginLoopBody(loop); });
}
CcuResult _CcuLoopBodyExit(CcuLoop loop) {
  return Trace(__func__, [&](Tracer& tracer) { tracer.EndLoopBody(loop); });
}
CcuResult CcuLoopGroupCreate(CcuLoopGroup* group, uint32_t engines,
                             const CcuLoopGroupConfig* config) {
  return CreateConstantGroup(__func__, group, engines, config);
}
CcuResult CcuLoopGroupCreateCfg(CcuLoopGroup* group, uint32_t engines,
                                const CcuLoopGroupCfg* config) {
  return CreateConstantGroup(__func__, group, engines, config);
}
CcuResult CcuLoopGroupCreateFromVar(CcuLoopGroup* group, uint32_t engines, uint64_t parallel,
                                    uint64_t offsets) {
  return Give(__func__, group, 1, [&](Tracer& tracer) {
    return tracer.NewGroup(engines, tracer.Variable(parallel), tracer.Variable(offsets));
  });
}
CcuResult CcuLoopGroupAddLoop(CcuLoopGroup group, CcuLoop loop, const CcuLoopConfig* config) {
  return AddConstantLoop(__func__, group, loop, config);
}
CcuResult CcuLoopGroupAddLoopCfg(CcuLoopGroup group, CcuLoop loop, const CcuLoopCfg* config) {
  return AddConstantLoop(__func__, group, loop, config);
}
CcuResult CcuLoopGroupAddLoopFromVar(CcuLoopGroup group, CcuLoop loop, uint64_t config) {
  return Trace(__func__,
               [&](Tracer& tracer) { tracer.AddLoop(group, loop, tracer.Variable(config)); });
}

CcuResult CcuVariableSubVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableMulVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableAndVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableOrVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableXorVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableShlVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableShrVarToVar(uint64_t, uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuVariableAddImmToVar(uint64_t, uint64_t, uint16_t) { return OfNextChip(__func__); }
CcuResult CcuVariableSubImmToVar(uint64_t, uint64_t, uint16_t) { return OfNextChip(__func__); }
CcuResult CcuVariableMulImmToVar(uint64_t, uint64_t, uint16_t) { return OfNextChip(__func__); }
CcuResult CcuVariableNotVar(uint64_t, uint64_t) { return OfNextChip(__func__); }
CcuResult CcuAddressAddImmToAddr(uint64_t, uint64_t, uint16_t) { return OfNextChip(__func__); }
CcuResult CcuIfBeginVar(uint64_t, uint64_t, CcuConditionType, const char*) {
  return OfNextChip(__func__);
}
CcuResult CcuWhileBeginVar(uint64_t, uint64_t, CcuConditionType, const char*) {
  return OfNextChip(__func__);
}
CcuResult CcuDoWhileEndVar(uint64_t, uint64_t, CcuConditionType, const char*) {
  return OfNextChip(__func__);
}
CcuResult CcuLoopGroupCreateFromVarV2(CcuLoopGroup* group, uint32_t engines, uint64_t, uint64_t,
                                      uint64_t) {
  return Give(__func__, group, 1, [&](Tracer& tracer) {
    tracer.RefuseNextChip();
    return tracer.NewGroup(engines, {}, {});
  });
}
CcuResult CcuLoopGroupAddLoopFromVarV2(CcuLoopGroup, CcuLoop, uint64_t, uint64_t, uint64_t) {
  return OfNextChip(__func__);
}
