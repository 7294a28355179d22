// A program's link to the simulator. The C API has no context argument, so this is the one place
// with state for the whole process, and each thread has its own socket, on which it can block.
#pragma once

#include <acl/acl.h>
#include <hccl/hccl_types.h>

#include <string_view>

#include "simulator/runtime/wire.h"

namespace hcclsim::client {

using wire::Message;
using wire::Outcome;
using wire::Verb;

struct Reply {
  Outcome outcome = Outcome::kOk;
  Message message;

  bool ok() const { return outcome == Outcome::kOk; }
  aclError acl() const;
  HcclResult hccl() const;
};

// A failure is also printed, after the name of the `caller`.
Reply Ask(std::string_view caller, Verb verb, const Message& arguments = {});
Reply Refuse(std::string_view caller, Outcome outcome, std::string_view reason);
// The simulator's number for the place in the program from which `caller` is being called.
uint64_t CurrentSite(std::string_view caller);
inline Reply NullArgument(std::string_view caller) {
  return Refuse(caller, Outcome::kBadPointer, "an argument is null");
}

// What one thread of the program is in the middle of.
struct ThreadState {
  bool in_kernel = false;
  bool in_public_call = false;
  // While set, a built-in operator only leaves its request in `public_call`, and prints nothing.
  bool describing = false;
  // The public call's claim. Ask makes it just before the first request that queues work.
  std::optional<Message> public_call;
  bool claimed = false;
};
ThreadState& CurrentThread();

// What the process learnt on connecting. Null, with the reason printed, when there is no simulator.
struct Facts {
  uint32_t devices = 0;
  std::string soc_name;
  char* heap = nullptr;
};
const Facts* Connect();

// Where a rank sits in the cluster.
struct Seat {
  uint32_t server = 0;
  uint32_t pod = 0;
  uint32_t device = 0;  // physical

  uint32_t SuperDeviceId() const { return (server + 1) << 8 | device; }
};

inline Seat TakeSeat(Message& message) {
  const auto next = [&] { return static_cast<uint32_t>(message.Take()); };
  return {next(), next(), next()};
}

uint64_t ToWire(const void* pointer);
void* FromWire(uint64_t pointer);

inline uint64_t NumberOf(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }
// NOLINTNEXTLINE(performance-no-int-to-ptr): the API's handles are pointers that nothing follows.
inline void* HandleOf(uint64_t number) { return reinterpret_cast<void*>(number); }

std::string Variable(const char* name);  // of the environment; empty when not set
std::string RealPath(const char* path);  // `path` itself when there is no such file

}  // namespace hcclsim::client
