// HCCL's notifies, as tasks name them. Handles are pointers in the runtime.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace hcclsim {

// The runtime's binary notify.
struct RtsNotify {
  uint32_t id = 0;
  uint64_t handle = 0;
  bool dev_used = false;

  bool operator==(const RtsNotify&) const = default;
};

struct IpcLocalNotify {
  RtsNotify notify;

  bool operator==(const IpcLocalNotify&) const = default;
};

struct RdmaLocalNotify {
  RtsNotify notify;
  uint64_t address = 0;
  uint32_t size = 0;

  bool operator==(const RdmaLocalNotify&) const = default;
};

struct UbLocalNotify {
  RtsNotify notify;
  uint64_t address = 0;
  uint32_t key_size = 0;
  uint64_t memory_handle = 0;

  bool operator==(const UbLocalNotify&) const = default;
};

// A binary notify of this device, by the way that peers reach it.
using LocalNotify = std::variant<IpcLocalNotify, RdmaLocalNotify, UbLocalNotify>;

// A peer's binary notify.
struct IpcRemoteNotify {
  std::string name;
  uint64_t handle_address = 0;
  uint32_t id = 0;
  uint32_t remote_pid = 0;
  uint32_t remote_device = 0;
  bool dev_used = false;
  uint64_t handle = 0;
  uint64_t address = 0;
  uint32_t size = 0;

  bool operator==(const IpcRemoteNotify&) const = default;
};

// A counter that many streams post bits to and one waits on.
struct RtsCntNotify {
  uint32_t id = 0;
  uint64_t handle = 0;
  uint64_t address = 0;
  uint32_t size = 0;

  bool operator==(const RtsCntNotify&) const = default;
};

// A counter that one stream posts to and many wait on.
struct Rts1ToNCntNotify {
  uint32_t id = 0;
  uint64_t handle = 0;

  bool operator==(const Rts1ToNCntNotify&) const = default;
};

}  // namespace hcclsim
