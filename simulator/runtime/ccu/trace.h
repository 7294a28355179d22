// What a CCU kernel did when it was registered. The program's library makes a trace, and the
// simulator runs it at each launch.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "simulator/runtime/wire.h"

namespace hcclsim::ccu {

inline constexpr uint32_t kDies = 2;
inline constexpr uint32_t kChannelSlots = 8;  // notifies, and variables, at each end
inline constexpr uint64_t kBufferBytes = 4096;
inline constexpr uint32_t kMostReducedBuffers = 8;
inline constexpr uint32_t kNone = UINT32_MAX;

// Numbered as HcommCcuResType.
enum Resource : uint8_t {
  kLoopEngines,
  kBuffers,
  kVariables,
  kAddresses,
  kEvents,
  kMissions,
  kInstructions,
  kResourceTypes
};
using Counts = std::array<uint64_t, kResourceTypes>;

// A bit field of a word that a kernel packs itself.
struct Field {
  uint32_t first_bit = 0;
  uint32_t bits = 0;

  constexpr uint64_t most() const { return (uint64_t{1} << bits) - 1; }
  constexpr uint64_t Of(uint64_t word) const { return word >> first_bit & most(); }
  constexpr uint64_t Word(uint64_t value) const { return value << first_bit; }
};

// Of a loop's word.
inline constexpr Field kIterations{0, 13};
inline constexpr Field kIterationStep{13, 32};
// Of a group's parallel word.
inline constexpr Field kRunningLoops{41, 7};
inline constexpr Field kFirstClonedLoop{48, 7};
inline constexpr Field kExtraCopies{55, 7};
// Of a group's offsets word: the steps from one copy to the next.
inline constexpr Field kEventStep{0, 10};
inline constexpr Field kBufferStep{10, 11};
inline constexpr Field kCopyStep{21, 32};
// Of a token.
inline constexpr Field kTokenKey{0, 53};
inline constexpr Field kTokenShift{53, 2};

// A register, or a signal: 16 bits that records set and waits clear.
struct Name {
  enum class Scope : uint8_t {
    kKernel,
    kOwnEnd,    // `holder` indexes Trace::channels
    kPeerEnd,   // likewise
    kReserved,  // `holder` is the handle of the reservation
    kTag,       // `holder` indexes Trace::tags
  };

  Scope scope = Scope::kKernel;
  uint64_t holder = 0;
  uint32_t index = 0;

  friend auto operator<=>(const Name&, const Name&) = default;
};

// A register, or else a constant.
struct Operand {
  uint32_t reg = kNone;  // indexes Trace::registers
  uint64_t constant = 0;
};

// One end of a move: a buffer, or else the memory that two registers name.
struct Location {
  uint32_t buffer = kNone;
  uint32_t address = kNone;
  uint32_t token = kNone;
};

enum class Op : uint8_t {
  kAdd,            // register `target` = left + right
  kLoadArgument,   // register `target` = launch argument `count`
  kLoad,           // `count` registers from `target` on, at the address `left`
  kStore,          // likewise
  kJumpIfEqual,    // to instruction `target`, if left == right
  kJumpIfUnequal,  //
  kRecord,         //
  kWait,           //
  kSendVariable,   // the peer's register `target` = left, and then a record
  kMove,           // `left` bytes
  kReduceBuffers,  // `left` bytes of `count` buffers
  kRunGroup,       // `target` indexes Trace::groups
};

struct Instruction {
  Op op = Op::kAdd;
  uint32_t site = 0;  // the simulator's number for the place in the program
  uint32_t target = 0;
  uint32_t count = 0;
  Operand left;
  Operand right;
  uint32_t signal = kNone;  // indexes Trace::signals
  uint16_t mask = 0;

  Location dst;
  Location src;
  uint32_t channel = kNone;  // indexes Trace::channels
  bool reads = false;        // the source is the peer's
  bool reduces = false;
  uint32_t type = 0;  // these three as HCCL numbers them
  uint32_t result_type = 0;
  uint32_t reduce_op = 0;
  std::array<uint32_t, kMostReducedBuffers> buffers = {};
};

using Code = std::vector<Instruction>;

struct GroupLoop {
  uint32_t body = 0;  // indexes Trace::bodies
  Operand word;
};

struct Group {
  Operand parallel;
  Operand offsets;
  std::vector<GroupLoop> loops;
};

struct Trace {
  Code arguments;            // they are loaded before `code` runs
  Code code;                 // with each function's body in the place of its call
  std::vector<Code> bodies;  // of loops: only moves, reductions and waits
  std::vector<Group> groups;
  std::vector<Name> registers;
  std::vector<Name> signals;
  std::vector<uint64_t> channels;  // their handles
  std::vector<std::string> tags;
  Counts needs = {};
};

// The highest id that the kernel loads, plus one.
uint64_t ArgumentsOf(const Trace& trace);

void PutTrace(const Trace& trace, wire::Message& message);
Trace TakeTrace(wire::Message& message);

}  // namespace hcclsim::ccu
