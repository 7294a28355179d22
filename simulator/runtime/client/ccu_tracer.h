// Makes the trace of the CCU kernel that a thread is registering, one call of the API at a time.
#pragma once

#include <hcomm/ccu/ccu_types.h>

#include <map>

#include "simulator/runtime/ccu/trace.h"
#include "simulator/runtime/client/link.h"

namespace hcclsim::client {

CcuResult CcuResultOf(const Reply& reply);

class Tracer {
 public:
  // What a handle stands for.
  enum class Type : uint8_t {
    kVariable = 1,
    kAddress,
    kEvent,
    kBuffer,
    kLocalAddr,
    kRemoteAddr,
    kLoop,
    kGroup,
    kFunction
  };

  // The calling thread's; null outside a registration.
  static Tracer* Current();
  // Calls the kernel `function`. A failure has been printed, and reported as a fault of the run.
  static CcuResult Run(const char* caller, const void* function, const void** arguments,
                       uint32_t count, ccu::Trace& trace);

  // Does one call of the API, named `caller`, and gives its result. Once a call has been refused,
  // the rest of it does nothing, and the registration fails even if the kernel goes on.
  template <typename Use>
  CcuResult Call(const char* caller, Use use) {
    caller_ = caller;
    result_ = CCU_SUCCESS;
    use(*this);
    return result_;
  }
  void Refuse(Outcome outcome, const std::string& reason);
  // Fails the registration, and lets the call succeed.
  void RefuseNextChip();

  // These give handles.
  uint64_t New(Type type);
  uint64_t NewLocation(Type type, uint64_t address, uint64_t token);
  uint64_t Shared(Type type, ccu::Name name);
  uint64_t NewGroup(uint32_t engines, ccu::Operand parallel, ccu::Operand offsets);

  // These take handles, and refuse one of another type or kernel.
  uint32_t IndexOf(Type type, uint64_t handle);
  ccu::Operand Variable(uint64_t handle) { return {IndexOf(Type::kVariable, handle)}; }
  ccu::Location LocationOf(Type type, uint64_t handle);
  uint32_t ConsecutiveVariables(uint64_t first, uint32_t count);
  void AddLoop(uint64_t group, uint64_t loop, ccu::Operand word);

  ccu::Name Slot(ccu::Name::Scope end, uint64_t channel, uint32_t index);
  ccu::Name Tag(const char* text);
  uint32_t ChannelOf(uint64_t handle);
  uint32_t RegisterOf(ccu::Name name);
  uint32_t SignalOf(ccu::Name name);
  // `value` in the place of `field`.
  uint64_t Pack(ccu::Field field, uint64_t value, const char* name);

  // `size` is what it takes of the die's instruction store.
  void Append(ccu::Instruction instruction, uint64_t size = 1);

  struct Condition {
    uint64_t variable = 0;
    uint64_t value = 0;
    CcuConditionType type = CCU_CONDITION_EQ;
  };
  enum class Block : uint8_t { kIf, kElse, kWhile, kDo };
  // An `if` stays open after its block, until it is clear that no `else` follows.
  void BeginIf(Condition condition);
  void BeginElse();
  void BeginWhile(Condition condition);
  void BeginDo();
  void EndDo(Condition condition);
  void End(Block block);
  void MarkBlockDone(Block block);
  bool HasJustEnded(Block block) const;
  void CloseEndedIfs();

  void BeginLoopBody(uint64_t loop);
  void EndLoopBody(uint64_t loop);
  uint64_t FindFunction(const void* key) const;
  uint64_t BeginFunction(const void* key);
  void AddParameter(uint64_t function, uint64_t variable);
  void EndFunction(uint64_t function);
  void CallFunction(uint64_t function, const uint64_t* arguments, uint32_t count);

 private:
  struct OpenBlock {
    Block block = Block::kIf;
    uint32_t start = 0;  // its jump, or the first instruction of a `do`
    bool done = false;
  };
  // The kernel's own code, or the body of a loop or function that is being traced.
  struct Body {
    uint64_t handle = 0;
    ccu::Code code;
    std::vector<OpenBlock> blocks;
  };
  struct Function {
    std::vector<uint32_t> parameters;
    ccu::Code code;
  };

  Tracer();
  uint64_t HandleOf(Type type, size_t index) const;
  bool IsIn(Type body) const;
  bool refused() const { return result_ != CCU_SUCCESS; }
  void AppendJump(Condition condition, bool if_it_holds, uint32_t target);
  void OpenBlockAtLastJump(Block block);
  ccu::Code CloseBody(uint64_t handle);

  const uint64_t serial_;  // tells this kernel's handles from those of others
  ccu::Trace trace_;
  std::vector<Body> bodies_ = {Body()};
  std::vector<ccu::Location> locations_;
  std::vector<Function> functions_;
  std::map<const void*, uint64_t> function_of_key_;
  std::map<ccu::Name, uint32_t> shared_registers_;
  std::map<ccu::Name, uint32_t> shared_signals_;
  const char* caller_ = "";
  CcuResult result_ = CCU_SUCCESS;  // of the call at hand
  CcuResult first_failure_ = CCU_SUCCESS;
};

}  // namespace hcclsim::client
